"""A value function of simple features: what each cell holds, and how each line stands."""

import numpy as np

from selfplay.algorithms.values.approximator import Approximator, check_size
from selfplay.algorithms.values.cells import Cells, LineCells
from selfplay.algorithms.values.features import Features, Pattern
from selfplay.algorithms.values.planes import SPARES, PlaneCells
from selfplay.algorithms.values.store import StoreSettings
from selfplay.arrays import Arrays
from selfplay_envs.model import Model
from selfplay_envs.native import IntGrid


def _shared(
    groups: IntGrid, digits: IntGrid, contents: int, maps: IntGrid, first: int
) -> tuple[list[Pattern], int]:
    """A pattern for each group of cells, and the end of their weights, which begin at `first`.

    Symmetric groups share their weights.
    """
    orbits: dict[tuple[int, ...], int] = {}
    patterns = []
    for cells in groups:
        least_image = min(map(tuple, np.sort(maps[:, cells]).tolist()))
        orbit = orbits.setdefault(least_image, len(orbits))
        patterns.append(Pattern(first + orbit * contents, cells, digits))
    return patterns, first + len(orbits) * contents


def _counting(cells: LineCells, groups: IntGrid) -> tuple[IntGrid, IntGrid, int]:
    """A group has a weight for each count of its cells' contents."""
    base = groups.shape[1] + 1
    digits = np.tile([1, base, base**2 * cells.stones_fall, 0], (groups.shape[1], 1))
    return groups, digits, base ** (3 if cells.stones_fall else 2)


def _features(settings: StoreSettings, cells: Cells) -> Features:
    singly = np.arange(cells.size).reshape(-1, 1)
    if isinstance(cells, LineCells):
        kinds = [_counting(cells, singly), _counting(cells, cells.lines)]
    else:
        assert isinstance(cells, PlaneCells)
        contents = max(map(cells.kinds, range(cells.size))) + SPARES
        kinds = [(singly, np.arange(contents)[None], contents)]
    maps, patterns, size = cells.maps(settings.symmetric), [], 0
    for kind in kinds:
        more, size = _shared(*kind, maps, size)
        patterns += more
    check_size(size, cells, settings.limit_mb)
    return Features(cells, patterns, size)


class LinearApproximator(Approximator):
    """Binary features: what each cell holds, and how many of each content each line holds."""

    def __init__(self, model: Model, settings: StoreSettings, cells: Cells) -> None:
        super().__init__(model, settings, cells, _features(settings, cells))

    @property
    def layout(self) -> str:
        return "linear features" + (" with symmetry" if self.settings.symmetric else "")

    def restore(self, arrays: Arrays) -> None:
        if (cells := self.cells.restored(arrays)) is not self.cells:
            self.adopt(cells, _features(self.settings, cells))
        super().restore(arrays)
