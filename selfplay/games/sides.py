"""Which seats play together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self


@dataclass(frozen=True)
class Sides:
    """Every seat is on one side. A side's return is the mean of its seats'."""

    seats: tuple[tuple[int, ...], ...]  # [side], each in rising order
    names: tuple[str, ...]  # [side]

    @classmethod
    def alone(cls, seats: int) -> Self:
        return cls(tuple((seat,) for seat in range(seats)), tuple(map(str, range(seats))))

    @classmethod
    def together(cls, seats: int) -> Self:
        return cls((tuple(range(seats)),), ("all",))

    def __len__(self) -> int:
        return len(self.seats)

    @cached_property
    def of_seat(self) -> tuple[int, ...]:
        """[seat] -> its side."""
        found = {seat: side for side, seats in enumerate(self.seats) for seat in seats}
        return tuple(found[seat] for seat in sorted(found))

    @property
    def is_cooperative(self) -> bool:
        return len(self) == 1

    @property
    def has_teams(self) -> bool:
        return len(self) < len(self.of_seat)
