"""The m,n,k-game: k in a row on m rows of n cells. Tic-tac-toe is 3,3,3.

word 0       moves made
word 1       1 if the last move completed a line
words 2...   seat 0's stones, then seat 1's: cell c is bit c % 64 of word c // 64
"""

import numpy as np

from selfplay_envs.bits import copy_words, scramble
from selfplay_envs.board import PLAYABLE, Board, board_symmetries, entry_orders, winning_lines
from selfplay_envs.errors import whole_number
from selfplay_envs.model import OVER, Model
from selfplay_envs.native import Bytes, Ints, Singles, inline, kernel

MOVES, WON, STONES = 0, 1, 2


class MNK(Model):
    rows: int
    columns: int
    k: int
    side_words: int
    stone_keys: Ints  # [2 * cell + seat]; a key is their exclusive or (Zobrist hashing)

    zero_sum = channels_last = True

    def __init__(self, m: int = 3, n: int = 3, k: int = 3, max_cells: int = 1024) -> None:
        for name, value in {"m": m, "n": n, "k": k, "max_cells": max_cells}.items():
            whole_number(name, value, 1)
        if k > max(m, n):
            raise ValueError(f"no line of k={k} fits a {m} by {n} board; lower k")
        cells = m * n
        if cells > max_cells:
            raise ValueError(f"a {m} by {n} board has over {max_cells} cells; raise max_cells")
        self.side_words = -(-cells // 64)
        super().__init__(
            seats=2,
            words=STONES + 2 * self.side_words,
            actions=cells,
            longest=cells,
            observation_shape=(m, n, 2),
        )
        self.rows, self.columns, self.k = m, n, k
        self.board = _Cells(self)
        self.action_maps = board_symmetries(m, n)
        self.entry_orders = entry_orders(self.action_maps)
        self.stone_keys = np.array([scramble(2 + stone) for stone in range(2 * cells)])

    @inline
    def holds(self, state: Ints, seat: int, cell: int) -> int:
        return state[STONES + seat * self.side_words + (cell >> 6)] >> (cell & 63) & 1

    @inline
    def _place(self, state: Ints, seat: int, cell: int) -> None:
        state[STONES + seat * self.side_words + (cell >> 6)] |= 1 << (cell & 63)
        state[MOVES] += 1

    @kernel
    def _completes_line(self, state: Ints, seat: int, cell: int) -> bool:
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            run = 1
            for sign in (1, -1):
                row = cell // self.columns + sign * down
                column = cell % self.columns + sign * across
                while 0 <= row < self.rows and 0 <= column < self.columns:
                    if not self.holds(state, seat, row * self.columns + column):
                        break
                    run += 1
                    row += sign * down
                    column += sign * across
            if run >= self.k:
                return True
        return False

    @kernel
    def mover(self, state: Ints) -> int:
        return OVER if state[WON] or state[MOVES] == self.actions else state[MOVES] & 1

    @kernel
    def legal(self, state: Ints, actions: Ints) -> int:
        count = 0
        for cell in range(self.actions):
            actions[count] = cell
            count += 1 - (self.holds(state, 0, cell) | self.holds(state, 1, cell))
        return count

    @kernel
    def advance(self, state: Ints, action: int, after: Ints) -> None:
        seat = state[MOVES] & 1
        copy_words(state, after, self.words)
        self._place(after, seat, action)
        after[WON] = self._completes_line(after, seat, action)

    @kernel
    def score(self, state: Ints, seat: int) -> float:
        if not state[WON]:
            return 0.0
        return -1.0 if state[MOVES] & 1 == seat else 1.0

    @inline
    def _image_key(self, state: Ints, seat: int, symmetry: int) -> int:
        key = scramble(seat)
        for cell in range(self.actions):
            image = 2 * self.action_maps[symmetry, cell]
            key ^= self.stone_keys[image] & -self.holds(state, 0, cell)
            key ^= self.stone_keys[image + 1] & -self.holds(state, 1, cell)
        return key

    @kernel
    def key(self, state: Ints, seat: int) -> int:
        return self._image_key(state, seat, 0)

    @kernel
    def canonical(self, state: Ints, seat: int) -> tuple[int, int]:
        least, chosen = self.key(state, seat), 0
        for symmetry in range(1, len(self.action_maps)):
            key = self._image_key(state, seat, symmetry)
            if key < least:
                least, chosen = key, symmetry
        return least, chosen

    @kernel
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        for cell in range(self.actions):
            observation[2 * cell] = self.holds(state, seat, cell)
            observation[2 * cell + 1] = self.holds(state, 1 - seat, cell)

    @kernel
    def recall(self, observation: Singles, state: Ints) -> bool:
        seat = 0  # the second player moves when one stone behind
        for cell in range(self.actions):
            own, other = observation[2 * cell], observation[2 * cell + 1]
            if own and other:
                return False
            seat += (other != 0) - (own != 0)
        if seat < 0 or seat > 1:
            return False
        self.start(state)
        for cell in range(self.actions):
            if observation[2 * cell] or observation[2 * cell + 1]:
                holder = seat if observation[2 * cell] else 1 - seat
                self._place(state, holder, cell)
                if self._completes_line(state, holder, cell):
                    return False
        return state[MOVES] < self.actions


class _Cells(Board):
    model: MNK

    def __init__(self, model: MNK) -> None:
        rows, columns = model.rows, model.columns
        super().__init__(rows, columns, winning_lines(rows, columns, model.k))
        self.model = model

    @kernel
    def cells(self, state: Ints, cells: Bytes) -> None:
        model = self.model
        for cell in range(model.actions):
            cells[cell] = PLAYABLE - 2 * model.holds(state, 0, cell) - model.holds(state, 1, cell)


def tictactoe() -> MNK:
    return MNK(3, 3, 3)
