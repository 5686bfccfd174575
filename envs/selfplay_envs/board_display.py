"""Draws any line game."""

import numpy as np

from selfplay_envs.board import PLAYABLE
from selfplay_envs.display import Display
from selfplay_envs.model import Position

_PAPER, _GRID = (250, 249, 245), (170, 170, 165)
_INKS = ((0, 114, 178), (213, 94, 0))
_PICTURE_PIXELS = 360


def _tiles(size: int) -> np.ndarray:
    """A picture for each value of `Board.cells`: a cross, a ring and two blanks."""
    y, x = np.abs(np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j])
    cross = (np.abs(x - y) < 0.16) & (x + y < 1.2)
    ring = np.abs(np.hypot(x, y) - 0.56) < 0.11
    tiles = np.full((4, size, size, 3), _PAPER, np.uint8)
    tiles[0, cross], tiles[1, ring] = _INKS
    tiles[:, [0, -1]] = tiles[:, :, [0, -1]] = _GRID
    return tiles


class BoardDisplay(Display):
    """Text shows each legal action in its cell, or, where stones fall, below its column."""

    @property
    def seat_names(self) -> tuple[str, ...]:
        return "X", "O"

    def _cells(self, position: Position) -> np.ndarray:
        cells = np.empty(self.model.board.size, np.int8)
        self.model.board.cells(position.state, cells)
        return cells

    def text(self, position: Position, seat: int | None) -> str:
        marks = [
            self.seat_names[cell] if cell < PLAYABLE else "." for cell in self._cells(position)
        ]
        footer = len(marks) if self.model.actions < len(marks) and position.count else 0
        marks += [""] * (self.model.board.columns if footer else 0)
        for action in position.legal[: position.count].tolist():
            marks[footer + action] = self.action_name(action)
        width = len(self.action_name(self.model.actions - 1))
        rows = np.reshape(marks, (-1, self.model.board.columns))
        return "\n".join(" ".join(mark.rjust(width) for mark in row).rstrip() for row in rows)

    def picture(self, position: Position, seat: int) -> np.ndarray:
        rows, columns = self.model.board.rows, self.model.board.columns
        size = max(16, _PICTURE_PIXELS // max(rows, columns))
        tiles = _tiles(size)[self._cells(position).reshape(rows, columns)]
        return tiles.transpose(0, 2, 1, 3, 4).reshape(rows * size, columns * size, 3)
