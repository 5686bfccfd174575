"""Word-sized bit operations for rules and tables."""

import numpy as np

from selfplay_envs.native import Ints, inline


@inline
def shift_right(word: int, places: int) -> int:
    """Shift in zeros, where `>>` would copy the sign."""
    return int(np.int64(np.uint64(word) >> np.uint64(places)))


@inline
def scramble(word: int) -> int:
    """SplitMix64's finaliser, a bijection. Saved tables hold keys made with it: never change it."""
    word += -0x61C8864680B583EB
    word = (word ^ shift_right(word, 30)) * -0x40A7B892E31B1A47
    word = (word ^ shift_right(word, 27)) * -0x6B2FB644ECCEEE15
    return word ^ shift_right(word, 31)


@inline
def digest(words: Ints, salt: int) -> int:
    result = scramble(salt)
    for index in range(len(words)):
        result = scramble(result ^ words[index])
    return result


@inline
def copy_words(source: Ints, target: Ints, count: int) -> None:
    for index in range(count):
        target[index] = source[index]
