"""A growing hash index from 64-bit keys to rows, numbered in order of arrival."""

import numpy as np

from selfplay_envs.bits import shift_right
from selfplay_envs.native import Ints, Native, SmallInts, inline, interpreted, kernel

ABSENT = -1
_GOLDEN_RATIO = -0x61C8864680B583EB


def enlarged(array: np.ndarray, rows: int) -> np.ndarray:
    larger = np.zeros((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Index(Native):
    """Linear probing, at most a quarter full.

    `add` may replace the arrays of this object and of a subclass, so a kernel must finish the call
    before it names one: `row = index.add(key)`, and only then `index.keys[row]`.
    """

    count: int
    keys: Ints  # [row]
    buckets: SmallInts  # a row, or ABSENT
    shift: int

    def __init__(self, keys: Ints | None = None) -> None:
        self.keys = np.zeros(0, np.int64) if keys is None else keys
        self.count = len(self.keys)
        self._rebuild()

    def _rebuild(self) -> None:
        bits = (4 * len(self.keys) - 1).bit_length()
        self.buckets = np.full(1 << bits, ABSENT, np.int32)
        self.shift = 64 - bits
        self._fill_buckets()

    def reserve(self, rows: int) -> None:
        """Make room. A subclass with arrays of its own extends this."""
        self.keys = enlarged(self.keys, rows)
        self._rebuild()

    def clear(self) -> None:
        self.count, self.buckets[:] = 0, ABSENT

    @interpreted
    def _grow(self) -> None:
        self.reserve(max(1024, 2 * self.count))

    @kernel
    def _fill_buckets(self) -> None:
        for row in range(self.count):
            self.buckets[self._bucket(self.keys[row])] = row

    @inline
    def _bucket(self, key: int) -> int:
        bucket = shift_right(key * _GOLDEN_RATIO, self.shift)
        while self.buckets[bucket] != ABSENT and self.keys[self.buckets[bucket]] != key:
            bucket = (bucket + 1) & (len(self.buckets) - 1)
        return bucket

    @inline
    def find(self, key: int) -> int:
        return self.buckets[self._bucket(key)]

    @kernel
    def add(self, key: int) -> int:
        """Give an absent key the next row."""
        row = self.count
        if row == len(self.keys):
            self._grow()
        self.buckets[self._bucket(key)] = row
        self.keys[row] = key
        self.count += 1
        return row
