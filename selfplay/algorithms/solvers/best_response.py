"""The exact best response to a strategy, from only what the responder's seat may know."""

import numpy as np

from selfplay.algorithms.solvers.outcomes import spread_reach
from selfplay.games.graph import Graph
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
def _back_up(
    graph: Graph,
    seat: int,
    pruned: bool,
    reach: Floats,
    strategy: Floats,
    response: Floats,
    values: Floats,
    worth: Floats,
) -> None:
    last = len(reach)
    while last:
        if pruned and reach[last - 1] == 0.0:
            last -= 1
            continue
        group = graph.groups[last - 1]
        first, total = graph.first_node[group], 0.0
        for node in range(first, graph.first_node[group + 1]):
            total += reach[node]
        mover = graph.movers[first]
        count = _weigh_moves(graph, group, reach, total, values, worth) if mover == seat else 0
        for node in range(first, graph.first_node[group + 1]):
            if mover == seat:
                share_among_best(worth, count, response[graph.first_edge[node] :])
                values[node] = expected_value(graph, node, response, values)
            elif mover == OVER:
                values[node] = graph.scores[node, seat]
            else:
                values[node] = expected_value(graph, node, strategy, values)
        last = first


def respond(graph: Graph, strategy: Floats, seat: int, response: Floats, pruned: bool) -> float:
    """Write the seat's best play to its edges of `response`, ties split, and give its return.

    If `pruned`, it answers only in the states that the others' strategy lets it reach.
    """
    reach, values = np.zeros((2, len(graph.movers)))
    if pruned or not graph.perfect_information:
        spread_reach(graph, seat, graph.certain, strategy, reach)
    _back_up(graph, seat, pruned, reach, strategy, response, values, np.empty(graph.width))
    return float(values[0])


def best_response(graph: Graph, strategy: Floats, seat: int) -> tuple[Floats, float]:
    """`strategy` with the best play put in `seat`, and that seat's return."""
    response = strategy.copy()
    return response, respond(graph, strategy, seat, response, pruned=False)
