"""Hex (Hein 1942, Nash 1948), without the swap rule."""

from collections.abc import Iterator

import numpy as np

from selfplay_envs import OVER, Rules
from selfplay_envs.drawing import Cell, Drawing, Grid, letters, numbers
from selfplay_envs.errors import whole_number

_MOVES, _WINNER = -2, -1
_NEIGHBOURS = (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0)


class Hex(Rules):
    """Seat 0 joins top and bottom, and seat 1 left and right.

    The state has a number for each cell (0 if empty, else 1 + seat), the moves, and 1 + the winner.
    """

    seat_names = ("blue", "red")

    def __init__(self, size: int = 11) -> None:
        size = whole_number("size", size, 2, 19)
        cells = size * size
        super().__init__(2, cells, cells + 2, (size, size, 2), longest=cells)
        self.size = size

    def mover(self, state: np.ndarray) -> int:
        return OVER if state[_WINNER] else state[_MOVES] % 2

    def legal(self, state: np.ndarray, mask: np.ndarray) -> None:
        for cell in range(self.actions):
            mask[cell] = state[cell] == 0

    def play(self, state: np.ndarray, action: int) -> None:
        seat = state[_MOVES] % 2
        state[action] = 1 + seat
        state[_MOVES] += 1
        if state[_MOVES] >= 2 * self.size - 1 and self._joins_edges(state, action, seat):
            state[_WINNER] = 1 + seat

    def _joins_edges(self, state: np.ndarray, first: int, seat: int) -> bool:
        """Walk the stone's chain, which is marked by negating it and then put back."""
        chain, found, near, far = np.empty(self.actions, np.int64), 1, False, False
        chain[0], state[first] = first, -1 - seat
        for place in range(self.actions):
            if place == found:
                break
            row, column = divmod(chain[place], self.size)
            near |= (column if seat else row) == 0
            far |= (column if seat else row) == self.size - 1
            for down, across in _NEIGHBOURS:
                cell = (row + down) * self.size + column + across
                inside = 0 <= row + down < self.size and 0 <= column + across < self.size
                if inside and state[cell] == 1 + seat:
                    chain[found], state[cell] = cell, -1 - seat
                    found += 1
        for place in range(found):
            state[chain[place]] = 1 + seat
        return near and far

    def score(self, state: np.ndarray, seat: int) -> float:
        if not state[_WINNER]:
            return 0.0
        return 1.0 if state[_WINNER] == 1 + seat else -1.0

    def observe(self, state: np.ndarray, seat: int, observation: np.ndarray) -> None:
        planes = observation.reshape(self.actions, 2)
        for cell in range(self.actions):
            planes[cell, 0] = state[cell] == 1 + seat
            planes[cell, 1] = state[cell] == 2 - seat

    def symmetries(self, actions: np.ndarray, observation: np.ndarray) -> Iterator[tuple]:
        yield actions[::-1], observation[::-1, ::-1]

    def action_name(self, action: int) -> str:
        row, column = divmod(action, self.size)
        return f"{letters(self.size)[column]}{row + 1}"

    def render(self, state: np.ndarray) -> Drawing:
        cells = [
            Cell(state[at] - 1 if state[at] else None, action=at) for at in range(self.actions)
        ]
        board = Grid(
            cells,
            self.size,
            style="hexagons",
            row_names=numbers(range(1, self.size + 1)),
            column_names=letters(self.size),
            edges=(0, 1),
        )
        return Drawing(board, text="Blue joins top and bottom, and red left and right.")
