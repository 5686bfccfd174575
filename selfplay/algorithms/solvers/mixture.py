"""One strategy that stands for drawing one of several before each game."""

from collections.abc import Iterable

import numpy as np

from selfplay.algorithms.solvers.outcomes import spread_reach
from selfplay.games.graph import Graph
from selfplay_envs.model import CHANCE
from selfplay_envs.native import Floats


def _own_reach(graph: Graph, strategy: Floats) -> Floats:
    """For each node, how often its mover comes to its information state against random play."""
    reach = np.zeros((graph.seats, len(graph.movers)))
    for seat in range(graph.seats):
        spread_reach(graph, seat, strategy, graph.uniform, reach[seat])
    by_node = np.take_along_axis(reach, np.maximum(graph.movers, 0)[None], axis=0)[0]
    return np.repeat(np.add.reduceat(by_node, graph.first_node[:-1]), np.diff(graph.first_node))


def mix(graph: Graph, strategies: Iterable[Floats], weights: Iterable[float]) -> Floats:
    """In each state a strategy counts by its weight times how often its own moves lead there.

    With perfect recall, as in poker, the result is the mixture exactly, against any opponent
    (Kuhn's theorem). Where move orders transpose, a position does not tell which strategy led to
    it, and no strategy by position can be exact against everyone: this one is against random play.
    A state that no strategy reaches gets their plain average.
    """
    degrees = np.diff(graph.first_edge)
    weighted, reached, plain = np.zeros((3, len(graph.uniform)))
    total = 0.0
    for strategy, weight in zip(strategies, weights, strict=True):
        reach = weight * np.repeat(_own_reach(graph, strategy), degrees)
        weighted += reach * strategy
        reached += reach
        plain += weight * strategy
        total += weight
    mixture = np.divide(weighted, reached, out=plain / total, where=reached > 0)
    return np.where(graph.edge_movers == CHANCE, graph.uniform, mixture)
