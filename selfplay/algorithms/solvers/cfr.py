"""Counterfactual regret minimisation (Zinkevich et al. 2007) and CFR+ (Tammelin 2014)."""

from functools import lru_cache

import numpy as np

from selfplay.algorithms.solvers.best_response import expected_value
from selfplay.algorithms.solvers.outcomes import spread_reach
from selfplay.games.graph import Graph
from selfplay_envs.model import CHANCE, OVER
from selfplay_envs.native import FloatGrid, Floats, Native, inline, kernel


class CFR(Native):
    """The seats update in turn. With `plus`, regrets stop at 0 and iteration t counts t times."""

    graph: Graph
    plus: bool
    iterations: int
    strategy: Floats  # [edge]
    # [edge], kept at the first node of each group:
    regrets: Floats
    totals: Floats  # the sum of past strategies, each by its own reach
    # The factors of reach stay apart, as in OpenSpiel. Regret matching magnifies rounding, so
    # multiplying in another order moves CFR+'s result by some percent in 1,000 iterations.
    seat_reach: FloatGrid  # [seat, node]
    chance_reach: Floats  # [node]
    certain: Floats  # as `Graph.certain`
    values: Floats  # [node], to the seat being updated

    def __init__(self, graph: Graph, plus: bool) -> None:
        self.graph = graph
        self.plus = plus
        self.strategy = graph.uniform.copy()
        self.regrets, self.totals = np.zeros((2, len(self.strategy)))
        self.certain = graph.certain
        self.values, chance, paths = np.zeros((3, len(graph.movers)))
        spread_reach(graph, CHANCE, graph.uniform, self.certain, chance)
        spread_reach(graph, CHANCE, self.certain, self.certain, paths)
        self.chance_reach = chance / paths  # a seat's reach already sums over transpositions
        self.seat_reach = np.zeros((2, len(graph.movers)))
        for seat in (0, 1):
            self._renew_reach(seat)

    def run(self, iterations: int) -> None:
        # Returning to Python after each lets Ctrl-C be heard.
        for _ in range(iterations):
            self._iterate()

    def average(self) -> Floats:
        """The average strategy, which is the one that converges to an equilibrium."""
        average = self.graph.uniform.copy()
        self._write_average(average)
        return average

    @kernel
    def _iterate(self) -> None:
        graph = self.graph
        self.iterations += 1
        for seat in range(2):
            for group in range(len(graph.first_node) - 2, -1, -1):
                self._back_up(group, seat)
                if graph.movers[graph.first_node[group]] == seat:
                    self._accumulate(group, seat)
                    self._play_in_proportion(group, self.regrets, self.strategy)
            self._renew_reach(seat)

    @kernel
    def _renew_reach(self, seat: int) -> None:
        reach = self.seat_reach[seat]
        for node in range(len(reach)):
            reach[node] = 0.0
        spread_reach(self.graph, seat, self.strategy, self.certain, reach)

    @inline
    def _back_up(self, group: int, seat: int) -> None:
        graph = self.graph
        for node in range(graph.first_node[group], graph.first_node[group + 1]):
            if graph.movers[node] == OVER:
                self.values[node] = graph.scores[node, seat]
            else:
                self.values[node] = expected_value(graph, node, self.strategy, self.values)

    @inline
    def _accumulate(self, group: int, seat: int) -> None:
        graph, first = self.graph, self.graph.first_node[group]
        weight = self.iterations if self.plus else 1
        for kept in range(graph.first_edge[first], graph.first_edge[first + 1]):
            regret = self.regrets[kept]
            for node in range(first, graph.first_node[group + 1]):
                child = graph.children[graph.first_edge[node] + kept - graph.first_edge[first]]
                reach = self.seat_reach[1 - seat, node] * self.chance_reach[node]
                regret += reach * (self.values[child] - self.values[node])
            self.regrets[kept] = max(regret, 0.0) if self.plus else regret
            self.totals[kept] += weight * self.seat_reach[seat, first] * self.strategy[kept]

    @inline
    def _play_in_proportion(self, group: int, amounts: Floats, strategy: Floats) -> None:
        """Share a group's moves by their positive amounts, or evenly if there are none."""
        graph, first = self.graph, self.graph.first_node[group]
        start = graph.first_edge[first]
        count, total = graph.first_edge[first + 1] - start, 0.0
        for choice in range(count):
            total += max(amounts[start + choice], 0.0)
        for choice in range(count):
            share = max(amounts[start + choice], 0.0) / total if total > 0.0 else 1.0 / count
            for node in range(first, graph.first_node[group + 1]):
                strategy[graph.first_edge[node] + choice] = share

    @kernel
    def _write_average(self, average: Floats) -> None:
        for group in range(len(self.graph.first_node) - 1):
            self._play_in_proportion(group, self.totals, average)


@lru_cache(maxsize=16)
def average_strategy(graph: Graph, plus: bool, iterations: int) -> Floats:
    """Solved once in a process, however many seeds meet it. Callers must not change it."""
    solver = CFR(graph, plus)
    solver.run(iterations)
    return solver.average()
