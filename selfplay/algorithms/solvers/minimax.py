"""Backward induction over a game of perfect information."""

from functools import lru_cache

import numpy as np

from selfplay.algorithms.solvers.best_response import expected_value, share_among_best
from selfplay.games.graph import Graph
from selfplay_envs.model import CHANCE, OVER
from selfplay_envs.native import Floats, kernel


@kernel
def _induce(graph: Graph, strategy: Floats, leads: Floats, worth: Floats) -> None:
    for node in range(len(leads) - 1, -1, -1):
        mover, first = graph.movers[node], graph.first_edge[node]
        if mover == OVER:
            leads[node] = (graph.scores[node, 0] - graph.scores[node, 1]) / 2
            continue
        if mover != CHANCE:
            count = graph.first_edge[node + 1] - first
            for choice in range(count):
                worth[choice] = (1 - 2 * mover) * leads[graph.children[first + choice]]
            share_among_best(worth, count, strategy[first:])
        leads[node] = expected_value(graph, node, strategy, leads)


@lru_cache(maxsize=4)
def minimax(graph: Graph) -> tuple[Floats, Floats]:
    """Perfect play, even among equal moves, and each node's value to seat 0.

    A value is half of seat 0's final lead, which in a zero-sum game is its return.
    """
    strategy, leads = graph.uniform.copy(), np.empty(len(graph.movers))
    _induce(graph, strategy, leads, np.empty(graph.width))
    return strategy, leads
