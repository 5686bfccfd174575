"""Lists every state of a model. Every graph is built from such a list, a map included."""

import numpy as np

from selfplay.games.graph import Nodes
from selfplay.games.graphs.enumerated import EnumeratedGraph
from selfplay.games.graphs.size import Size, estimate_graph, tree_exceeds
from selfplay.games.index import ABSENT, Index, enlarged
from selfplay.options import DEFAULT_STATES
from selfplay_envs.bits import copy_words, digest, scramble
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import (
    Bytes,
    FloatGrid,
    Floats,
    IntGrid,
    Ints,
    Native,
    SmallInts,
    interpreted,
    kernel,
)
from selfplay_envs.simulated.model import SimulatedModel

_SLOW_STATES = 20_000  # the default for rules that run as plain Python
_MOST_WORDS = 2**27  # by default, all the states together take at most a gigabyte
_MOVES_A_STATE = 10
_BY_NODE = ("states", "movers", "cut_short", "scores", "keys", "canonical_keys", "symmetries")
_BY_EDGE = ("edge_actions", "children", "odds")


def size_limit(states: int, usual: int = DEFAULT_STATES) -> Size:
    """The limit on moves grows with a limit on states that is raised, and never shrinks."""
    return Size(states, _MOVES_A_STATE * max(states, usual))


