"""Keys for an environment about which nothing is known."""

from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import Any

import numpy as np

from selfplay.games.masks import Masks
from selfplay.games.plain import plain_values
from selfplay.games.readers import Reader
from selfplay_envs.rules import Rules

NEEDS_SEAT = "this game's observations do not tell the seat; pass seat, such as seat=0"


def as_bytes(observation: Any) -> bytes:
    """The same in every process. Saved agents are filed under its hashes, so it never changes."""
    if isinstance(observation, np.ndarray | np.number):
        if observation.dtype.hasobject:
            return as_bytes(observation.tolist())
        return observation.tobytes()
    if isinstance(observation, dict | Mapping):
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
        rules: Rules,
        masks: Masks,
        history: bool,
        find_seat: Callable[[Any, Any], int],
    ) -> None:
        super().__init__(rules)
        self.masks = masks
        self._seat_marks = [b"%d" % seat for seat in range(masks.seats)]
        self._history, self._find_seat = history, find_seat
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

    def key(self, observation: Any, legal: np.ndarray, seat: int) -> int:
        return hashed(self._pasts[seat] + as_bytes(observation) + legal.tobytes())

    def acted(self, action: int) -> None:
        if self._history:
            self._pasts[self.position.mover] = b"%d:%d," % (self.position.key, action)
