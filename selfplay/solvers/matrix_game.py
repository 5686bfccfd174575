"""Zero-sum matrix games, solved as linear programs."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def equilibrium(payoffs: ArrayLike) -> NDArray[np.float64]:
    """The row player's maximin mixture, where `payoffs[row, column]` goes to the row player.

    Where several mixtures are maximin, the same one is returned every time. A game in which
    nothing matters gives equal weights.
    """
    matrix = np.asarray(payoffs, dtype=np.float64)
    spread = np.ptp(matrix)
    if spread == 0:
        return np.full(len(matrix), 1 / len(matrix))

    from scipy.optimize import linprog

    # With payoffs in [1, 2], mixture / value is the smallest x >= 0 that earns 1 in every column.
    rows, columns = matrix.shape
    positive = 1 + (matrix - matrix.min()) / spread
    scaled = linprog(np.ones(rows), A_ub=-positive.T, b_ub=-np.ones(columns), method="highs-ds").x
    weights = np.maximum(np.asarray(scaled), 0.0)
    return weights / weights.sum()
