"""One seat's own moves in the game under way."""

import numpy as np

from selfplay.games.index import enlarged
from selfplay_envs.native import Floats, Ints, Native, inline, interpreted


class Trail(Native):
    """Step t is the seat's move t, and the reward gathered from then until its next turn."""

    marks: Ints
    rewards: Floats
    best_values: Floats  # the greatest value on offer when the move was made

    def __init__(self) -> None:
        self.marks = np.zeros(64, np.int64)
        self.rewards = np.zeros(64)
        self.best_values = np.zeros(64)

    @interpreted
    def _grow(self) -> None:
        steps = 2 * len(self.marks)
        self.marks = enlarged(self.marks, steps)
        self.rewards = enlarged(self.rewards, steps)
        self.best_values = enlarged(self.best_values, steps)

    @inline
    def write(self, step: int, mark: int, best_value: float) -> None:
        if step == len(self.marks):
            self._grow()
        self.marks[step] = mark
        self.best_values[step] = best_value