def size_limit_for(model: Model, states: int | None) -> Size:
    """The largest graph that is built for a model, with the user's limit on states or none."""
    is_interpreted = model.is_slow and not isinstance(model, SimulatedModel)
    usual = _SLOW_STATES if is_interpreted else DEFAULT_STATES
    return size_limit(states or min(usual, _MOST_WORDS // model.words), usual)


class _Explorer(Native):
    """A depth-first search that fills the arrays of `Nodes`.

    Depth first suits a model made of Python objects, since each state is then one move from the
    last. Coming back to such a state is slow, so it is described at once. The states of any other
    model are described only when its graph has proved small enough.
    """

    model: Model
    found: Index  # from a state's identity to its node
    describes_at_once: bool
    legal: Ints
    # [node]
    states: IntGrid  # with no columns, unless the states are kept
    first_edge: Ints
    movers: Ints
    cut_short: Bytes
    scores: FloatGrid
    keys: IntGrid
    canonical_keys: IntGrid
    symmetries: IntGrid
    # [edge]
    edge_actions: SmallInts
    children: SmallInts
    odds: Floats
    # [depth], along the line of play that is being explored
    line_states: IntGrid
    line_edges: IntGrid  # the next edge to follow, and the end of the state's edges

    def __init__(self, model: Model, keeps_states: bool) -> None:
        self.model, self.found = model, Index()
        self.describes_at_once = isinstance(model, SimulatedModel)
        self.legal = np.zeros(model.width, np.int64)
        self.states = np.zeros((0, model.words if keeps_states else 0), np.int64)
        self.first_edge, self.movers = np.zeros(1, np.int64), np.zeros(0, np.int64)
        self.cut_short, self.scores = np.zeros(0, np.int8), np.zeros((0, model.seats))
        self.keys = self.canonical_keys = self.symmetries = np.zeros((0, model.seats), np.int64)
        self.edge_actions = self.children = np.zeros(0, np.int32)
        self.odds = np.zeros(0)
        self.line_states = np.zeros((1, model.words), np.int64)
        self.line_edges = np.zeros((1, 2), np.int64)

    @interpreted
    def _make_room(self, nodes: int, edges: int, depth: int) -> None:
        by_depth = ("line_states", "line_edges")
        for names, rows in (
            ((*_BY_NODE, "first_edge"), nodes),
            (_BY_EDGE, edges),
            (by_depth, depth),
        ):
            for name in names:
                if len(array := getattr(self, name)) <= rows:
                    setattr(self, name, enlarged(array, 2 * rows + 16))

    @kernel
    def _add(self, identity: int, depth: int) -> int:
        """Make a node of the state at this depth of the line, with an edge for each move."""
        node, mover = self.found.add(identity), self.model.mover(self.line_states[depth])
        count = 0 if mover == OVER else self.model.legal(self.line_states[depth], self.legal)
        first = self.first_edge[node]
        is_full = node + 1 >= len(self.movers) or first + count >= len(self.children)
        if is_full or depth + 1 >= len(self.line_edges):
            self._make_room(node + 1, first + count, depth + 1)
        state = self.line_states[depth]
        self.movers[node], self.first_edge[node + 1] = mover, first + count
        self.line_edges[depth, 0], self.line_edges[depth, 1] = first, first + count
        for choice in range(count):
            self.edge_actions[first + choice] = self.legal[choice]
        if mover == CHANCE:
            self.model.odds(state, self.legal[:count], self.odds[first:])
        copy_words(state, self.states[node], len(self.states[node]))
        if self.describes_at_once:
            self._describe(node, state)
        return node

    @kernel
    def _describe(self, node: int, state: Ints) -> None:
        model = self.model
        self.cut_short[node] = self.movers[node] == OVER and model.is_cut_short(state)
        for seat in range(model.seats):
            self.scores[node, seat] = model.score(state, seat)
            self.keys[node, seat] = model.key(state, seat)
            least, symmetry = model.canonical(state, seat)
            self.canonical_keys[node, seat], self.symmetries[node, seat] = least, symmetry

    @kernel
    def explore(self, most_states: int, most_moves: int) -> bool:
        """Whether it found every state within the limits."""
        model, depth = self.model, 0
        model.start(self.line_states[0])
        self._add(model.identity(self.line_states[0]), 0)
        while depth >= 0:
            edge = self.line_edges[depth, 0]
            if edge == self.line_edges[depth, 1]:
                depth -= 1
                continue
            self.line_edges[depth, 0] += 1
            after = self.line_states[depth + 1]
            model.advance(self.line_states[depth], self.edge_actions[edge], after)
            # A line that goes round a cycle's states is longer than any game need be.
            for word in range(model.words - model.counters, model.words):
                after[word] = 0
            identity = model.identity(after)
            child = self.found.find(identity)
            if child == ABSENT:
                depth += 1
                child = self._add(identity, depth)
                if child >= most_states or self.first_edge[child + 1] > most_moves:
                    return False
            self.children[edge] = child
        for node in range(0 if self.describes_at_once else self.found.count):
            self._describe(node, self.states[node])
        return True


def list_nodes(model: Model, limit: Size, keeps_states: bool) -> tuple[Nodes, IntGrid] | None:
    """The nodes and their states, or None if there are too many states or moves."""
    explorer = _Explorer(model, keeps_states)
    if not explorer.explore(limit.states, limit.moves):
        return None
    first_edge = explorer.first_edge[: explorer.found.count + 1]
    arrays = {name: getattr(explorer, name)[: explorer.found.count] for name in _BY_NODE}
    arrays |= {name: getattr(explorer, name)[: first_edge[-1]] for name in _BY_EDGE}
    states, odds = arrays.pop("states"), arrays.pop("odds")
    return Nodes(first_edge=first_edge, odds=odds if model.has_odds else None, **arrays), states


def enumerate_game(model: Model, most_states: int | None) -> EnumeratedGraph | None:
    """The game's graph, or None if it is too large. It may raise `NoGraph`."""
    limit, is_tree = size_limit_for(model, most_states), isinstance(model, SimulatedModel)
    if (
        tree_exceeds(model, limit.states)
        if is_tree
        else estimate_graph(model, limit).exceeds(limit)
    ):
        return None
    listed = list_nodes(model, limit, keeps_states=True)
    if listed and is_tree and model.perfect_information:
        listed = _merge_transpositions(*listed)
    return EnumeratedGraph(model, *listed) if listed else None


@kernel
def _name_subtrees(
    facts: IntGrid, first_edge: Ints, labels: Ints, children: SmallInts, names: Ints
) -> None:
    for node in range(len(names) - 1, -1, -1):
        name = digest(facts[node], 0)
        for edge in range(first_edge[node], first_edge[node + 1]):
            name = scramble(scramble(name ^ labels[edge]) ^ names[children[edge]])
        names[node] = name


def _merge_transpositions(tree: Nodes, states: IntGrid) -> tuple[Nodes, IntGrid]:
    """Keep the first of each set of nodes that look, pay and go on alike."""
    degrees, odds = np.diff(tree.first_edge), tree.odds
    names = np.zeros(len(degrees), np.int64)
    assert tree.cut_short is not None
    facts = np.column_stack([tree.movers, tree.cut_short, tree.keys, tree.scores.view(np.int64)])
    labels = tree.edge_actions + (0 if odds is None else odds.view(np.int64))
    _name_subtrees(facts, tree.first_edge, np.asarray(labels, np.int64), tree.children, names)
    _, firsts, alike = np.unique(names, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    edges = np.repeat(firsts[alike] == np.arange(len(names)), degrees)
    return Nodes(
        first_edge=np.concatenate([[0], np.cumsum(degrees[kept])]),
        edge_actions=tree.edge_actions[edges],
        children=np.searchsorted(kept, firsts[alike[tree.children[edges]]]).astype(np.int32),
        odds=None if odds is None else odds[edges],
        **{name: getattr(tree, name)[kept] for name in _BY_NODE if name != "states"},
    ), states[kept]
