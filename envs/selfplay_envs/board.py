"""A game's board as cells and lines, for the players, value functions and views that need one."""

import numpy as np

from selfplay_envs.native import Bytes, IntGrid, Ints, Native, virtual

# What `cells` gives for a cell that neither seat (0 or 1) holds.
PLAYABLE = 2
UNREACHABLE = 3


class Board(Native):
    """Cell c is in row c // columns, counted from the top left."""

    rows: int
    columns: int
    lines: IntGrid  # [line, k] -> cell; holding a line wins the game

    def __init__(self, rows: int, columns: int, lines: IntGrid) -> None:
        self.rows, self.columns, self.lines = rows, columns, lines

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @virtual
    def cells(self, state: Ints, cells: Bytes) -> None:
        """Write each cell's seat, PLAYABLE or UNREACHABLE."""
        raise NotImplementedError

    @virtual
    def cell_taken(self, state: Ints, action: int) -> int:
        """The cell that a legal action fills."""
        return action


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


def entry_orders(cell_maps: IntGrid) -> IntGrid:
    """`Model.entry_orders`, for an observation that gives each cell two entries in turn."""
    return (2 * cell_maps.argsort()[..., None] + np.arange(2)).reshape(len(cell_maps), -1)


def board_symmetries(rows: int, columns: int) -> IntGrid:
    """[symmetry, cell] -> the cell's image: four for an oblong, eight for a square."""
    grid = np.arange(rows * columns).reshape(rows, columns)
    images = [grid, grid[:, ::-1], grid[::-1], grid[::-1, ::-1]]
    if rows == columns:
        images += [image.T for image in images]
    return np.array([image.ravel() for image in images])
