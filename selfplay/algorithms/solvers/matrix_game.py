"""Zero-sum matrix games, solved as linear programs."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfplay.errors import GameError

# On near-ties a method can give up. Then the other is tried, and then a looser tolerance.
_METHODS = ("highs-ds", "highs-ipm")
_LOOSENINGS = tuple(10**power for power in range(6))


def cheapest(
    costs: NDArray[np.float64], tolerance: float = 1e-7, **constraints: Any
) -> NDArray[np.float64]:
    """The x >= 0 that solves a linear program, given as to `scipy.optimize.linprog`."""
    from scipy.optimize import linprog

    for loosening, method in product(_LOOSENINGS, _METHODS):
        options = {"primal_feasibility_tolerance": tolerance * loosening}
        settings: dict[str, Any] = {"method": method, "options": options}
        solution = linprog(costs, **constraints, **settings)
        if solution.success:
            return np.maximum(np.asarray(solution.x), 0.0)
    raise GameError(f"no equilibrium of these payoffs was found: {solution.message}")


def equilibrium(payoffs: ArrayLike) -> NDArray[np.float64]:
    """The row player's maximin mixture, where `payoffs[row, column]` goes to the row player.

    Where several mixtures are maximin, the same one is returned every time. A game in which
    nothing matters gives equal weights.
    """
    matrix = np.asarray(payoffs, dtype=np.float64)
    spread = np.ptp(matrix)
    if spread == 0:
        return np.full(len(matrix), 1 / len(matrix))

    # With payoffs in [1, 2], mixture / value is the smallest x >= 0 that earns 1 in every column.
    rows, columns = matrix.shape
    positive = 1 + (matrix - matrix.min()) / spread
    weights = cheapest(np.ones(rows), A_ub=-positive.T, b_ub=-np.ones(columns))
    return weights / weights.sum()
