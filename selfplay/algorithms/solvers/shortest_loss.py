"""The quickest way to beat a strategy."""

import numpy as np

from selfplay.algorithms.solvers.outcomes import side_returns, with_seats
from selfplay.games.graph import Graph
from selfplay.games.sides import Sides
from selfplay.games.turn import LOSS, result_among
from selfplay_envs.model import OVER
from selfplay_envs.native import FloatGrid, Floats, Ints, kernel

_NEVER = 1 << 40


@kernel
def _measure(
    graph: Graph, strategy: Floats, returns: FloatGrid, side: int, distances: Ints, choices: Ints
) -> None:
    for node in range(len(distances) - 1, -1, -1):
        mover, first = graph.movers[node], graph.first_edge[node]
        result = result_among(returns[node], side)
        distances[node] = 0 if mover == OVER and result == LOSS else _NEVER
        for edge in range(first, graph.first_edge[node + 1]):
            distance = 1 + distances[graph.children[edge]]
            if distance < distances[node] and strategy[edge] > 0.0:
                distances[node], choices[node] = distance, edge - first


def shortest_loss(
    graph: Graph, strategy: Floats, seat: int, sides: Sides | None = None
) -> list[int] | None:
    """The actions, chance's included, of a shortest game that the side of `seat` can lose."""
    distances, choices = np.zeros((2, len(graph.movers)), np.int64)
    sides = sides or Sides.alone(graph.seats)
    side = sides.of_seat[seat]
    possible = with_seats(graph, graph.certain, sides.seats[side], strategy)
    _measure(graph, possible, side_returns(graph, sides), side, distances, choices)
    if distances[0] == _NEVER:
        return None
    node, actions = 0, []
    while graph.movers[node] != OVER:
        edge = graph.first_edge[node] + choices[node]
        actions.append(int(graph.edge_actions[edge]))
        node = graph.children[edge]
    return actions
