"""Lists a game whose rules are Python objects, with one visit to each."""

from array import array

import numpy as np

from selfplay.games.graph import Nodes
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


def walk_tree(model: SimulatedModel, limit: int) -> tuple[Nodes, IntGrid] | None:
    """The nodes and their states, or None if there are more than `limit`.

    Depth first, so that few objects live at once.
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
    return nodes, states
