"""What results and moves are worth to a learner, which may differ from the game's rewards."""

import math

import numpy as np

from selfplay_envs.native import Floats, Native, inline


class Payoffs(Native):
    results: Floats  # [WIN, DRAW, LOSS]; NaN keeps the environment's own final reward
    move: float  # added for each move after which the learner moves again

    def __init__(
        self, win: float | None, draw: float | None, loss: float | None, move: float
    ) -> None:
        self.results = np.array([win, draw, loss], np.float64)
        self.move = move

    @inline
    def final(self, reward: float, result: int) -> float:
        return reward if math.isnan(self.results[result]) else self.results[result]
