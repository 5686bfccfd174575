"""Observations as JSON, so that a map can hold them and be saved with no pickle."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from selfplay.games.plain import plain_values


def encode(observation: Any) -> str:
    """One line of ASCII."""
    return json.dumps(_tagged(plain_values(observation)))


def decode(line: str | bytes) -> Any:
    return _untagged(json.loads(line))


def _tagged(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.number | np.bool_):
        shape = value.shape if isinstance(value, np.ndarray) else None
        return ["array", value.dtype.str, shape, value.tobytes().hex()]
    if isinstance(value, Mapping):
        return ["dict", *map(_tagged, value.items())]
    if isinstance(value, tuple | list):
        return ["tuple" if isinstance(value, tuple) else "list", *map(_tagged, value)]
    return value


def _untagged(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    tag, *parts = value
    if tag == "array":
        dtype, shape, data = parts
        flat = np.frombuffer(bytearray.fromhex(data), dtype)
        return flat[0] if shape is None else flat.reshape(shape)
    return {"dict": dict, "tuple": tuple, "list": list}[tag](map(_untagged, parts))
