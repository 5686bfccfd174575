"""Lists a game whose rules are Python objects, with one visit to each."""

from array import array

import numpy as np

from selfplay.games.graph import Nodes
from selfplay_envs.bits import digest, scramble
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import IntGrid, Ints, SmallInts, kernel
from selfplay_envs.simulated.model import SimulatedModel


@kernel
def _write_states(
    model: Model, first_edge: Ints, actions: SmallInts, children: SmallInts, states: IntGrid
) -> None:
    model.start(states[0])
    for node in range(len(states)):
        for edge in range(first_edge[node], first_edge[node + 1]):
            model.advance(states[node], actions[edge], states[children[edge]])


@kernel
def _name_subtrees(
    facts: IntGrid, first_edge: Ints, labels: Ints, children: SmallInts, names: Ints
) -> None:
    for node in range(len(names) - 1, -1, -1):
        name = digest(facts[node], 0)
        for edge in range(first_edge[node], first_edge[node + 1]):
            name = scramble(scramble(name ^ labels[edge]) ^ names[children[edge]])
        names[node] = name


def walk_tree(model: SimulatedModel, limit: int) -> tuple[Nodes, IntGrid] | None:
    """The nodes and their states, or None if there are more than `limit` histories.

    Depth first, so that few objects live at once. That is four times as fast as asking the model.
    """
    if model.is_too_large(limit):
        return None
    movers, keys, first_edge = array("q"), array("q"), array("q", [0])
    actions, children, scores, odds = array("i"), array("i"), array("d"), array("d")
    unpaid = [0.0] * model.seats
    with model.lock:
        waiting = [(model.pool.simulator.begin(None), -1, 0)]  # a parent, its edge, moves made
        while waiting:
            game, edge, made = waiting.pop()
            if edge >= 0:
                game = game.clone()
                game.step(actions[edge])
                children[edge] = len(movers)
            mover = model.mover_in(game, made)
            movers.append(mover)
            keys.extend(game.keys())
            scores.extend(game.scores() if mover == OVER or model.pays_midgame else unpaid)
            if mover != OVER:
                legal = game.legal()
                waiting += [(game, len(actions) + step, made + 1) for step in range(len(legal))]
                actions.extend(legal)
                children.extend([0] * len(legal))
                odds.extend(game.odds() if mover == CHANCE else [0.0] * len(legal))
                if len(actions) >= limit:
                    return None
            first_edge.append(len(actions))
    known = np.array(keys).reshape(-1, model.seats)
    nodes = Nodes(
        movers=np.array(movers),
        first_edge=np.array(first_edge),
        edge_actions=np.array(actions),
        children=np.array(children),
        scores=np.array(scores).reshape(known.shape),
        keys=known,
        canonical_keys=known,
        symmetries=np.zeros_like(known),
        odds=np.array(odds) if model.has_odds else None,
    )
    states = np.zeros((len(movers), model.words), np.int64)
    _write_states(model, nodes.first_edge, nodes.edge_actions, nodes.children, states)
    if not model.perfect_information:
        return nodes, states
    kept, merged = _merged(nodes)
    return merged, states[kept]


def _merged(tree: Nodes) -> tuple[Ints, Nodes]:
    """The first of each set of nodes that look, pay and go on alike, and the graph of those."""
    degrees, odds = np.diff(tree.first_edge), tree.odds
    names = np.zeros(len(degrees), np.int64)
    facts = np.column_stack([tree.movers, tree.keys, tree.scores.view(np.int64)])
    labels = tree.edge_actions + (0 if odds is None else odds.view(np.int64))
    _name_subtrees(facts, tree.first_edge, labels.astype(np.int64), tree.children, names)
    _, firsts, alike = np.unique(names, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    edges = np.repeat(firsts[alike] == np.arange(len(names)), degrees)
    return kept, Nodes(
        movers=tree.movers[kept],
        first_edge=np.concatenate([[0], np.cumsum(degrees[kept])]),
        edge_actions=tree.edge_actions[edges],
        children=np.searchsorted(kept, firsts[alike[tree.children[edges]]]).astype(np.int32),
        scores=tree.scores[kept],
        keys=tree.keys[kept],
        canonical_keys=tree.keys[kept],
        symmetries=tree.symmetries[kept],
        odds=None if odds is None else odds[edges],
    )
