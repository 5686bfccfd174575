"""Temporal-difference learning on afterstates (Sutton 1988), with Watkins's cut traces."""

import math

import numpy as np

from selfplay.games.game import Game
from selfplay.games.index import enlarged
from selfplay.games.random import Random
from selfplay.games.turn import TOLERANCE, Turn
from selfplay.learners.options import ValueOptions
from selfplay.learners.trail import Trail
from selfplay.learners.value_learner import ValueLearner
from selfplay.options import Share
from selfplay_envs.native import Floats, IntGrid, Ints, inline, interpreted, kernel

_SEAT, _STEP, _EXPLORED = 0, 1, 2


class TDOptions(ValueOptions):
    trace_decay: Share = 0.0


class TDLearner(ValueLearner):
    """TD(0) and TD(lambda) on afterstates, learning the values of greedy play while it explores.

    Eligibility traces are applied in their forward view: after a game each afterstate takes one
    step toward its lambda-return. On a table that is exactly what traces add up to, and on a
    network it costs one update a move, whatever lambda is.

    In both seats it does not learn from its own exploratory replies either, so its values approach
    the minimax values at any epsilon.
    """

    Options = TDOptions
    prefers_afterstates = True
    knows_endings = True

    trace_decay: float
    zero_sum: bool  # whether one seat's value lies as far above a draw as the other's lies below
    draw_value: float
    # Of the game under way:
    history: IntGrid  # [ply, fact]: its own moves in both seats, in order
    plies: int
    playing: Ints  # [seat] -> 1 from its first move until it hears the result
    returns: Floats  # [seat] -> the lambda-return of the move that the sweep last passed

    def __init__(self, game: Game, options: TDOptions, random: Random) -> None:
        super().__init__(game, options, random)
        self.trace_decay = options.trace_decay
        win, draw, loss = map(self.payoffs.final, (1, 0, -1), range(3))
        balanced = abs(win + loss - 2 * draw) < TOLERANCE and not options.reward_move
        self.zero_sum, self.draw_value = balanced and len(game.rules.lines) > 0, draw
        self.history = np.zeros((64, 3), np.int64)
        self.playing, self.returns = np.zeros(2, np.int64), np.zeros(2)

    @interpreted
    def _grow(self) -> None:
        self.history = enlarged(self.history, 2 * self.plies)

    @kernel
    def move(self, turn: Turn) -> int:
        choice = self.take_turn(turn)
        if self.plies == len(self.history):
            self._grow()
        facts = self.history[self.plies]
        facts[_SEAT], facts[_STEP] = turn.seat, turn.moves
        facts[_EXPLORED] = turn.values[choice] < self.trails[turn.seat].best_values[turn.moves]
        self.plies += 1
        self.playing[turn.seat] = 1
        return choice

    @inline
    def _target(self, ply: int) -> float:
        """NaN where only exploration followed the move."""
        seat, step = self.history[ply, _SEAT], self.history[ply, _STEP]
        for reply in range(ply + 1, self.plies):
            if self.history[reply, _SEAT] == seat:
                break
            if self.zero_sum:
                # A ply is half of the way to its next turn, so it takes half of the discount.
                lead = self.returns[1 - seat] - self.draw_value
                return self.draw_value - math.sqrt(self.gamma) * lead
            if self.history[reply, _EXPLORED]:
                return math.nan
        return self.trails[seat].rewards[step] + self.gamma * self.returns[seat]

    @kernel
    def conclude(self, turn: Turn, trail: Trail) -> None:
        self.playing[turn.seat], self.returns[turn.seat] = 0, 0.0
        if self.playing[1 - turn.seat]:
            return
        for ply in range(self.plies - 1, -1, -1):
            seat, step = self.history[ply, _SEAT], self.history[ply, _STEP]
            mark, best = self.trails[seat].marks[step], self.trails[seat].best_values[step]
            target = self._target(ply)
            self.returns[seat] = best
            if math.isnan(target):
                continue
            self.store.shift(mark, target - self.store.read(mark), self.alpha)
            if not self.history[ply, _EXPLORED]:
                self.returns[seat] += self.trace_decay * (target - best)
        self.plies = 0
