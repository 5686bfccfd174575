"""Hashes of observations, which are the keys of an environment about which nothing is known."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import numpy as np

from selfplay.games.plain import plain_values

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
