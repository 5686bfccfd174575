"""`simple_spread`, which writes down when each game began and ended, and what it paid."""

import math
import time
from pathlib import Path

import numpy as np
from gymnasium.utils import EzPickle
from mpe2.simple_spread.simple_spread import raw_env

ROUNDS_A_GAME = 25
GOAL, WINDOW = -19, 400  # the mean return of so many training games in a row


class LoggedSpread(raw_env):
    """Several processes may append to one log."""

    def __init__(self, log: str) -> None:
        super().__init__(max_cycles=ROUNDS_A_GAME)
        EzPickle.__init__(self, log)  # SuperSuit copies an environment by its arguments
        self.log = log

    def reset(self, seed=None, options=None) -> None:
        super().reset(seed, options)
        self.began, self.total = time.time(), 0.0

    def step(self, action) -> None:
        super().step(action)
        if action is not None:
            self.total += sum(self.rewards.values())
            if all(self.truncations.values()):
                with Path(self.log).open("a") as log:
                    print(self.began, time.time(), self.total / len(self.possible_agents), file=log)


def rounds_a_second(log: str) -> float:
    """Once under way. Many games run at once, so each counts by its share of that span."""
    began, ended, _ = np.loadtxt(log, unpack=True)
    first, last = np.quantile(began, [0.15, 0.95])
    shares = (ended.clip(first, last) - began.clip(first, last)) / (ended - began)
    return shares.sum() * ROUNDS_A_GAME / (last - first)


def seconds_to_goal(log: str) -> float:
    """From the start of the first game, or NaN if it has not been reached."""
    began, ended, returns = np.loadtxt(log, unpack=True)
    totals = np.cumsum(returns)
    reached = ended[WINDOW:][totals[WINDOW:] - totals[:-WINDOW] >= GOAL * WINDOW]
    return reached.min() - began.min() if len(reached) else math.nan
