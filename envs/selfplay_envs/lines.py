"""The geometry of boards on which k in a row wins."""

import numpy as np

from selfplay_envs.native import IntGrid


def winning_lines(rows: int, columns: int, k: int) -> IntGrid:
    """Every run of k cells: along rows, then columns, then each diagonal direction."""
    directions = ((0, 1), (1, 0), (1, 1), (1, -1)) if k > 1 else ((0, 1),)
    lines = [
        [(row + down * step) * columns + column + across * step for step in range(k)]
        for down, across in directions
        for row in range(rows - down * (k - 1))
        for column in range(columns)
        if 0 <= column + across * (k - 1) < columns
    ]
    return np.array(lines, np.int64).reshape(-1, k)


def board_symmetries(rows: int, columns: int) -> IntGrid:
    """[symmetry, cell] -> the cell's image: four for an oblong, eight for a square."""
    grid = np.arange(rows * columns).reshape(rows, columns)
    images = [grid, grid[:, ::-1], grid[::-1], grid[::-1, ::-1]]
    if rows == columns:
        images += [image.T for image in images]
    return np.array([image.ravel() for image in images])
