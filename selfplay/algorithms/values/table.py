"""Rows of numbers filed by key, growing as keys arrive."""

import copy
from typing import Self

import numpy as np

from selfplay.arrays import Arrays, checked, require
from selfplay.errors import LimitError
from selfplay.games.index import ABSENT, Index, enlarged
from selfplay.games.random import unit_interval
from selfplay.games.turn import Turn
from selfplay_envs.bits import scramble
from selfplay_envs.native import Floats, SmallInts, inline, interpreted, kernel

_INDEX_BYTES_PER_ROW = 24
_LONGEST_MEMO = 1 << 18


class Table(Index):
    """A start value is a function of its key, so reading an unseen key need not store it."""

    width: int
    values: Floats  # [row * width + column]
    lowest_start: float
    start_range: float
    salt: int
    memo: SmallInts  # [a move's number] -> a row, where a model numbers its moves; saves hashing

    def __init__(
        self, width: int, limit_mb: int, initial: tuple[float, float] = (0, 0), salt: int = 0
    ) -> None:
        super().__init__()
        self.width = width
        self.values = np.zeros(0)
        self.lowest_start, self.start_range = initial[0], initial[1] - initial[0]
        self.salt = salt
        self.limit_mb = limit_mb
        self.make_memo(0)

    def reserve(self, rows: int) -> None:
        rows = min(rows, (self.limit_mb << 20) // (8 * self.width + _INDEX_BYTES_PER_ROW))
        if rows <= self.count:
            raise LimitError(
                f"a table of {self.count:,} states has filled its {self.limit_mb:,} MB; "
                "raise limits.table_mb, or train for fewer games"
            )
        super().reserve(rows)
        self.values = enlarged(self.values, rows * self.width)

    def export(self) -> Arrays:
        return {
            "keys": self.keys[: self.count].copy(),
            "values": self.values[: self.count * self.width].reshape(-1, self.width).copy(),
            "salt": np.array(self.salt),
        }

    def restored(self, arrays: Arrays) -> Self:
        """A table with these settings that takes over exported arrays."""
        keys = checked(arrays, "keys", np.int64, (None,))
        table = copy.copy(self)
        Index.__init__(table, keys)
        require(np.count_nonzero(table.buckets != ABSENT) == len(keys), "a key is there twice")
        table.values = checked(arrays, "values", np.float64, (len(keys), self.width)).reshape(-1)
        table.make_memo(0)
        table.salt = int(checked(arrays, "salt", np.int64, ()))
        return table

    @interpreted
    def make_memo(self, moves: int) -> None:
        self.memo = np.full(min(moves, _LONGEST_MEMO), ABSENT, np.int32)

    @inline
    def memorise(self, turn: Turn, choice: int, row: int) -> None:
        first = turn.position.first_move
        if first >= 0 and not len(self.memo):
            self.make_memo(turn.model.numbered_moves)
        if first >= 0 and first + choice < len(self.memo):
            self.memo[first + choice] = row

    @inline
    def start_value(self, key: int, column: int) -> float:
        if self.start_range == 0.0:
            return self.lowest_start
        draw = unit_interval(scramble(scramble(key ^ self.salt) + column))
        return self.lowest_start + self.start_range * draw

    @inline
    def value(self, row: int, key: int, column: int) -> float:
        """`row` is what `find(key)` gave."""
        if row == ABSENT:
            return self.start_value(key, column)
        return self.values[row * self.width + column]

    @kernel
    def _add_row(self, key: int) -> int:
        row = self.add(key)
        for column in range(self.width):
            self.values[row * self.width + column] = self.start_value(key, column)
        return row

    @inline
    def claim(self, row: int, key: int) -> int:
        """The key's row, added now if `find(key)` gave ABSENT. This may replace `values`."""
        return self._add_row(key) if row == ABSENT else row

    @inline
    def step_toward(self, entry: int, target: float, alpha: float) -> float:
        self.values[entry] += alpha * (target - self.values[entry])
        return self.values[entry]
