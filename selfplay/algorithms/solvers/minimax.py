"""Backward induction over a game of perfect information."""

from functools import lru_cache

import numpy as np

from selfplay.algorithms.solvers.best_response import expected_value, share_among_best
from selfplay.algorithms.solvers.outcomes import side_returns
from selfplay.games.graph import Graph
from selfplay.games.sides import Sides
from selfplay_envs.model import CHANCE, OVER
from selfplay_envs.native import Floats, Ints, kernel


@kernel
def _induce(graph: Graph, side_of: Ints, strategy: Floats, leads: Floats, values: Floats) -> None:
    for node in range(len(leads) - 1, -1, -1):
        mover, first = graph.movers[node], graph.first_edge[node]
        if mover == OVER:
            continue
        if mover != CHANCE:
            count = graph.first_edge[node + 1] - first
            for choice in range(count):
                values[choice] = (1 - 2 * side_of[mover]) * leads[graph.children[first + choice]]
            share_among_best(values, count, strategy[first:])
        leads[node] = expected_value(graph, node, strategy, leads)


@lru_cache(maxsize=4)
def minimax(graph: Graph, sides: Sides | None = None) -> tuple[Floats, Floats]:
    """Perfect play by two sides, with equal moves equally likely, and each node's value to side 0.

    A value is half of side 0's final lead, which in a zero-sum game is its return.
    """
    sides = sides or Sides.alone(2)
    strategy, returns = graph.uniform.copy(), side_returns(graph, sides)
    leads = (returns[:, 0] - returns[:, 1]) / 2
    _induce(graph, np.array(sides.of_seat), strategy, leads, np.empty(graph.width))
    return strategy, leads
