"""Memory that processes share, with room for each lane's position and observations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from selfplay_envs.model import Position
from selfplay_envs.native import Floats, Ints, Native, kernel

_SHARED = ...  # stands in a message for an array that is in the shared memory
_FACTS = 5


class LaneMemory(NamedTuple):
    facts: Ints  # a position's mover, key, count, is_paid and in_round
    legal: Ints
    scores: Floats
    slots: list[Any]  # for each space, an array or a dict of arrays of its shape


def _layout(space: Space) -> np.dtype:
    """Room for the space's arrays. Anything else that it holds is sent in a message."""
    if isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
        return np.dtype((space.dtype, space.shape))
    parts = space.items() if isinstance(space, spaces.Dict) else ()
    fields = [(name, _layout(part)) for name, part in parts if isinstance(name, str) and name]
    return np.dtype(fields, align=True)


def table_layout(
    shown: Sequence[Space], actions: int, seats: int, lanes: int, processes: int
) -> np.dtype:
    """The whole of the memory. Each process counts its steps there, as a sign of life."""
    slots = np.dtype([(str(n), _layout(space)) for n, space in enumerate(shown)], align=True)
    rows = [("facts", np.int64, (_FACTS,)), ("legal", np.int64, (actions,))]
    lane = np.dtype([*rows, ("scores", np.float64, (seats,)), ("slots", slots)], align=True)
    return np.dtype([("progress", np.int64, (processes,)), ("lanes", lane, (lanes,))], align=True)


def map_table(path: str, layout: np.dtype, mode: Any) -> np.ndarray:
    """Unlike /dev/shm, a mapped file has room for large pictures in any container."""
    return np.ndarray((), layout, np.memmap(path, np.uint8, mode, shape=layout.itemsize))


def memory_of(table: np.ndarray, lane: int) -> LaneMemory:
    def own(column: np.ndarray) -> Any:
        if column.dtype.names is None:
            return column[lane, ...]
        return {name: own(column[name]) for name in column.dtype.names}

    *rows, slots = own(table["lanes"]).values()
    return LaneMemory._make([*rows, list(slots.values())])


class SharedPosition(Native):
    """Carries a position from one process to another."""

    position: Position
    facts: Ints
    legal: Ints
    scores: Floats

    def __init__(self, position: Position, memory: LaneMemory) -> None:
        self.position, (self.facts, self.legal, self.scores, _) = position, memory

    @kernel
    def store(self) -> None:
        position, facts = self.position, self.facts
        facts[0], facts[1], facts[2] = position.mover, position.key, position.count
        facts[3], facts[4] = position.is_paid, position.in_round
        for choice in range(position.count):
            self.legal[choice] = position.legal[choice]
        for seat in range(len(self.scores)):
            self.scores[seat] = position.scores[seat]

    @kernel
    def load(self) -> int:
        """Gives the mover."""
        position, facts = self.position, self.facts
        position.mover, position.key, position.count = facts[0], facts[1], facts[2]
        position.is_paid, position.in_round = facts[3] != 0, facts[4] != 0
        for choice in range(position.count):
            position.legal[choice] = self.legal[choice]
        for seat in range(len(self.scores)):
            position.scores[seat] = self.scores[seat]
        return position.mover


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
