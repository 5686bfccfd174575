"""How often each result comes about when one seat's strategy meets the others'."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from selfplay.games.graph import Graph
from selfplay.games.sides import Sides
from selfplay.games.turn import result_among
from selfplay_envs.native import FloatGrid, Floats, Ints, kernel

_RETURN, _LEAD = 3, 4


class Outcome(NamedTuple):
    win: float
    draw: float
    loss: float
    mean_return: float
    lead: float  # over the mean return of all the sides


@lru_cache(maxsize=4)
def side_returns(graph: Graph, sides: Sides) -> FloatGrid:
    """[node, side]: the mean of what each side's seats have been paid."""
    is_by_seat = sides.of_seat == tuple(range(graph.seats))
    return graph.scores if is_by_seat else sides.returns(graph.scores)


def with_seats(graph: Graph, strategy: Floats, seats: Sequence[int], other: Floats) -> Floats:
    """A copy of `strategy` in which these seats play as `other` does."""
    return np.where(np.isin(graph.edge_movers, seats), other, strategy)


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
def _add_up(scores: FloatGrid, side: int, endings: Ints, reach: Floats, totals: Floats) -> None:
    for ending in range(len(endings)):
        node = endings[ending]
        if reach[node] > 0.0:
            returns = scores[node]
            totals[result_among(returns, side)] += reach[node]
            totals[_RETURN] += reach[node] * returns[side]
            for other in range(len(returns)):
                totals[_LEAD] += reach[node] * (returns[side] - returns[other]) / len(returns)


def outcome(
    graph: Graph,
    own: Floats,
    other: Floats,
    seat: int,
    viewer: int | None = None,
    sides: Sides | None = None,
) -> Outcome:
    """The results when `own` plays in `seat`, and `other` in all the rest.

    They are those of the side that holds `seat`, or the seat `viewer`. Without `sides`, every seat
    plays for itself.
    """
    sides = sides or Sides.alone(graph.seats)
    side = sides.of_seat[seat if viewer is None else viewer]
    reach, totals = np.zeros(len(graph.movers)), np.zeros(len(Outcome._fields))
    spread_reach(graph, seat, own, other, reach)
    _add_up(side_returns(graph, sides), side, graph.endings, reach, totals)
    # Dividing out the rounding error makes a certain result exactly 1.
    win, draw, loss, *_ = sums = totals.tolist()
    return Outcome(*[each / (win + draw + loss) for each in sums])


def total_return(graph: Graph, strategy: Floats) -> float:
    """What all the seats together earn when the strategy holds every one."""
    endings = graph.endings
    if graph.constant_sum:
        return float(graph.scores[endings[0]].sum())
    reach = np.zeros(len(graph.movers))
    spread_reach(graph, 0, strategy, strategy, reach)
    return float(reach[endings] @ graph.scores[endings].sum(axis=1))
