"""Quarto (Müller 1991): a player picks the piece that the other must place."""

from collections.abc import Iterator

import numpy as np

from selfplay_envs import OVER, Rules
from selfplay_envs.drawing import Cell, Drawing, Grid, Shape

_CELLS = _PIECES = 16
_HELD, _MOVES, _WINNER = 16, 17, 18
_GRID = np.arange(_CELLS).reshape(4, 4)
_SHAPES: tuple[Shape, ...] = "disc", "square", "ring", "frame"
_LINES = np.array([*_GRID, *_GRID.T, _GRID.diagonal(), np.fliplr(_GRID).diagonal()])


def _is_quarto(state: np.ndarray, line: int) -> bool:
    """Whether the line has four pieces that all have some trait, or all lack it."""
    have = lack = 0b1111
    for place in range(4):
        piece = state[_LINES[line, place]] - 1
        if piece < 0:
            return False
        have, lack = have & piece, lack & ~piece
    return have | lack != 0


class Quarto(Rules):
    """Actions 0 to 15 place the held piece on a cell, and 16 + p hands over piece p.

    A piece's four bits are its traits. The state has 1 + the piece on each cell and in the hand
    (0 for none), the moves made, and 1 + the winner.
    """

    def __init__(self) -> None:
        super().__init__(2, _CELLS + _PIECES, 19, (4, 4, 10), longest=_CELLS + _PIECES)

    def mover(self, state: np.ndarray) -> int:
        if state[_WINNER] or state[_MOVES] == self.longest:
            return OVER
        return (state[_MOVES] + 1) // 2 % 2

    def legal(self, state: np.ndarray, mask: np.ndarray) -> None:
        for index in range(_CELLS):
            mask[index] = state[_HELD] != 0 and state[index] == 0
            mask[_CELLS + index] = state[_HELD] == 0
        for cell in range(_CELLS):
            if state[cell]:
                mask[_CELLS + state[cell] - 1] = False

    def play(self, state: np.ndarray, action: int) -> None:
        seat = self.mover(state)
        state[_MOVES] += 1
        if action >= _CELLS:
            state[_HELD] = 1 + action - _CELLS
            return
        state[action], state[_HELD] = state[_HELD], 0
        for line in range(len(_LINES)):
            if _is_quarto(state, line):
                state[_WINNER] = 1 + seat

    def score(self, state: np.ndarray, seat: int) -> float:
        if not state[_WINNER]:
            return 0.0
        return 1.0 if state[_WINNER] == 1 + seat else -1.0

    def observe(self, state: np.ndarray, seat: int, observation: np.ndarray) -> None:
        """Plane 0 marks the pieces and 1 to 4 their traits; 5 to 9 repeat the held piece's."""
        planes = observation.reshape(_CELLS, 2, 5)
        for cell in range(_CELLS):
            for part, piece in enumerate((state[cell], state[_HELD])):
                if piece:
                    planes[cell, part, 0] = 1
                    for trait in range(4):
                        planes[cell, part, 1 + trait] = piece - 1 >> trait & 1

    def symmetries(self, actions: np.ndarray, observation: np.ndarray) -> Iterator[tuple]:
        for turn in (np.rot90, np.fliplr):
            yield np.append(turn(_GRID), actions[_CELLS:]), turn(observation)

    def action_name(self, action: int) -> str:
        return str(action) if action < _CELLS else " ".join(_cell(action - _CELLS).name.split())

    def render(self, state: np.ndarray) -> Drawing:
        board = [_cell(state[at] - 1, action=at) for at in range(_CELLS)]
        used = state[:_MOVES] - 1
        left = [_cell(-1 if piece in used else piece, _CELLS + piece) for piece in range(_PIECES)]
        return Drawing(
            Grid(board, 4),
            Grid([_cell(state[_HELD] - 1)], title="The piece to place"),
            Grid(left, 8, title="The pieces to hand over"),
            text="Four in a line win if all have one size or colour, "
            "or are all round, square, hollow or solid.",
        )


def _cell(piece: int, action: int | None = None) -> Cell:
    """From its lowest bit up, a piece is big, black, square and hollow. Piece -1 is none."""
    if piece < 0:
        return Cell(action=action)
    size, colour, shape = piece & 1, ("white", "black")[piece >> 1 & 1], _SHAPES[piece >> 2]
    name = f"{('small', 'big')[size]}\n{colour}\n{shape}"
    return Cell(colour, shape, action=action, size=(0.6, 1.0)[size], name=name)
