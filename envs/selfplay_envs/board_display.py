"""Draws our line games, and the boards of chess and Go for the libraries that have those."""

from collections.abc import Sequence

import numpy as np

from selfplay_envs.board import PLAYABLE
from selfplay_envs.display import Display, Moves
from selfplay_envs.drawing import Cell, Drawing, Grid, letters, numbers
from selfplay_envs.model import Position

GO_COLUMNS = "abcdefghjklmnopqrstuvwxyz"  # Go has no column i
_CHESSMEN = dict(zip("kqrbnp", "♔♕♖♗♘♙", strict=True))


class BoardDisplay(Display):
    @property
    def seat_names(self) -> tuple[str, ...]:
        return "X", "O"

    def frame(self, position: Position, seat: int | None, moves: Moves = ()) -> Drawing:
        board = self.model.board
        cells = np.empty(board.size, np.int8)
        board.cells(position.state, cells)
        owners = [owner if owner < PLAYABLE else None for owner in cells.tolist()]
        draw = falling_discs if self.model.actions < board.size else noughts_and_crosses
        return Drawing(draw(owners, board.columns))


def noughts_and_crosses(owners: Sequence[int | None], columns: int) -> Grid:
    """An action is a cell."""
    cells = [Cell(seat, "ring" if seat else "cross", action=at) for at, seat in enumerate(owners)]
    return Grid(cells, columns)


def falling_discs(owners: Sequence[int | None], columns: int) -> Grid:
    """An action is a column."""
    cells = [Cell(seat, action=at % columns) for at, seat in enumerate(owners)]
    return Grid(cells, columns, column_names=numbers(range(columns)))


def go_board(owners: Sequence[int | None], actions: Sequence[int], size: int) -> Grid:
    return Grid(
        [Cell(seat, action=action) for seat, action in zip(owners, actions, strict=True)],
        size,
        style="lines",
        row_names=numbers(range(size, 0, -1)),
        column_names=GO_COLUMNS[:size],
    )


def chess_board(fen: str, is_blacks_view: bool) -> Grid:
    """From Forsyth-Edwards notation, with the viewer's own pieces at the bottom."""
    cells = []
    for mark in fen.split()[0].replace("/", ""):
        if mark.isdigit():
            cells += [Cell()] * int(mark)
        else:
            colour = "white" if mark.isupper() else "black"
            cells.append(Cell(colour, text=_CHESSMEN[mark.lower()], size=1.1, name=mark))
    order = slice(None, None, -1 if is_blacks_view else 1)
    ranks, files = numbers(range(8, 0, -1))[order], letters(8)[order]
    return Grid(cells[order], 8, style="checkered", row_names=ranks, column_names=files)
