"""The exact best response to a strategy, from only what the responder's seat may know."""

import numpy as np

from selfplay.games.graph import Graph
from selfplay.solvers.outcomes import spread_reach
from selfplay_envs.model import OVER
from selfplay_envs.native import Floats, inline, kernel

_TIE = 1e-12


@inline
def share_among_best(worth: Floats, count: int, shares: Floats) -> None:
    """Split a probability of 1 evenly among the greatest of the first `count` values."""
    best = worth[0]
    for choice in range(1, count):
        best = max(best, worth[choice])
    ties = 0
    for choice in range(count):
        ties += worth[choice] >= best - _TIE
    share = 1.0 / ties
    for choice in range(count):
        shares[choice] = share * (worth[choice] >= best - _TIE)


@inline
def expected_value(graph: Graph, node: int, strategy: Floats, values: Floats) -> float:
    total = 0.0
    for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
        total += strategy[edge] * values[graph.children[edge]]
    return total


@inline
def _weigh_moves(
    graph: Graph, group: int, reach: Floats, total: float, values: Floats, worth: Floats
) -> int:
    """Average each move's value over a group's nodes, by how likely the seat is to be in each."""
    first, last = graph.first_node[group], graph.first_node[group + 1]
    count = graph.first_edge[first + 1] - graph.first_edge[first]
    for node in range(first, last):
        belief = reach[node] / total if total > 0.0 else 1.0 / (last - first)
        for choice in range(count):
            value = belief * values[graph.children[graph.first_edge[node] + choice]]
            worth[choice] = value if node == first else worth[choice] + value
    return count


@kernel
def _respond(
    graph: Graph,
    seat: int,
    pruned: bool,
    reach: Floats,
    strategy: Floats,
    values: Floats,
    worth: Floats,
) -> None:
    for group in range(len(graph.first_node) - 2, -1, -1):
        total = 0.0
        for node in range(graph.first_node[group], graph.first_node[group + 1]):
            total += reach[node]
        if pruned and total == 0.0:
            continue
        mover = graph.movers[graph.first_node[group]]
        count = _weigh_moves(graph, group, reach, total, values, worth) if mover == seat else 0
        for node in range(graph.first_node[group], graph.first_node[group + 1]):
            if mover == seat:
                share_among_best(worth, count, strategy[graph.first_edge[node] :])
            if mover == OVER:
                values[node] = graph.scores[node, seat]
            else:
                values[node] = expected_value(graph, node, strategy, values)


def best_response(
    graph: Graph, strategy: Floats, seat: int, pruned: bool = False
) -> tuple[Floats, float]:
    """`strategy` with the best play put in `seat`, ties split evenly, and that seat's return.

    If `pruned`, it answers only in the states that the others' strategy lets it reach.
    """
    reach, values = np.zeros((2, len(graph.movers)))
    if pruned or not graph.perfect_information:
        spread_reach(graph, seat, graph.certain, strategy, reach)
    response = strategy.copy()
    _respond(graph, seat, pruned, reach, response, values, np.empty(graph.width))
    return response, float(values[0])
