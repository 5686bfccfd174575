"""Builds the graph of a game from its rules."""

import math

import numpy as np

from selfplay.games.enumerated import EnumeratedGraph
from selfplay.games.graph import Nodes
from selfplay.games.index import ABSENT, Index, enlarged
from selfplay.games.random import Random
from selfplay.games.walking import walk_tree
from selfplay_envs.bits import copy_words, digest
from selfplay_envs.model import CHANCE, OVER, Model, Position
from selfplay_envs.native import (
    FloatGrid,
    Floats,
    IntGrid,
    Ints,
    SmallInts,
    inline,
    interpreted,
    kernel,
)
from selfplay_envs.simulated.model import SimulatedModel

_PROBE_MOVES = 32


@inline
def _name(model: Model, state: Ints) -> int:
    return digest(state[: model.words - model.counters], 0)


@kernel
def _probe(model: Model, position: Position, random: Random, names: Ints) -> None:
    """Name the state in which each of some short random games stops."""
    for game in range(len(names)):
        model.start(position.state)
        for _ in range(_PROBE_MOVES):
            if model.mover(position.state) == OVER:
                break
            choice = random.below(model.legal(position.state, position.legal))
            model.advance(position.state, position.legal[choice], position.state)
        names[game] = _name(model, position.state)


def _surely_exceeds(model: Model, limit: int) -> bool:
    """Whether random games meet so seldom that there must be more states than the limit.

    If `once` states turn up once and `twice` twice, at least once**2 / (2 * twice) are to be
    expected, whatever their odds (Chao 1984). `twice` is raised by six standard deviations and 20.
    """
    position, random = model.position(), Random(0, "probe")
    names, batch = np.zeros(0, np.int64), min(math.isqrt(limit) // 2 + 16, 1024)
    for _ in range(32):
        names = enlarged(names, len(names) + batch)
        _probe(model, position, random, names[-batch:])
        counts = np.unique(names, return_counts=True)[1]
        once, twice = int(np.sum(counts == 1)), int(np.sum(counts == 2))
        if once**2 > 2 * limit * (twice + 6 * math.sqrt(twice) + 20):
            return True
        if 2 * once < len(names):
            break
    return False


class _Explorer(Index):
    """Breadth-first search, with a row for each state found."""

    model: Model
    states: IntGrid
    movers: Ints
    last_edge: Ints
    edge_actions: SmallInts
    children: SmallInts

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.states = np.zeros((0, model.words), np.int64)
        self.movers = self.last_edge = np.zeros(0, np.int64)
        self.edge_actions = self.children = np.zeros(0, np.int32)

    def reserve(self, rows: int) -> None:
        super().reserve(rows)
        self.states = enlarged(self.states, rows)
        self.movers = enlarged(self.movers, rows)
        self.last_edge = enlarged(self.last_edge, rows)

    @interpreted
    def _grow_edges(self) -> None:
        edges = max(1024, 2 * len(self.children))
        self.edge_actions = enlarged(self.edge_actions, edges)
        self.children = enlarged(self.children, edges)

    @inline
    def _node(self, state: Ints) -> int:
        name = _name(self.model, state)
        node = self.find(name)
        if node == ABSENT:
            node = self.add(name)
            copy_words(state, self.states[node], len(state))
        return node

    @kernel
    def explore(self, limit: int, after: Ints, legal: Ints) -> bool:
        self.model.start(after)
        node, edge = self._node(after), 0
        while node < self.count <= limit:
            self.movers[node] = mover = self.model.mover(self.states[node])
            for choice in range(0 if mover == OVER else self.model.legal(self.states[node], legal)):
                self.model.advance(self.states[node], legal[choice], after)
                child = self._node(after)
                if edge == len(self.children):
                    self._grow_edges()
                self.edge_actions[edge], self.children[edge] = legal[choice], child
                edge += 1
            self.last_edge[node] = edge
            node += 1
        return self.count <= limit

    @kernel
    def describe(
        self, scores: FloatGrid, keys: IntGrid, canonical_keys: IntGrid, symmetries: IntGrid
    ) -> None:
        for node in range(self.count):
            for seat in range(self.model.seats):
                state = self.states[node]
                scores[node, seat] = self.model.score(state, seat)
                keys[node, seat] = self.model.key(state, seat)
                least, symmetry = self.model.canonical(state, seat)
                canonical_keys[node, seat], symmetries[node, seat] = least, symmetry

    @kernel
    def write_odds(self, outcomes: Ints, odds: Floats) -> None:
        for node in range(self.count):
            if self.movers[node] == CHANCE:
                count = self.model.legal(self.states[node], outcomes)
                first = self.last_edge[node] - count
                self.model.odds(self.states[node], outcomes[:count], odds[first:])


def enumerate_game(model: Model, limit: int) -> EnumeratedGraph | None:
    """The game's graph, or None if it has more than `limit` states. It may raise `NoGraph`."""
    if isinstance(model, SimulatedModel):  # the kernels below would ask Python about each twice
        tree = walk_tree(model, limit)
        return EnumeratedGraph(model, *tree) if tree else None
    if _surely_exceeds(model, limit):
        return None
    found = _Explorer(model)
    if not found.explore(limit, np.zeros(model.words, np.int64), np.zeros(model.width, np.int64)):
        return None
    count = found.count
    edges = found.last_edge[count - 1]
    scores = np.zeros((count, model.seats))
    keys, canonical_keys, symmetries = np.zeros((3, count, model.seats), np.int64)
    found.describe(scores, keys, canonical_keys, symmetries)
    nodes = Nodes(
        movers=found.movers[:count],
        first_edge=np.concatenate([[0], found.last_edge[:count]]),
        edge_actions=found.edge_actions[:edges],
        children=found.children[:edges],
        scores=scores,
        keys=keys,
        canonical_keys=canonical_keys,
        symmetries=symmetries,
    )
    if model.has_odds:
        nodes.odds = np.zeros(edges)
        found.write_odds(np.zeros(model.width, np.int64), nodes.odds)
    return EnumeratedGraph(model, nodes, found.states)
