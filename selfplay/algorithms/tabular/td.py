"""Temporal-difference learning on afterstates (Sutton 1988), with Watkins's cut traces."""

import math

import numpy as np

from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.tabular.value_learner import ValueLearner
from selfplay.games.game import Game
from selfplay.games.index import enlarged
from selfplay.games.random import Random
from selfplay.games.turn import TOLERANCE, Trajectory, Turn
from selfplay.options import Share
from selfplay_envs.native import FloatGrid, Floats, IntGrid, Ints, inline, interpreted, kernel

_SEAT, _MARK, _EXPLORED = 0, 1, 2
_BEST, _REWARD = 0, 1
_NONE = -1


class TDOptions(ValueOptions):
    trace_decay: Share = 0.0


def _is_two_player_zero_sum(game: Game) -> bool:
    """Whether a position is worth to one seat just what it costs the other."""
    if not (game.seats == len(game.sides) == 2 and game.has_afterstates):
        return False
    return bool(game.model.zero_sum) and not game.model.pays_midgame


class TDLearner(ValueLearner):
    """TD(0) and TD(lambda) on afterstates, learning the values of greedy play while it explores.

    Eligibility traces are applied in their forward view: after a game each afterstate takes one
    step toward its lambda-return. On a table that is exactly what traces add up to, and on a
    network it costs one update a move, whatever lambda is.

    In several seats it does not learn from its own exploratory replies either, so its values
    approach the minimax values at any epsilon.
    """

    Options = TDOptions
    prefers_afterstates = True
    knows_endings = True
    plays_in_lanes = False

    trace_decay: float
    zero_sum: bool  # whether one seat's value lies as far above a draw as the other's lies below
    draw_value: float
    # Of the game under way:
    history: IntGrid  # [ply, fact]: its own moves in all its seats, in order
    figures: FloatGrid  # [ply]: the best value on offer, and the reward until the seat's next turn
    plies: int
    latest: Ints  # [seat] -> the ply of its last move, from its first until it hears the result
    returns: Floats  # [seat] -> the lambda-return of the move that the sweep last passed

    def __init__(self, game: Game, options: TDOptions, random: Random) -> None:
        super().__init__(game, options, random)
        self.trace_decay = options.trace_decay
        stake = game.greatest_return
        win, draw, loss = map(self.payoffs.final, (stake, 0, -stake), range(3))
        balanced = abs(win + loss - 2 * draw) < TOLERANCE and not options.reward_move
        self.zero_sum, self.draw_value = balanced and _is_two_player_zero_sum(game), draw
        self.history = np.zeros((64, 3), np.int64)
        self.figures = np.zeros((64, 2))
        self.latest, self.returns = np.full(game.seats, _NONE), np.zeros(game.seats)

    @interpreted
    def _grow(self) -> None:
        self.history = enlarged(self.history, 2 * self.plies)
        self.figures = enlarged(self.figures, 2 * self.plies)

    @kernel
    def move(self, turn: Turn) -> int:
        choice = self.take_turn(turn)
        if self.plies == len(self.history):
            self._grow()
        facts, trajectory = self.history[self.plies], turn.trajectory
        facts[_SEAT], facts[_MARK] = turn.seat, trajectory.marks[turn.moves]
        facts[_EXPLORED] = turn.values[choice] < trajectory.best_values[turn.moves]
        self.figures[self.plies, _BEST] = trajectory.best_values[turn.moves]
        if turn.moves:
            self._pay(turn)
        self.latest[turn.seat] = self.plies
        self.plies += 1
        return choice

    @inline
    def _pay(self, turn: Turn) -> None:
        self.figures[self.latest[turn.seat], _REWARD] = turn.trajectory.rewards[turn.moves - 1]

    @inline
    def _target(self, ply: int) -> float:
        """NaN where only exploration followed the move."""
        seat = self.history[ply, _SEAT]
        for reply in range(ply + 1, self.plies):
            if self.history[reply, _SEAT] == seat:
                break
            if self.zero_sum:
                # A ply is half of the way to its next turn, so it takes half of the discount.
                lead = self.returns[1 - seat] - self.draw_value
                return self.draw_value - math.sqrt(self.gamma) * lead
            if self.history[reply, _EXPLORED]:
                return math.nan
        return self.figures[ply, _REWARD] + self.gamma * self.returns[seat]

    @kernel
    def conclude(self, turn: Turn, trajectory: Trajectory, final_value: float) -> None:
        self._pay(turn)
        self.latest[turn.seat], self.returns[turn.seat] = _NONE, final_value
        for seat in range(len(self.latest)):
            if self.latest[seat] != _NONE:
                return
        for ply in range(self.plies - 1, -1, -1):
            seat, mark = self.history[ply, _SEAT], self.history[ply, _MARK]
            best = self.figures[ply, _BEST]
            target = self._target(ply)
            self.returns[seat] = best
            if math.isnan(target):
                continue
            self.store.shift(mark, target - self.store.read(mark), self.alpha)
            if not self.history[ply, _EXPLORED]:
                self.returns[seat] += self.trace_decay * (target - best)
        self.plies = 0
