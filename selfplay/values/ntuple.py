"""N-tuple networks (Lucas 2008), with the four cell states of Thill and Konen's Connect Four."""

from typing import Annotated

import numpy as np
from pydantic import Field

from selfplay.arrays import Arrays, checked, require
from selfplay.errors import SpecError
from selfplay.games.random import Random
from selfplay.options import Count, Options
from selfplay.values.features import CONTENTS, Features, Pattern, cell_maps, stones_fall
from selfplay.values.network import Network, NetworkPlan, check_size
from selfplay_envs.board import PLAYABLE
from selfplay_envs.model import Model
from selfplay_envs.native import IntGrid, Ints

_STEPS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
_MOST_TUPLES = 10_000
_LONGEST = 16


class NTupleOptions(Options):
    tuples: Annotated[Count, Field(le=_MOST_TUPLES)] = 70
    length: Annotated[Count, Field(le=_LONGEST)] = 8


def random_walk(model: Model, length: int, random: Random) -> list[int]:
    """The first `length` cells that a king visits, wandering from a random cell."""
    row, column = random.below(model.board.rows), random.below(model.board.columns)
    cells = {row * model.board.columns + column}
    while len(cells) < length:
        down, across = _STEPS[random.below(len(_STEPS))]
        if 0 <= row + down < model.board.rows and 0 <= column + across < model.board.columns:
            row, column = row + down, column + across
            cells.add(row * model.board.columns + column)
    return sorted(cells)


def draw_tuples(model: Model, options: NTupleOptions, random: Random) -> IntGrid:
    length = min(options.length, model.board.size)
    return np.array([random_walk(model, length, random) for _ in range(options.tuples)])


def _could_be_drawn(tuples: np.ndarray, cells: int) -> bool:
    rising = (np.diff(tuples, prepend=-1, append=cells) > 0).all()
    return bool(rising and 0 < len(tuples) <= _MOST_TUPLES and 0 < tuples.shape[1] <= _LONGEST)


def _stack_digits(heights: list[int]) -> tuple[IntGrid, int]:
    """Number only the contents that falling stones allow some cells of one column, lowest first.

    The stones count in bijective base 2. A playable cell needs numbers of its own only if the
    cell below it is not among them and it is not on the floor. So k adjacent cells have
    2**(k + 1) contents, not 4**k, which keeps a network inside the processor's cache.
    """
    digits, size = np.zeros((len(heights), CONTENTS), np.int64), 2 ** (len(heights) + 1) - 1
    for place, height in enumerate(heights):
        digits[place, :PLAYABLE] = 1 << place, 2 << place
        if height and height - 1 not in heights:
            digits[place, PLAYABLE] = size - (2**place - 1)
            size += 2**place
    return digits, size


def _number_contents(model: Model, cells: Ints) -> tuple[IntGrid, int]:
    """Digits that give each possible content of the cells a number, and how many those are."""
    digits, size = np.zeros((len(cells), CONTENTS), np.int64), 1
    if not stones_fall(model):
        digits[:, :PLAYABLE] = np.outer(3 ** np.arange(len(cells)), [1, 2])
        return digits, 3 ** len(cells)
    row, column = np.divmod(cells, model.board.columns)
    for each in np.unique(column):
        stack = np.flatnonzero(column == each)[::-1]
        stack_digits, stack_size = _stack_digits((model.board.rows - 1 - row[stack]).tolist())
        digits[stack] = size * stack_digits
        size *= stack_size
    return digits, size


def _features(settings: NetworkPlan, tuples: IntGrid) -> Features:
    maps, patterns, size = cell_maps(settings.model, settings.symmetric), [], 0
    for cells in tuples:
        digits, contents = _number_contents(settings.model, cells)
        patterns += [Pattern(size, image, digits) for image in maps[:, cells]]
        size += contents
    check_size(size, settings.limit_mb)
    return Features(settings.model, patterns, size)


class NTupleNetwork(Network):
    """A weight for each content of each tuple of cells. A tuple's symmetric images share them."""

    def __init__(self, settings: NetworkPlan, tuples: IntGrid) -> None:
        super().__init__(settings, _features(settings, tuples))
        self.tuples = tuples  # [tuple, place] -> cell, rising

    @property
    def layout(self) -> str:
        return "an n-tuple network" + (" with symmetry" if self.settings.symmetric else "")

    def freeze(self) -> Arrays:
        return super().freeze() | {"tuples": self.tuples.copy()}

    def restore(self, arrays: Arrays) -> None:
        tuples = checked(arrays, "tuples", np.int64, (None, None), 0, len(self.board) - 1)
        if not np.array_equal(tuples, self.tuples):
            require(_could_be_drawn(tuples, len(self.board)), "its tuples do not fit its game")
            self.adopt(_features(self.settings, tuples))
            self.tuples = tuples
        super().restore(arrays)

    def inherit(self, arrays: Arrays) -> None:
        theirs, own = checked(arrays, "tuples", np.int64, (None, None)).shape, self.tuples.shape
        if theirs != own:
            raise SpecError(
                f"it has {theirs[0]} tuples of length {theirs[1]}, but this learner has {own[0]} "
                f"of length {own[1]}; use value=ntuple(tuples={theirs[0]}, length={theirs[1]})"
            )
        self.restore(arrays)
