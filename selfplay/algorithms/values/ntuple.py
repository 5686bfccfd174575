"""N-tuple networks (Lucas 2008), with the four cell states of Thill and Konen's Connect Four."""

from typing import Annotated

import numpy as np
from pydantic import Field

from selfplay.algorithms.values.approximator import Approximator, ApproximatorOptions, check_size
from selfplay.algorithms.values.cells import Cells, LineCells
from selfplay.algorithms.values.features import Features, Pattern
from selfplay.algorithms.values.planes import SPARES, PlaneCells
from selfplay.algorithms.values.store import StoreSettings
from selfplay.arrays import Arrays, checked, require
from selfplay.errors import SpecError
from selfplay.games.random import Random
from selfplay.options import Count
from selfplay_envs.board import PLAYABLE
from selfplay_envs.model import Model
from selfplay_envs.native import IntGrid, Ints

_STEPS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
_MOST_TUPLES = 10_000
_LONGEST = 16
_USUAL_LENGTH, _USUAL_WEIGHTS = 8, 2**13
_LINE_CONTENTS = 4  # seat 0, seat 1, PLAYABLE, UNREACHABLE


class NTupleOptions(ApproximatorOptions):
    tuples: Annotated[Count, Field(le=_MOST_TUPLES)] = 70
    length: Annotated[Count, Field(le=_LONGEST)] | None = None


def random_walk(grid: Cells, length: int, random: Random) -> list[int]:
    """The first `length` cells that a king visits, wandering from a random cell."""
    row, column = random.below(grid.rows), random.below(grid.columns)
    cells = {row * grid.columns + column}
    while len(cells) < length:
        down, across = _STEPS[random.below(len(_STEPS))]
        if 0 <= row + down < grid.rows and 0 <= column + across < grid.columns:
            row, column = row + down, column + across
            cells.add(row * grid.columns + column)
    return sorted(cells)


def _scattered(size: int, length: int, random: Random) -> list[int]:
    cells: set[int] = set()
    while len(cells) < length:
        cells.add(random.below(size))
    return sorted(cells)


def _usual_length(cells: Cells) -> int:
    """Shorter where a cell can hold more, since a weight that is seldom met learns nothing."""
    kinds = cells.kinds(0) if isinstance(cells, PlaneCells) else 3
    return max([2, *(n for n in range(_USUAL_LENGTH + 1) if kinds**n <= _USUAL_WEIGHTS)])


def draw_tuples(cells: Cells, options: NTupleOptions, random: Random) -> IntGrid:
    grid = cells.rows * cells.columns
    length, numbers = min(options.length or _usual_length(cells), grid), range(options.tuples)
    if isinstance(cells, PlaneCells) and cells.rows == 1:  # a vector's entries have no neighbours
        return np.array([_scattered(grid, length, random) for _ in numbers])
    # Every second tuple ends on the cell beside the grid, if there is one.
    beside = [
        [grid] if number % 2 and cells.size > grid and length > 1 else [] for number in numbers
    ]
    return np.array([random_walk(cells, length - len(last), random) + last for last in beside])


def _could_be_drawn(tuples: np.ndarray, cells: int) -> bool:
    rising = (np.diff(tuples, prepend=-1, append=cells) > 0).all()
    return bool(rising and 0 < len(tuples) <= _MOST_TUPLES and 0 < tuples.shape[1] <= _LONGEST)


def _stack_digits(heights: list[int]) -> tuple[IntGrid, int]:
    """Number only the contents that falling stones allow some cells of one column, lowest first.

    The stones count in bijective base 2. A playable cell needs numbers of its own only if the
    cell below it is not among them and it is not on the floor. So k adjacent cells have
    2**(k + 1) contents, not 4**k, which keeps a network inside the processor's cache.
    """
    digits, size = np.zeros((len(heights), _LINE_CONTENTS), np.int64), 2 ** (len(heights) + 1) - 1
    for place, height in enumerate(heights):
        digits[place, :PLAYABLE] = 1 << place, 2 << place
        if height and height - 1 not in heights:
            digits[place, PLAYABLE] = size - (2**place - 1)
            size += 2**place
    return digits, size


def _number_stones(grid: LineCells, cells: Ints) -> tuple[IntGrid, int]:
    digits, size = np.zeros((len(cells), _LINE_CONTENTS), np.int64), 1
    if not grid.stones_fall:
        digits[:, :PLAYABLE] = np.outer(3 ** np.arange(len(cells)), [1, 2])
        return digits, 3 ** len(cells)
    row, column = np.divmod(cells, grid.columns)
    for each in np.unique(column):
        stack = np.flatnonzero(column == each)[::-1]
        stack_digits, stack_size = _stack_digits((grid.rows - 1 - row[stack]).tolist())
        digits[stack] = size * stack_digits
        size *= stack_size
    return digits, size


def _number_contents(grid: Cells, cells: Ints, random: Random) -> tuple[IntGrid, int]:
    """Digits that give each possible content of the cells a number, and how many those are.

    A spare content passes for a known one, but for another in each tuple, so a network can still
    tell it apart.
    """
    if isinstance(grid, LineCells):
        return _number_stones(grid, cells)
    assert isinstance(grid, PlaneCells)
    contents = max(grid.kinds(0), grid.kinds(grid.size - 1)) + SPARES
    digits, size = np.zeros((len(cells), contents), np.int64), 1
    for place, kinds in enumerate(map(grid.kinds, cells)):
        own = [*range(kinds), *(random.below(kinds) for _ in range(SPARES))]
        # One that is too large is refused by its size, which must not overflow the digits first.
        digits[place, : len(own)] = min(size, 2**32) * np.array(own)
        size *= kinds
    return digits, size


def _features(settings: StoreSettings, grid: Cells, tuples: IntGrid) -> Features:
    maps, patterns, size = grid.maps(settings.symmetric), [], 0
    random = Random(0, "spares")  # saved weights rely on its draws
    for cells in tuples:
        digits, contents = _number_contents(grid, cells, random)
        patterns += [Pattern(size, image, digits) for image in maps[:, cells]]
        size += contents
    check_size(size, grid, settings.limit_mb)
    return Features(grid, patterns, size)


class NTupleNetwork(Approximator):
    """A weight for each content of each tuple of cells. A tuple's symmetric images share them."""

    def __init__(
        self, model: Model, settings: StoreSettings, cells: Cells, tuples: IntGrid
    ) -> None:
        super().__init__(model, settings, cells, _features(settings, cells, tuples))
        self.tuples = tuples  # [tuple, place] -> cell, rising

    @property
    def layout(self) -> str:
        return "an n-tuple network" + (" with symmetry" if self.settings.symmetric else "")

    def freeze(self) -> Arrays:
        return super().freeze() | {"tuples": self.tuples.copy()}

    def restore(self, arrays: Arrays) -> None:
        cells = self.cells.restored(arrays)
        tuples = checked(arrays, "tuples", np.int64, (None, None), 0, cells.size - 1)
        if cells is not self.cells or not np.array_equal(tuples, self.tuples):
            require(_could_be_drawn(tuples, cells.size), "its tuples do not fit its game")
            self.adopt(cells, _features(self.settings, cells, tuples))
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
