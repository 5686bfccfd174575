"""A small network over features that a person might choose: cells, and how lines stand."""

import numpy as np

from selfplay.values.features import Features, Pattern, cell_maps, stones_fall
from selfplay.values.network import Network, NetworkPlan, check_size
from selfplay_envs.native import IntGrid


def _counting_patterns(
    groups: IntGrid, settings: NetworkPlan, first: int
) -> tuple[list[Pattern], int]:
    """A pattern for each group of cells, and the end of their weights, which begin at `first`.

    A group has a weight for each count of its cells' contents. Symmetric groups share theirs.
    """
    base, falling = groups.shape[1] + 1, stones_fall(settings.model)
    digits = np.tile([1, base, base**2 * falling, 0], (groups.shape[1], 1))
    contents = base ** (3 if falling else 2)
    maps = cell_maps(settings.model, settings.symmetric)
    orbits: dict[tuple[int, ...], int] = {}
    patterns = []
    for cells in groups:
        least_image = min(map(tuple, np.sort(maps[:, cells]).tolist()))
        orbit = orbits.setdefault(least_image, len(orbits))
        patterns.append(Pattern(first + orbit * contents, cells, digits))
    return patterns, first + len(orbits) * contents


class LinearNetwork(Network):
    """Binary features: what each cell holds, and how many of each content each line holds."""

    def __init__(self, settings: NetworkPlan) -> None:
        model = settings.model
        cells = np.arange(model.board.size).reshape(-1, 1)
        of_cells, size = _counting_patterns(cells, settings, 0)
        of_lines, size = _counting_patterns(model.board.lines, settings, size)
        check_size(size, settings.limit_mb)
        super().__init__(settings, Features(model, of_cells + of_lines, size))

    @property
    def layout(self) -> str:
        return "linear features" + (" with symmetry" if self.settings.symmetric else "")
