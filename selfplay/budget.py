"""How much an agent trains."""

from typing import Literal, NamedTuple

Unit = Literal["games", "steps", "minutes"]
UNITS: tuple[Unit, ...] = ("games", "steps", "minutes")


class Budget(NamedTuple):
    """A step is a move, or a round of a game whose seats move at once."""

    amount: float
    unit: Unit = "games"
