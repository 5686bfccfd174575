"""The exact best response to a strategy, from only what the responder's seat may know."""

from collections.abc import Sequence

import numpy as np

from selfplay.algorithms.solvers.outcomes import side_returns, spread_reach, with_seats
from selfplay.games.graph import Graph
from selfplay.games.sides import Sides
from selfplay_envs.model import OVER
from selfplay_envs.native import Floats, inline, kernel

_TIE = 1e-12


@inline
def share_among_best(move_values: Floats, count: int, shares: Floats) -> None:
    """Split a probability of 1 evenly among the greatest of the first `count` values."""
    best = move_values[0]
    for choice in range(1, count):
        best = max(best, move_values[choice])
    ties = 0
    for choice in range(count):
        ties += move_values[choice] >= best - _TIE
    share = 1.0 / ties
    for choice in range(count):
        shares[choice] = share * (move_values[choice] >= best - _TIE)


@inline
def expected_value(graph: Graph, node: int, strategy: Floats, values: Floats) -> float:
    total = 0.0
    for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
        total += strategy[edge] * values[graph.children[edge]]
    return total


@inline
def _weigh_moves(
    graph: Graph, group: int, reach: Floats, total: float, values: Floats, move_values: Floats
) -> int:
    """Average each move's value over a group's nodes, by how likely the seat is to be in each."""
    first, last = graph.first_node[group], graph.first_node[group + 1]
    count = graph.first_edge[first + 1] - graph.first_edge[first]
    for node in range(first, last):
        belief = reach[node] / total if total > 0.0 else 1.0 / (last - first)
        for choice in range(count):
            value = belief * values[graph.children[graph.first_edge[node] + choice]]
            move_values[choice] = value if node == first else move_values[choice] + value
    return count


@kernel
def _back_up(
    graph: Graph,
    seats: int,
    pruned: bool,
    reach: Floats,
    strategy: Floats,
    response: Floats,
    values: Floats,
    move_values: Floats,
) -> None:
    """`seats` has a bit for each responder. `values` starts with their return at each ending."""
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
        responds = mover >= 0 and seats >> mover & 1 == 1
        count = _weigh_moves(graph, group, reach, total, values, move_values) if responds else 0
        for node in range(first, graph.first_node[group + 1]):
            if responds:
                share_among_best(move_values, count, response[graph.first_edge[node] :])
                values[node] = expected_value(graph, node, response, values)
            elif mover != OVER:
                values[node] = expected_value(graph, node, strategy, values)
        last = first


def respond(
    graph: Graph,
    strategy: Floats,
    seats: Sequence[int],
    response: Floats,
    pruned: bool,
    sides: Sides | None = None,
) -> float:
    """Write the best play of `seats` to their edges of `response`, and give their side's return.

    Equally good moves share the probability. Several seats can respond together only where nothing
    is hidden. If `pruned`, they answer only in the states that the others' strategy can lead to.
    """
    sides = sides or Sides.alone(graph.seats)
    reach = np.zeros(len(graph.movers))
    if pruned or not graph.perfect_information:
        others = with_seats(graph, strategy, seats, graph.certain) if len(seats) > 1 else strategy
        spread_reach(graph, seats[0], graph.certain, others, reach)
    values = side_returns(graph, sides)[:, sides.of_seat[seats[0]]].copy()
    bits = sum(1 << seat for seat in seats)
    _back_up(graph, bits, pruned, reach, strategy, response, values, np.empty(graph.width))
    return float(values[0])


def best_response(
    graph: Graph, strategy: Floats, seat: int, sides: Sides | None = None
) -> tuple[Floats, float]:
    """`strategy` with the best play put in the side that holds `seat`, and that side's return.

    Finding the best joint play of partners who cannot see each other's cards is NP-hard. Such
    partners respond in turn, until none of them can do better alone. In a cooperative game only
    `seat` responds.
    """
    seats = sides.seats[sides.of_seat[seat]] if sides and not sides.is_cooperative else (seat,)
    response, earned = strategy.copy(), -np.inf
    if len(seats) == 1 or graph.perfect_information:
        return response, respond(graph, strategy, seats, response, False, sides)
    while True:
        before = earned
        for partner in seats:
            earned = respond(graph, response, (partner,), response, False, sides)
        if earned <= before + _TIE:
            return response, earned
