"""Memory that processes share, with room for what each lane's environment shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

_SHARED = ...  # stands in a message for an array that is in the shared memory


def _layout(space: Space) -> np.dtype:
    """Room for the space's arrays. Anything else that it holds is sent in a message."""
    if isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
        return np.dtype((space.dtype, space.shape))
    parts = space.items() if isinstance(space, spaces.Dict) else ()
    fields = [(name, _layout(part)) for name, part in parts if isinstance(name, str) and name]
    return np.dtype(fields, align=True)


def table_layout(shown: Sequence[Space], lanes: int, processes: int) -> np.dtype:
    """The whole of the memory. Each process counts its steps there, as a sign of life."""
    lane = np.dtype([(str(n), _layout(space)) for n, space in enumerate(shown)], align=True)
    return np.dtype([("progress", np.int64, (processes,)), ("lanes", lane, (lanes,))], align=True)


def map_table(path: str, layout: np.dtype, mode: Any) -> np.ndarray:
    """Unlike /dev/shm, a mapped file has room for large pictures in any container."""
    return np.ndarray((), layout, np.memmap(path, np.uint8, mode, shape=layout.itemsize))


def slots_of(table: np.ndarray, lane: int) -> list[Any]:
    """For each space, an array or a dict of arrays of its shape."""

    def slot(column: np.ndarray) -> Any:
        if column.dtype.names is None:
            return column[lane, ...]
        return {name: slot(column[name]) for name in column.dtype.names}

    return list(slot(table["lanes"]).values())


def store(value: Any, slot: Any) -> Any:
    """Write the arrays that fit their slots exactly, and give what is left to send."""
    if type(slot) is dict:
        if type(value) is dict:
            return {name: store(part, slot.get(name, {})) for name, part in value.items()}
    elif type(value) is np.ndarray and value.shape == slot.shape and value.dtype == slot.dtype:
        slot[...] = value
        return _SHARED
    return value


def fetch(sent: Any, slot: Any) -> Any:
    """The value that `store` was given. Its arrays last until the slot is written again."""
    if sent is _SHARED:
        return slot
    if type(sent) is dict and type(slot) is dict:
        return {name: fetch(part, slot.get(name, {})) for name, part in sent.items()}
    return sent
