"""Which seats play together, and how a user declares that."""

import ast
import math
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator

from selfplay.errors import SpecError, unknown

HOW_TO_DECLARE = (
    'set sides (--sides) to "together", "alone", lists of seats such as [[0, 2], [1, 3]], '
    'or a table such as {hunters = ["a", "b"], prey = ["c"]}'
)


@dataclass(frozen=True)
class Sides:
    """Every seat is on one side. A side's return is the mean of its seats'."""

    seats: tuple[tuple[int, ...], ...]  # [side], each in rising order
    names: tuple[str, ...]  # [side]
    # False where the sides differ in size, or in what their seats observe or can do.
    are_alike: bool = field(default=True, compare=False)
    # True if they come from how sample games paid, so that a later game can contradict them.
    are_found: bool = field(default=False, compare=False)
    # The most by which the returns of partners can differ without contradicting what was found.
    tolerance: float = field(default=math.inf, compare=False)

    @classmethod
    def alone(cls, seats: int) -> Self:
        return cls.numbered([[seat] for seat in range(seats)])

    @classmethod
    def together(cls, seats: int) -> Self:
        return cls.numbered([range(seats)])

    @classmethod
    def numbered(cls, seats: Sequence[Sequence[int]]) -> Self:
        """Sides that have no names but their numbers."""
        names = ("all",) if len(seats) == 1 else tuple(map(str, range(len(seats))))
        return cls(tuple(tuple(sorted(side)) for side in seats), names)

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        """The sides that a game's description records, as `plain` wrote them."""
        recorded = description["sides"]
        seats = tuple(map(tuple, recorded["seats"]))
        if sorted(sum(seats, ())) != list(range(description["seats"])):
            raise ValueError("its sides do not hold each seat once")
        roles = [sorted(_role(description, seat) for seat in side) for side in seats]
        return cls(
            seats,
            tuple(recorded["names"]),
            are_alike=all(each == roles[0] for each in roles),
            are_found=recorded.get("found", False),
            tolerance=recorded.get("tolerance", math.inf),
        )

    def plain(self) -> dict[str, Any]:
        """As JSON, for a game's description."""
        recorded: dict[str, Any] = {"names": [*self.names], "seats": list(map(list, self.seats))}
        if self.are_found:
            recorded["found"] = True
        if math.isfinite(self.tolerance):
            recorded["tolerance"] = self.tolerance
        return recorded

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

    def returns(self, of_seats: Any) -> np.ndarray:
        """[..., side], from the returns [..., seat]."""
        of_seats = np.asarray(of_seats, float)
        return np.stack([of_seats[..., side].mean(axis=-1) for side in self.seats], axis=-1)

    def __str__(self) -> str:
        if self.is_cooperative:
            return "all seats play together" if self.has_teams else "there is one seat"
        if not self.has_teams:
            return "each seat plays alone"
        return " against ".join(
            f"seat{'s' if len(side) > 1 else ''} {', '.join(map(str, side))}"
            + ("" if name.isdecimal() else f" ({name})")
            for name, side in zip(self.names, self.seats, strict=True)
        )


def _role(description: Mapping[str, Any], seat: int) -> str:
    """What the seat observes and can do. A part that is absent is the same for all seats."""
    parts = ("spaces", "action_spaces", "action_ranges")
    return str([description[part][seat] for part in parts if part in description])


def _read_text(text: str) -> Any:
    """A declaration from the shell, written as in a league file or as in Python."""
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(f"sides = {text}")["sides"]
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(text)
    return text


def _members(side: Any) -> list[int | str]:
    members = list(side) if isinstance(side, list | tuple | range | set | np.ndarray) else [side]
    if not members:
        raise SpecError("a side has no seat; give it one, or leave it out")
    for member in members:
        if isinstance(member, bool) or not isinstance(member, Integral | str):
            raise SpecError(f"{member!r} is neither a seat's number nor an agent's name")
    return [member if isinstance(member, str) else int(member) for member in members]


def parse_sides(given: Any) -> Any:
    """A declaration as text, lists or a dict of lists. The game is needed to check the rest."""
    if isinstance(given, str):
        given = _read_text(given.strip())
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if given is None or given in ("together", "alone"):
        return given
    if isinstance(given, Mapping) and given:
        for name in given:
            if not isinstance(name, str) or not name.strip() or name.isdecimal():
                raise SpecError(f"{name!r} cannot name a side; use a word, or give a list of sides")
        return {name: _members(side) for name, side in given.items()}
    # A flat list is refused, since [0, 1] could mean one side or two.
    if isinstance(given, list | tuple) and not all(map(np.isscalar, given)):
        return list(map(_members, given))
    raise SpecError(f"cannot read {given!r:.100}; {HOW_TO_DECLARE}")


SidesOption = Annotated[Any, BeforeValidator(parse_sides)]


def declared_sides(declared: Any, seats: int, agents: Callable[[], Sequence[Any]]) -> Sides:
    """The sides that `parse_sides` has read. `agents` is called only if they name an agent."""
    if isinstance(declared, str):
        return Sides.together(seats) if declared == "together" else Sides.alone(seats)
    listed = declared.values() if isinstance(declared, dict) else declared
    sides = Sides.numbered([[_seat(each, seats, agents) for each in side] for side in listed])
    counts = Counter(seat for side in sides.seats for seat in side)
    for seat in range(seats):
        if counts[seat] != 1:
            fault = "is listed more than once" if counts[seat] else "is on no side"
            raise SpecError(f"seat {seat} {fault}; put each of the {seats} seats on one side")
    return Sides(sides.seats, tuple(declared)) if isinstance(declared, dict) else sides


def _seat(member: int | str, seats: int, agents: Callable[[], Sequence[Any]]) -> int:
    if isinstance(member, str):
        names = list(map(str, agents()))
        if member not in names:
            raise SpecError(unknown("agent", member, names))
        return names.index(member)
    if not 0 <= member < seats:
        raise SpecError(f"there is no seat {member}; this game's seats are 0 to {seats - 1}")
    return member
