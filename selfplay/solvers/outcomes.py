"""How often each result comes about when two strategies meet."""

from typing import NamedTuple

import numpy as np

from selfplay.games.graph import Graph
from selfplay.games.turn import result_of
from selfplay_envs.native import Floats, kernel
from selfplay_envs.rules import OVER

_RETURN = 3


class Outcome(NamedTuple):
    win: float
    draw: float
    loss: float
    mean_return: float


@kernel
def spread_reach(graph: Graph, seat: int, own: Floats, other: Floats, reach: Floats) -> None:
    """Fill a zeroed `reach` with each node's probability. Chance's edges are read from `other`."""
    reach[0] = 1.0
    for node in range(len(reach)):
        if reach[node] > 0.0:
            strategy = own if graph.movers[node] == seat else other
            for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
                reach[graph.children[edge]] += reach[node] * strategy[edge]


@kernel
def _add_up(graph: Graph, seat: int, reach: Floats, totals: Floats) -> None:
    for node in range(len(reach)):
        if reach[node] > 0.0 and graph.movers[node] == OVER:
            own_return = graph.scores[node, seat]
            totals[result_of(own_return, graph.scores[node, 1 - seat])] += reach[node]
            totals[_RETURN] += reach[node] * own_return


def outcome(graph: Graph, own: Floats, other: Floats, seat: int) -> Outcome:
    """The results of `own`, playing in `seat`, against `other`."""
    reach, totals = np.zeros(len(graph.movers)), np.zeros(len(Outcome._fields))
    spread_reach(graph, seat, own, other, reach)
    _add_up(graph, seat, reach, totals)
    # Dividing out the rounding error makes a certain result exactly 1.
    return Outcome(*(totals / totals[:_RETURN].sum()).tolist())
