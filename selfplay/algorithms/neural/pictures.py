"""Pictures as a network takes them: shrunk, and kept as bytes."""

import math
from typing import Any

import numpy as np

from selfplay.games.flat import Flattener
from selfplay.games.game import Game


def has_planes_last(shape: tuple[int, ...]) -> bool:
    """Two equal sides are the board's. Failing that, the planes are at the shorter end."""
    first, middle, last = shape
    return first == middle or (middle != last and last <= first)


class PictureFlattener(Flattener):
    """Replaces each square of `factor` by `factor` pixels with its mean, rounded down."""

    dtype = np.uint8

    def __init__(self, game: Game, longest_side: int | None) -> None:
        super().__init__(game)
        space: Any = self._spaces[0]
        for name in self._paths[0] or ():
            space = space[name]
        self.original = original = space.shape
        self.axes = (0, 1) if len(original) == 2 or has_planes_last(original) else (1, 2)
        sides = [original[axis] for axis in self.axes]
        self.factor = min(math.ceil(max(sides) / (longest_side or max(sides))), *sides)
        self.shape = tuple(
            length // self.factor if axis in self.axes else length
            for axis, length in enumerate(original)
        )
        self.size = math.prod(self.shape)

    def flatten(self, observation: Any, seat: int) -> np.ndarray:
        picture = self.lone_array(observation, seat)
        if picture is None:
            picture = super().flatten(observation, seat)
        sums = picture.reshape(self.original)
        for axis in self.axes:
            whole = self.shape[axis] * self.factor
            sums = sums[(slice(None),) * axis + (slice(whole),)]
            blocks = (*sums.shape[:axis], -1, self.factor, *sums.shape[axis + 1 :])
            sums = sums.reshape(blocks).sum(axis + 1, np.uint32)
        return (sums // self.factor**2).astype(np.uint8).ravel()

    def write(self, observation: Any, seat: int, row: np.ndarray) -> None:
        row[:] = self.flatten(observation, seat)
