"""Where the agent sits."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainValidator

from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.games.sides import Sides


def _as_seating(given: Any) -> Any:
    if isinstance(given, int | np.integer) and not isinstance(given, bool) and given >= 0:
        return int(given)
    if isinstance(given, str) and given in ("random", "alternate"):
        return given
    shown = str(given).lower() if isinstance(given, bool) else repr(given)
    raise ValueError(f"should be 'random', 'alternate' or a seat's number from 0, not {shown}")


Seating = Annotated[Literal["random", "alternate"] | int, PlainValidator(_as_seating)]


def seated_sides(game: Game) -> Sides:
    """The groups of seats that each get one actor. A cooperative game seats strangers singly."""
    return Sides.alone(game.seats) if game.sides.is_cooperative else game.sides


def seats_of(seating: Seating, game: Game) -> tuple[int, ...]:
    """The seats in which an agent plays. A seat's number stands for its whole side."""
    if not isinstance(seating, int):
        return game.every_seat
    if seating >= game.seats:
        raise SpecError(f"seat: {game.name} has the seats 0 to {game.seats - 1}, not {seating}")
    sides = seated_sides(game)
    return sides.seats[sides.of_seat[seating]]


def seats_facing(seats: tuple[int, ...], game: Game) -> tuple[int, ...]:
    """The seats in which an agent of these seats can have an opponent."""
    holds_one_side = seats in seated_sides(game).seats
    return tuple(seat for seat in game.every_seat if not (holds_one_side and seat in seats))
