"""Keys for an environment about which nothing is known."""

from collections.abc import Callable, Mapping, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np

from selfplay.errors import GameError
from selfplay.games.readers import Reader, action_mask
from selfplay_envs.rules import Rules

NEEDS_SEAT = "this game's observations do not tell the seat; pass seat=0 or seat=1"


def as_bytes(observation: Any) -> bytes:
    """The same in every process. Saved agents are filed under its hashes, so it never changes."""
    if isinstance(observation, np.ndarray | np.number):
        if observation.dtype.hasobject:
            return as_bytes(observation.tolist())
        return observation.tobytes()
    if isinstance(observation, dict | Mapping):
        return b"|".join([as_bytes(observation[name]) for name in sorted(observation)])
    if isinstance(observation, tuple | list):
        return b"(%b)" % b"|".join(map(as_bytes, observation))
    if isinstance(observation, int | float | np.bool_):
        return np.asarray(observation).tobytes()
    if observation is None or isinstance(observation, str):
        return repr(observation and str(observation)).encode()
    raise GameError(
        "an observation must be made of arrays, numbers and text, in dicts, tuples or lists; "
        f"this one holds a value of type {type(observation).__name__}"
    )


def hashed(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)


def legal_actions(observation: Any, info: Any, actions: int) -> np.ndarray:
    mask = action_mask(observation, info)
    if mask is None:
        return np.arange(actions)
    legal = np.asarray(mask).ravel().nonzero()[0]
    if not len(legal):
        raise GameError("the player to move has no legal action: its action mask is all zero")
    if legal[-1] >= actions:
        raise GameError(
            f"the action mask allows entry {legal[-1]}, but there are {actions} actions"
        )
    return legal


class HashingReader(Reader):
    """The key is a hash of the seat, the observation and the legal actions.

    With `history`, it also covers all that the seat has seen and done earlier in the game.
    """

    def __init__(
        self,
        rules: Rules,
        action_ranges: Sequence[range],
        history: bool,
        find_seat: Callable[[Any, Any], int],
    ) -> None:
        super().__init__(rules)
        self._actions = [len(actions) for actions in action_ranges]
        self._history, self._find_seat = history, find_seat
        self.reset()

    def reset(self) -> None:
        self._pasts = [b"0", b"1"]

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        if seat is None:
            seat = self._find_seat(observation, info)
        legal = legal_actions(observation, info, self._actions[seat])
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
