"""Explicit random state that kernels and Python share."""

import hashlib

import numpy as np

from selfplay_envs.bits import scramble, shift_right
from selfplay_envs.native import Ints, Native, inline


@inline
def unit_interval(word: int) -> float:
    return shift_right(word, 11) * 2.0**-53


class Random(Native):
    """NumPy's SFC64 generator. A seed and the names of a purpose select an independent stream."""

    words: Ints

    def __init__(self, seed: int, *purpose: object) -> None:
        names = hashlib.sha256("\0".join(map(str, purpose)).encode()).digest()
        sequence = np.random.SeedSequence(seed, spawn_key=(int.from_bytes(names[:16]),))
        self.words = np.random.SFC64(sequence).state["state"]["state"].view(np.int64)

    @inline
    def restart(self, seed: int, number: int) -> None:
        """Become stream `number` of those that the seed gives. Kernels can afford this."""
        for index in range(4):
            self.words[index] = scramble(scramble(seed + index) ^ number)

    @inline
    def word(self) -> int:
        a, b, c, counter = self.words[0], self.words[1], self.words[2], self.words[3]
        result = a + b + counter
        self.words[0] = b ^ shift_right(b, 11)
        self.words[1] = c + (c << 3)
        self.words[2] = (c << 24 | shift_right(c, 40)) + result
        self.words[3] = counter + 1
        return result

    @inline
    def uniform(self) -> float:
        return unit_interval(self.word())

    @inline
    def below(self, bound: int) -> int:
        return int(self.uniform() * bound)
