"""The graph of a mapped game."""

import hashlib
from functools import cached_property
from typing import Any

import numpy as np

from selfplay.arrays import checked, require
from selfplay.games.graph import Graph, Nodes
from selfplay.games.graphs.knowledge import longest_game
from selfplay.games.graphs.observations import decode
from selfplay_envs.bits import scramble
from selfplay_envs.model import OVER, Position

_FIRST_WAITING = [0x243F6A8885A308D3, 0x13198A2E03707344]


def _waiting_marks(seats: int) -> np.ndarray:
    """A seat that is not to move knows a position by the mover's key, altered by its mark."""
    return np.array([*_FIRST_WAITING, *map(scramble, range(len(_FIRST_WAITING), seats))])


def fingerprint(arrays: dict[str, np.ndarray]) -> str:
    """It leaves out `cut_short`, so that a map from before that was stored is still the same."""
    content = b"".join(arrays[name].tobytes() for name in sorted(arrays.keys() - {"cut_short"}))
    return hashlib.sha256(content).hexdigest()[:16]


class MappedGraph(Graph):
    """Nodes that differ only in the scores so far share their keys, as they do in a live game."""

    def __init__(self, arrays: dict[str, np.ndarray], seats: int, actions: int) -> None:
        super().__init__(seats=seats, words=1, actions=actions, longest=0, observation_shape=(0,))
        self._arrays = arrays = _checked_map(arrays, seats, actions)
        movers = arrays["movers"]
        keys = arrays["keys"][:, None] ^ np.where(
            movers[:, None] == np.arange(seats), 0, _waiting_marks(seats)
        )
        stored = {
            name: arrays[name]
            for name in ("first_edge", "edge_actions", "children", "scores", "cut_short")
        }
        nodes = Nodes(
            movers, keys=keys, canonical_keys=keys, symmetries=np.zeros_like(keys), **stored
        )
        self._line_of = self.arrange(nodes)
        self.longest = longest_game(self)

    @property
    def signature(self) -> None:
        return None

    def export(self) -> dict[str, np.ndarray]:
        return self._arrays

    @cached_property
    def _lines(self) -> list[bytes]:
        return self._arrays["observations"].tobytes().split(b"\n")

    def observation(self, position: Position, seat: int) -> Any:
        if seat != position.mover:
            raise ValueError("a map holds only the observations of the player to move")
        return decode(self._lines[self._line_of[position.state[0]]])


def _checked_map(arrays: dict[str, np.ndarray], seats: int, actions: int) -> dict[str, np.ndarray]:
    movers = checked(arrays, "movers", np.int64, (None,))
    nodes = len(movers)
    children = checked(arrays, "children", np.int32, (None,), 1, nodes - 1)
    unmarked = {"cut_short": np.zeros(nodes, np.int8)}  # a map without it has no such ending
    sound = {
        "movers": movers,
        "children": children,
        "keys": checked(arrays, "keys", np.int64, (nodes,)),
        "cut_short": checked(unmarked | arrays, "cut_short", np.int8, (nodes,), 0, 1),
        "scores": checked(arrays, "scores", np.float64, (nodes, seats)),
        "first_edge": checked(arrays, "first_edge", np.int64, (nodes + 1,), 0, len(children)),
        "edge_actions": checked(arrays, "edge_actions", np.int32, children.shape, 0, actions - 1),
        "observations": checked(arrays, "observations", np.uint8, (None,)),
    }
    degrees = np.diff(sound["first_edge"])
    deciding = (movers >= 0) & (movers < seats) & (degrees > 0)
    require(
        deciding[:1].any()
        and degrees.sum() == len(children)
        and (deciding | ((movers == OVER) & (degrees == 0))).all(),
        "the movers and the moves of its map disagree",
    )
    ranks = np.repeat(np.arange(nodes), degrees) * actions + sound["edge_actions"]
    require((np.diff(ranks) > 0).all(), "its map has a move twice, or out of order")
    _, first, alike = np.unique(sound["keys"][deciding], return_index=True, return_inverse=True)
    require(
        (degrees[deciding][first][alike] == degrees[deciding]).all(),
        "its map gives one key to unlike positions",
    )
    lines = np.count_nonzero(sound["observations"] == ord("\n")) + 1
    require(lines == nodes, "its map lacks an observation for each position")
    return sound
