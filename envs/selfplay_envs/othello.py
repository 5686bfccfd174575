"""Othello."""

from collections.abc import Iterator

import numpy as np

from selfplay_envs import OVER, Rules
from selfplay_envs.drawing import Cell, Drawing, Grid, letters, numbers

_MOVER = -1
_DIRECTIONS = (-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)


class Othello(Rules):
    """The last action is a pass, which is legal only when no disc can be placed.

    The state has a number for each cell (0 if empty, else 1 + seat), and then the mover.
    """

    seat_names = ("black", "white")

    def __init__(self, size: int = 8) -> None:
        if not isinstance(size, int | np.integer) or size not in range(4, 17, 2):
            raise ValueError(f"size must be an even number from 4 to 16, not {size!r}")
        self.size, self.cells = size, size * size
        super().__init__(2, self.cells + 1, self.cells + 1, (size, size, 2), 2 * (self.cells - 4))

    def start(self, state: np.ndarray) -> None:
        corner = (self.size // 2 - 1) * (self.size + 1)
        state[corner] = state[corner + self.size + 1] = 2
        state[corner + 1] = state[corner + self.size] = 1

    def mover(self, state: np.ndarray) -> int:
        return state[_MOVER]

    def _trapped(self, state: np.ndarray, row: int, column: int, way: tuple, seat: int) -> int:
        """How many discs the seat would turn in one direction."""
        for count in range(self.size):
            row, column = row + way[0], column + way[1]
            if not (0 <= row < self.size and 0 <= column < self.size):
                break
            disc = state[row * self.size + column]
            if disc != 2 - seat:
                return count if disc else 0
        return 0

    def _can_place(self, state: np.ndarray, cell: int, seat: int) -> bool:
        if state[cell]:
            return False
        row, column = divmod(cell, self.size)
        for way in _DIRECTIONS:  # noqa: SIM110  (numba has no generator expressions)
            if self._trapped(state, row, column, way, seat):
                return True
        return False

    def legal(self, state: np.ndarray, mask: np.ndarray) -> None:
        mask[self.cells] = True
        for cell in range(self.cells):
            if self._can_place(state, cell, state[_MOVER]):
                mask[cell], mask[self.cells] = True, False

    def play(self, state: np.ndarray, action: int) -> None:
        seat = state[_MOVER]
        if action < self.cells:
            row, column = divmod(action, self.size)
            for way in _DIRECTIONS:
                for step in range(1 + self._trapped(state, row, column, way, seat)):
                    state[action + step * (way[0] * self.size + way[1])] = 1 + seat
        state[_MOVER] = OVER
        for cell in range(self.cells):
            if self._can_place(state, cell, 1 - seat) or self._can_place(state, cell, seat):
                state[_MOVER] = 1 - seat
                break

    def score(self, state: np.ndarray, seat: int) -> float:
        lead = 0
        for cell in range(self.cells if state[_MOVER] == OVER else 0):
            lead += int(state[cell] == 1 + seat) - int(state[cell] == 2 - seat)
        return float(np.sign(lead))

    def observe(self, state: np.ndarray, seat: int, observation: np.ndarray) -> None:
        planes = observation.reshape(self.cells, 2)
        for cell in range(self.cells):
            planes[cell, 0] = state[cell] == 1 + seat
            planes[cell, 1] = state[cell] == 2 - seat

    def symmetries(self, actions: np.ndarray, observation: np.ndarray) -> Iterator[tuple]:
        """The first four discs rule out a quarter turn."""
        cells = actions[: self.cells].reshape(self.size, self.size)
        yield np.append(cells.T, self.cells), observation.swapaxes(0, 1)
        yield np.append(cells[::-1, ::-1], self.cells), observation[::-1, ::-1]

    def action_name(self, action: int) -> str:
        row, column = divmod(action, self.size)
        return "pass" if action == self.cells else f"{letters(self.size)[column]}{row + 1}"

    def render(self, state: np.ndarray) -> Drawing:
        discs = state[: self.cells].tolist()
        board = Grid(
            [Cell(disc - 1 if disc else None, action=at) for at, disc in enumerate(discs)],
            self.size,
            row_names=numbers(range(1, self.size + 1)),
            column_names=letters(self.size),
        )
        return Drawing(board, text=f"Black has {discs.count(1)} discs, and white {discs.count(2)}.")
