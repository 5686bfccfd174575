"""The graph of a mapped game."""

import hashlib
from functools import cached_property
from typing import Any

import numpy as np

from selfplay.errors import StorageError
from selfplay.games.graph import Graph, Nodes
from selfplay.games.mapping.observations import decode
from selfplay_envs.rules import OVER, Position

# A seat that is not to move knows a position by the mover's key, altered by its own number here.
_WAITING = np.array([0x243F6A8885A308D3, 0x13198A2E03707344])


class MappedGraph(Graph):
    """Nodes that differ only in the scores so far share their keys, as they do in a live game."""

    def __init__(self, arrays: dict[str, np.ndarray], actions: int) -> None:
        super().__init__(words=1, actions=actions, longest=0, observation_shape=())
        if not _is_sound(arrays, actions):
            raise StorageError("its map of the game is damaged")
        self.arrays = arrays
        movers = arrays["movers"]
        keys = arrays["keys"][:, None] ^ np.where(movers[:, None] == (0, 1), 0, _WAITING)
        stored = {
            name: arrays[name] for name in ("first_edge", "edge_actions", "children", "scores")
        }
        nodes = Nodes(
            movers, keys=keys, canonical_keys=keys, symmetries=np.zeros_like(keys), **stored
        )
        self._line_of = self.arrange(nodes)
        self.longest = self._count_levels()

    def _count_levels(self) -> int:
        """The moves of the longest game."""
        degrees, level, moves = np.diff(self.first_edge), np.zeros(1, np.int64), 0
        while (counts := degrees[level]).any():
            offsets = np.repeat(self.first_edge[level] - counts.cumsum() + counts, counts)
            level = np.unique(self.children[offsets + np.arange(len(offsets))])
            moves += 1
        return moves

    @cached_property
    def fingerprint(self) -> str:
        content = b"".join(self.arrays[name].tobytes() for name in sorted(self.arrays))
        return hashlib.sha256(content).hexdigest()[:16]

    @cached_property
    def _lines(self) -> list[bytes]:
        return self.arrays["observations"].tobytes().split(b"\n")

    def observation(self, position: Position, seat: int) -> Any:
        if seat != position.mover:
            raise ValueError("a map holds only the observations of the player to move")
        return decode(self._lines[self._line_of[position.state[0]]])


def _is_sound(arrays: dict[str, np.ndarray], actions: int) -> bool:
    """Kernels follow these numbers unchecked, and they may come from a file."""
    movers, first_edge, children = arrays["movers"], arrays["first_edge"], arrays["children"]
    nodes, degrees, moves = len(movers), np.diff(first_edge), arrays["edge_actions"]
    return bool(
        (len(degrees), len(arrays["keys"]), *arrays["scores"].shape) == (nodes, nodes, nodes, 2)
        and first_edge[0] == 0
        and first_edge[-1] == len(children) == len(moves)
        and np.isin(movers, (0, 1, OVER)).all()
        and np.where(movers == OVER, degrees == 0, (degrees > 0) & (degrees <= actions)).all()
        and ((children > 0) & (children < nodes)).all()
        and ((moves >= 0) & (moves < actions)).all()
    )
