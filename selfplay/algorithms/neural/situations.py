"""What a learner has seen since its last update, and what its network made of it."""

import numpy as np

from selfplay.algorithms.neural.replay import Column
from selfplay.arrays import Arrays, checked, require
from selfplay.games.flat import View
from selfplay.games.index import ABSENT, Index, enlarged
from selfplay_envs.native import Bytes, Ints, SingleGrid, Singles, inline, kernel


class Situations(Index):
    """A row for each key. In small games and in openings, most moves repeat one.

    The network changes only at an update, so it judges each once, and a repeat need not wait.
    """

    is_judged: Bytes
    logits: SingleGrid
    value: Singles

    def __init__(self, inputs: int, actions: int, seats: int) -> None:
        super().__init__()
        self.columns = {
            "observation": Column(np.float32, (inputs,)),
            "mask": Column(bool, (actions,)),
            "seat": Column(np.int64, (), 0, seats - 1),
            "is_judged": Column(np.int8, (), 0, 1),
            "logits": Column(np.float32, (actions,)),
            "value": Column(np.float32),
        }
        self.observation = np.zeros((0, inputs), np.float32)
        self.mask, self.seat = np.zeros((0, actions), bool), np.zeros(0, np.int64)
        self.logits, self.value = np.zeros((0, actions), np.float32), np.zeros(0, np.float32)
        self.is_judged = np.zeros(0, np.int8)

    def reserve(self, rows: int) -> None:
        super().reserve(rows)
        for name in self.columns:
            setattr(self, name, enlarged(getattr(self, name), rows))

    @inline
    def judged(self, key: int) -> int:
        """Its row, or ABSENT if the network has yet to see it."""
        row = self.find(key)
        return row if row != ABSENT and self.is_judged[row] else ABSENT

    @kernel
    def _file_keys(self, keys: Ints, rows: Ints) -> None:
        for index in range(len(keys)):
            row = self.find(keys[index])
            if row == ABSENT:
                row = self.add(keys[index])
                self.is_judged[row] = False
            rows[index] = row

    def file(self, view: View) -> np.ndarray:
        """The row of each of its turns."""
        rows = np.zeros(len(view.seat), np.int64)
        self._file_keys(view.key, rows)
        self.observation[rows], self.mask[rows], self.seat[rows] = view[:3]
        return rows

    def view(self, rows: np.ndarray) -> View:
        """Copies."""
        columns = self.observation, self.mask, self.seat, self.keys
        return View(*(column.take(rows, 0) for column in columns))

    def judge(self, rows: np.ndarray, logits: np.ndarray, values: np.ndarray) -> None:
        self.logits[rows], self.value[rows], self.is_judged[rows] = logits, values, True

    def keep(self, rows: np.ndarray) -> np.ndarray:
        """Forget all others, and what the network made of these. Gives their new rows."""
        kept, self.count = self.view(rows), 0
        self.buckets[:] = ABSENT
        return self.file(kept)

    def export(self) -> Arrays:
        arrays = {n: getattr(self, n)[: self.count].copy() for n in (*self.columns, "keys")}
        for name in ("logits", "value"):  # what they held before depends on when it was restored
            arrays[name][arrays["is_judged"] == 0] = 0
        return arrays

    def restore(self, arrays: Arrays) -> None:
        super().__init__(checked(arrays, "keys", np.int64, (None,)))
        for name, (dtype, shape, low, high) in self.columns.items():
            setattr(self, name, checked(arrays, name, dtype, (self.count, *shape), low, high))
        require(self.mask.any(1).all(), "a stored turn has no legal action")
