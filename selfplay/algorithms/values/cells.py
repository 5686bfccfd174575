"""A state as a grid of cells that each hold a small number, which is all an approximator sees."""

from typing import Self

import numpy as np

from selfplay.arrays import Arrays
from selfplay_envs.board import UNREACHABLE
from selfplay_envs.model import Model
from selfplay_envs.native import Bytes, IntGrid, Ints, Native, kernel, virtual


class Cells(Native):
    """Cell c is in row c // columns. One more may follow the grid, for what lies beside it."""

    size: int
    banks: int  # how many separate sets of weights its states call for

    def __init__(self, model: Model, rows: int, columns: int, size: int, banks: int) -> None:
        self.rows, self.columns, self.size, self.banks = rows, columns, size, banks
        self.action_maps = model.action_maps
        self.stake = model.greatest_return  # the most that is to be won or lost
        self.moves = model.longest // 2  # the most that one seat makes
        self.blank = 0  # the content that adds nothing to a pattern's number

    @virtual
    def read(self, model: Model, state: Ints, seat: int, board: Bytes) -> int:
        """Write each cell's content, after a move of the seat's, and return the state's bank."""
        raise NotImplementedError

    def maps(self, symmetric: bool) -> IntGrid:
        """[symmetry, cell] -> the cell's image."""
        raise NotImplementedError

    def export(self) -> Arrays:
        """What gives the contents their meaning, if the game alone does not."""
        return {}

    def restored(self, arrays: Arrays) -> Self:
        """Cells that read as those exported did. These very ones, if they do."""
        return self


class LineCells(Cells):
    """Of a line game: a cell holds a seat, or is PLAYABLE or UNREACHABLE."""

    def __init__(self, model: Model) -> None:
        board = model.board
        super().__init__(model, board.rows, board.columns, board.size, model.seats)
        self.lines, self.blank = board.lines, UNREACHABLE
        self.stones_fall = model.actions < board.size

    @kernel
    def read(self, model: Model, state: Ints, seat: int, board: Bytes) -> int:
        model.board.cells(state, board)
        return seat

    def maps(self, symmetric: bool) -> IntGrid:
        maps = self.action_maps if symmetric else self.action_maps[:1]
        if not self.stones_fall:
            return maps
        row, column = np.divmod(np.arange(self.size), self.columns)
        return row * self.columns + maps[:, column]
