"""The latest rows of any columns, to be sampled."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from selfplay.arrays import Arrays, checked, require
from selfplay.errors import LimitError
from selfplay.options import Limits


class Column(NamedTuple):
    dtype: DTypeLike
    shape: tuple[int, ...] = ()  # of one row
    low: float = -np.inf
    high: float = np.inf

    def checked(self, arrays: Arrays, name: str, rows: int) -> np.ndarray:
        return checked(arrays, name, self.dtype, (rows, *self.shape), self.low, self.high)


def row_bytes(columns: Mapping[str, Column]) -> int:
    return sum(np.dtype(each.dtype).itemsize * math.prod(each.shape) for each in columns.values())


def require_room(size: int, what: str, limits: Limits, fix: str) -> None:
    """`size` is in bytes."""
    if size > limits.table_mb * 2**20:
        raise LimitError(
            f"{what} would take {math.ceil(size / 2**20):,} MB, over the limit of "
            f"{limits.table_mb:,}; {fix}, or raise limits.table_mb"
        )


class Replay:
    """A ring. Memory is taken only as it fills."""

    def __init__(self, columns: Mapping[str, Column], capacity: int, limits: Limits) -> None:
        what = f"a buffer of {capacity:,} moves"
        require_room(capacity * row_bytes(columns), what, limits, "lower buffer_size")
        self.columns, self.capacity = columns, capacity
        self.arrays = {
            name: np.zeros((capacity, *each.shape), each.dtype) for name, each in columns.items()
        }
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, rows: Arrays) -> None:
        """`rows` has every column."""
        count = len(next(iter(rows.values())))
        kept = min(count, self.capacity)
        places = np.arange(self.added + count - kept, self.added + count) % self.capacity
        for name, array in self.arrays.items():
            array[places] = rows[name][count - kept :]
        self.added += count

    def sample(self, count: int, generator: np.random.Generator, latest: int = 0) -> Arrays:
        """Copies of rows, drawn with replacement. Unless it is 0, only from so many `latest`."""
        places = generator.integers(min(latest or len(self), len(self)), size=count)
        if latest:
            places = (self.added - 1 - places) % self.capacity
        return {name: array.take(places, 0) for name, array in self.arrays.items()}

    def export(self) -> Arrays:
        filled = {name: array[: len(self)].copy() for name, array in self.arrays.items()}
        return filled | {"added": np.array(self.added)}

    def restore(self, arrays: Arrays) -> None:
        require(arrays.keys() == {*self.columns, "added"}, "its buffer has other columns")
        self.added = int(checked(arrays, "added", np.int64, (), 0))
        for name, column in self.columns.items():
            self.arrays[name][: len(self)] = column.checked(arrays, name, len(self))
