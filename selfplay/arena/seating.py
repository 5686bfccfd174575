"""Which seat the agent takes."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainValidator

from selfplay.errors import SpecError
from selfplay.games.game import Game


def _as_seating(given: Any) -> Any:
    if isinstance(given, int | np.integer) and not isinstance(given, bool) and given >= 0:
        return int(given)
    if isinstance(given, str) and given in ("random", "alternate"):
        return given
    shown = str(given).lower() if isinstance(given, bool) else repr(given)
    raise ValueError(f"should be 'random', 'alternate' or a seat's number from 0, not {shown}")


Seating = Annotated[Literal["random", "alternate"] | int, PlainValidator(_as_seating)]


def seats_of(seating: Seating, game: Game) -> tuple[int, ...]:
    if not isinstance(seating, int):
        return game.every_seat
    if seating >= game.seats:
        raise SpecError(f"seat: {game.name} has the seats 0 to {game.seats - 1}, not {seating}")
    return (seating,)


def seats_facing(seats: tuple[int, ...], game: Game) -> tuple[int, ...]:
    """Those in which an agent of these seats can have an opponent."""
    return tuple(seat for seat in game.every_seat if seats != (seat,))
