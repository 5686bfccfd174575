"""What one search has found about positions that it may reach again."""

import math

import numpy as np

from selfplay.algorithms.search.minimax import NO_ACTION
from selfplay_envs.bits import scramble, shift_right
from selfplay_envs.native import FloatGrid, IntGrid, Native, inline

_NAME, _DEPTH_TAG, _ACTION = range(3)
_LOWER, _UPPER = range(2)
_MOST_BITS = 19


class Transpositions(Native):
    """A new entry always takes its slot, so what earlier searches left makes no difference.

    Bounds hold only for the horizon and ply at which they were found, which `depth_tag` names.
    Using deeper ones would make a result depend on the order in which moves are tried.
    """

    entries: IntGrid  # [slot, (name, depth_tag, best action)]
    bounds: FloatGrid  # [slot, (lower, upper)]
    shift: int
    searches: int  # part of every name, so that `forget` need not erase anything

    def __init__(self, positions: int) -> None:
        bits = min(positions.bit_length() + 1, _MOST_BITS)
        self.entries = np.zeros((1 << bits, 3), np.int64)
        self.bounds = np.zeros((1 << bits, 2))
        self.shift = 64 - bits

    @inline
    def forget(self) -> None:
        self.searches += 1

    @inline
    def _place(self, key: int) -> tuple[int, int]:
        mixed = scramble(key)
        return shift_right(mixed, self.shift), mixed + self.searches

    @inline
    def recall(self, key: int, depth_tag: int) -> tuple[float, float, int]:
        """The known bounds on a position's value, and the action that was best at any depth."""
        slot, name = self._place(key)
        if self.entries[slot, _NAME] != name:
            return -math.inf, math.inf, NO_ACTION
        action = self.entries[slot, _ACTION]
        if self.entries[slot, _DEPTH_TAG] != depth_tag:
            return -math.inf, math.inf, action
        return self.bounds[slot, _LOWER], self.bounds[slot, _UPPER], action

    @inline
    def record(self, key: int, depth_tag: int, lower: float, upper: float, action: int) -> None:
        slot, name = self._place(key)
        self.entries[slot, _NAME] = name
        self.entries[slot, _DEPTH_TAG] = depth_tag
        self.entries[slot, _ACTION] = action
        self.bounds[slot, _LOWER] = lower
        self.bounds[slot, _UPPER] = upper
