"""Our poker games beside OpenSpiel's, and strategies carried from one to the other."""

from functools import cache

import numpy as np
import pyspiel
import pytest

from selfplay.algorithms.solvers.best_response import best_response
from selfplay.algorithms.solvers.game_value import game_values
from selfplay.games.built_in import built_in_game
from selfplay.options import Limits

both_games = pytest.mark.parametrize("name", ["kuhn_poker", "leduc_poker"])


@cache
def built_in(name):
    return built_in_game(f"selfplay/{name}-v0", {}, Limits())


def edges(graph, node):
    return slice(graph.first_edge[node], graph.first_edge[node + 1])


def node_after(graph, actions):
    state = np.zeros(1, np.int64)
    for action in actions:
        graph.advance(state, action, state)
    return state[0]


@cache
def histories(name):
    """Each of OpenSpiel's states, with the node that its actions lead to."""
    graph, pairs = built_in(name).graph, [(pyspiel.load_game(name).new_initial_state(), 0)]
    for state, node in pairs:
        children = zip(state.legal_actions(), graph.children[edges(graph, node)], strict=True)
        pairs.extend((state.child(action), child) for action, child in children)
    return pairs


@cache
def information_states(name):
    movers = built_in(name).graph.movers
    return {
        state.information_state_string(): (state, node)
        for state, node in histories(name)
        if movers[node] >= 0
    }


def as_openspiel(name, strategy):
    graph = built_in(name).graph
    return pyspiel.TabularPolicy(
        {
            text: list(zip(state.legal_actions(), strategy[edges(graph, node)], strict=True))
            for text, (state, node) in information_states(name).items()
        }
    )


def random_strategy(graph, seed, pure_share=0.0):
    """The same in all nodes of an information state. Pure play leaves some states unreached."""
    random, strategy, by_key = np.random.default_rng(seed), graph.uniform.copy(), {}
    for node in np.flatnonzero(graph.movers >= 0):
        key, span = graph.keys[node, graph.movers[node]], edges(graph, node)
        if key not in by_key:
            shares = random.dirichlet(np.ones(span.stop - span.start))
            by_key[key] = shares == shares.max() if random.random() < pure_share else shares
        strategy[span] = by_key[key]
    return strategy


def exploitability(graph, strategy):
    returns = [best_response(graph, strategy, seat)[1] for seat in (0, 1)]
    return (sum(returns) - sum(game_values(graph))) / 2
