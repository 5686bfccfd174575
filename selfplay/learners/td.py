"""Temporal-difference learning on afterstates (Sutton 1988), with Watkins's cut traces."""

import numpy as np

from selfplay.games.game import Game
from selfplay.games.index import enlarged
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.learners.options import ValueOptions
from selfplay.learners.trail import Trail
from selfplay.learners.value_learner import ValueLearner
from selfplay.options import Share
from selfplay_envs.native import IntGrid, Ints, interpreted, kernel

# Why what followed a move says nothing of greedy play: the move, or the reply to it, explored.
_EXPLORED, _REPLY_EXPLORED = 1, 2


class TDOptions(ValueOptions):
    trace_decay: Share = 0.0


class TDLearner(ValueLearner):
    """TD(0) and TD(lambda) on afterstates, learning the values of greedy play while it explores.

    Eligibility traces are applied in their forward view: after a game each afterstate takes one
    step toward its lambda-return. On a table that is exactly what traces add up to, and on a
    network it costs one update a move, whatever lambda is.

    In both seats it knows which replies were its own exploration, and learns nothing from them,
    so that its values approach the minimax values at any epsilon.
    """

    Options = TDOptions
    prefers_afterstates = True
    knows_endings = True

    trace_decay: float
    detours: IntGrid  # [step, seat]
    latest: Ints  # [seat] -> its last step

    def __init__(self, game: Game, options: TDOptions, random: Random) -> None:
        super().__init__(game, options, random)
        self.trace_decay = options.trace_decay
        self.detours = np.zeros((64, 2), np.int64)
        self.latest = np.zeros(2, np.int64)

    @interpreted
    def _grow(self) -> None:
        self.detours = enlarged(self.detours, 2 * len(self.detours))

    @kernel
    def move(self, turn: Turn) -> int:
        choice, seat, step = self.take_turn(turn), turn.seat, turn.moves
        if step == len(self.detours):
            self._grow()
        explored = turn.values[choice] < self.trails[seat].best_values[step]
        self.latest[seat] = step
        self.detours[step, seat] = _EXPLORED * explored
        # If the other seat is not its own, this falls on a past game's step, which is never read.
        self.detours[self.latest[1 - seat], 1 - seat] |= _REPLY_EXPLORED * explored
        return choice

    @kernel
    def conclude(self, turn: Turn, trail: Trail) -> None:
        later = 0.0
        for step in range(turn.moves - 1, -1, -1):
            target = trail.rewards[step] + self.gamma * later
            detour, mark = self.detours[step, turn.seat], trail.marks[step]
            if not detour & _REPLY_EXPLORED:
                self.store.shift(mark, target - self.store.read(mark), self.alpha)
            later = trail.best_values[step]
            if not detour:
                later += self.trace_decay * (target - later)
