"""The `random` that `Rules.guess` is given."""

from selfplay_envs.bits import scramble, shift_right
from selfplay_envs.native import Native, inline


class Luck(Native):
    """A generator of one word, so that compiled code can make one on its stack from a seed."""

    word: int

    def __init__(self, seed: int) -> None:
        self.word = seed

    @inline
    def uniform(self) -> float:
        """A number from 0 up to 1."""
        self.word = scramble(self.word)
        return shift_right(self.word, 11) * 2.0**-53

    @inline
    def below(self, bound: int) -> int:
        """A whole number from 0 to `bound - 1`."""
        return int(self.uniform() * bound)
