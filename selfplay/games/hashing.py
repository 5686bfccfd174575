"""Keys for an environment about which nothing is known."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from pkgutil import resolve_name
from typing import Any

import numpy as np

from selfplay.errors import GameError
from selfplay.games.graph import Graph
from selfplay.games.index import ABSENT
from selfplay.games.masks import Masks
from selfplay.games.plain import plain_values
from selfplay.games.readers import ModelReader, Reader
from selfplay_envs.catalog import GAMES
from selfplay_envs.model import Position

NEEDS_SEAT = "this game's observations do not tell the seat; pass seat, such as seat=0"
# Making a union takes longer than testing it.
_NUMERIC, _KEYED = (np.ndarray, np.number), (dict, Mapping)


def as_bytes(observation: Any) -> bytes:
    """The same in every process. Saved agents are filed under its hashes, so it never changes."""
    if isinstance(observation, _NUMERIC):
        if observation.dtype.hasobject:
            return as_bytes(observation.tolist())
        return observation.tobytes()
    if isinstance(observation, _KEYED):
        try:
            names = sorted(observation)
        except TypeError:
            return as_bytes(plain_values(observation))
        return b"|".join([as_bytes(observation[name]) for name in names])
    if isinstance(observation, tuple | list):
        return b"(%b)" % b"|".join(map(as_bytes, observation))
    if isinstance(observation, int | float | np.bool_):
        number = np.asarray(observation)
        return b"%d" % observation if number.dtype.hasobject else number.tobytes()
    if observation is None or isinstance(observation, str):
        return repr(observation and str(observation)).encode()
    if isinstance(observation, np.generic):
        return observation.tobytes()
    return as_bytes(plain_values(observation))


def hashed(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)


class HashingReader(Reader):
    """The key is a hash of the seat, the observation and the legal actions.

    With `history`, it also covers all that the seat has seen and done earlier in the game.
    """

    def __init__(
        self,
        position: Position,
        masks: Masks,
        history: bool,
        twin: str | None,
    ) -> None:
        """Our `twin` of the game, if it has one, can tell whose turn an observation shows."""
        super().__init__(position)
        self.masks = masks
        self._seat_marks = [b"%d" % seat for seat in range(masks.seats)]
        self._history, self._twin = history, twin
        self.reset()

    def reset(self) -> None:
        self._pasts = self._seat_marks.copy()

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        if seat is None:
            seat = self._find_seat(observation, info)
        legal = self.masks.legal(observation, info, seat)
        position = self.position
        position.key = self.key(observation, legal, seat)
        position.mover = seat
        position.count = count = len(legal)
        position.legal[:count] = legal

    @cached_property
    def _twin_reader(self) -> Reader:
        if self._twin not in GAMES:
            raise GameError(NEEDS_SEAT)
        reader = ModelReader(resolve_name(GAMES[self._twin].model)())
        reader.doubts = False  # it only counts the stones, so a variant's masks are welcome
        return reader

    def _find_seat(self, observation: Any, info: Any) -> int:
        self._twin_reader.read(observation, info, None)
        return self._twin_reader.position.mover

    def key(self, observation: Any, legal: np.ndarray, seat: int) -> int:
        return hashed(self._pasts[seat] + as_bytes(observation) + legal.tobytes())

    def acted(self, action: int) -> None:
        if self._history:
            self._pasts[self.position.mover] = b"%d:%d," % (self.position.key, action)


class GraphReader(HashingReader):
    """Finds a map's node by its key. An observation does not say what the scores are."""

    model: Graph

    def __init__(self, graph: Graph, masks: Masks) -> None:
        super().__init__(graph.position(), masks, False, None)
        self.model = graph
        self._index, self._nodes = graph.decisions

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        super().read(observation, info, seat)
        row = self._index.find(self.position.key)
        if row == ABSENT:
            raise GameError(
                "the map of the game has no such observation for the player to move: it is the "
                "other player's, the game is over, or the environment differs from the one mapped"
            )
        self.position.state[0] = self._nodes[row]
        self.model.enter(self.position)

    def _find_seat(self, observation: Any, info: Any) -> int:
        seats = []
        for seat in range(self.masks.seats):
            with suppress(GameError):  # the mask may fit only another seat's actions
                key = self.key(observation, self.masks.legal(observation, info, seat), seat)
                if self._index.find(key) != ABSENT:
                    seats.append(seat)
        if len(seats) > 1:
            raise GameError(NEEDS_SEAT)
        return max(seats, default=0)
