"""Between a policy and a strategy over a game's graph, in both directions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np

from selfplay.arrays import Arrays, checked, require, require_distributions
from selfplay.games.graph import Graph
from selfplay.games.index import ABSENT, Index
from selfplay.games.random import Random
from selfplay.games.turn import InferenceQueue, Turn
from selfplay.players.policy import Policy
from selfplay_envs.native import Floats, Ints, Native, inline, kernel


class StrategyPolicy(Policy):
    """Plays a strategy by the mover's key, so it knows only what its seat may know."""

    looks_ahead = False

    index: Index
    first_edge: Ints  # [row of the index]
    strategy: Floats

    def __init__(self, graph: Graph, strategy: Floats) -> None:
        self.index, nodes = graph.decisions
        self.first_edge = graph.first_edge[nodes]
        self.strategy = strategy

    def export(self) -> Arrays:
        return {"keys": self.index.keys, "first_edge": self.first_edge, "strategy": self.strategy}

    @classmethod
    def restored(cls, arrays: Arrays, graph: Graph) -> Self:
        """The policy in exported arrays, whose edges may lie in another order than the graph's."""
        policy = cls(graph, checked(arrays, "strategy", np.float64, graph.uniform.shape, 0))
        keys = checked(arrays, "keys", np.int64, (None,))
        require(np.array_equal(keys, policy.index.keys), "its keys are not those of its game")
        policy.first_edge = checked(arrays, "first_edge", np.int64, keys.shape)
        require(len(np.unique(policy.first_edge)) == len(keys), "two keys share their edges")
        moves = np.diff(graph.first_edge)[graph.decisions[1]]
        require_distributions(policy.strategy, policy.first_edge, moves)
        return policy

    @kernel
    def weigh(self, turn: Turn) -> None:
        row = self.index.find(turn.position.key)
        count = turn.position.count
        for choice in range(count):
            turn.weights[choice] = (
                1.0 / count if row == ABSENT else self.strategy[self.first_edge[row] + choice]
            )


class _Tabulator(Native):
    """Has a turn for each lane of the policy, so that one that waits is asked in batches."""

    graph: Graph
    turns: tuple[Turn, ...]
    groups: Ints  # [lane] -> the group that its turn is about
    next_node: int
    pruned: bool
    seats: Ints  # [node]: a bit for each seat that is wanted, and whose own moves may lead there

    def __init__(self, graph: Graph, lanes: int) -> None:
        self.graph, self.queue, random = graph, InferenceQueue(), Random(0, "tabulate")
        self.turns = tuple(
            Turn(0, graph, graph.position(), random, self.queue) for _ in range(lanes)
        )
        for lane, turn in enumerate(self.turns):
            turn.lane = lane
        self.groups = np.zeros(lanes, np.int64)
        self.seats = np.zeros(len(graph.movers), np.int64)

    def ask(self, policy: Policy, seats: Sequence[int], pruned: bool) -> Floats:
        # An answer that waits comes too late to rule out the states after it.
        self.next_node, self.pruned = 0, pruned and len(self.turns) == 1
        wanted = sum(1 << seat for seat in set(seats))
        self.seats[:] = 0 if self.pruned else wanted
        self.seats[0] = wanted
        strategy = self.graph.uniform.copy()
        self._sweep(policy, strategy)
        while self.queue.serve():
            self._sweep(policy, strategy)
        return strategy

    @inline
    def _pass_on(self, group: int, strategy: Floats) -> None:
        graph = self.graph
        for node in range(graph.first_node[group], graph.first_node[group + 1]):
            seats, mover = self.seats[node], graph.movers[node]
            others = seats & ~(1 << mover) if mover >= 0 else seats
            for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
                self.seats[graph.children[edge]] |= seats if strategy[edge] > 0.0 else others

    @inline
    def _take_next(self, lane: int, strategy: Floats) -> bool:
        graph, turn = self.graph, self.turns[lane]
        node = self.next_node
        while node < len(self.seats):
            if not self.seats[node]:
                node += 1
                continue
            group, seats = graph.groups[node], 0
            first, node = graph.first_node[group], graph.first_node[group + 1]
            for alike in range(first, node):
                seats |= self.seats[alike]
            if graph.movers[first] >= 0 and seats >> graph.movers[first] & 1:
                self.groups[lane], self.next_node = group, node
                turn.seat = graph.movers[first]
                graph.visit(turn.position, first)
                return True
            if self.pruned:
                self._pass_on(group, strategy)
        self.next_node = node
        return False

    @kernel
    def _sweep(self, policy: Policy, strategy: Floats) -> None:
        graph = self.graph
        for lane in range(len(self.turns)):
            turn = self.turns[lane]
            while turn.waiting or self._take_next(lane, strategy):
                policy.weigh(turn)
                if turn.waiting:
                    break
                group = self.groups[lane]
                for node in range(graph.first_node[group], graph.first_node[group + 1]):
                    for choice in range(turn.position.count):
                        strategy[graph.first_edge[node] + choice] = turn.weights[choice]
                if self.pruned:
                    self._pass_on(group, strategy)


@lru_cache(maxsize=4)
def _idle_tabulators(graph: Graph, lanes: int) -> list[_Tabulator]:
    """Making one takes as long as tabulating a small game."""
    return []


def tabulate(
    graph: Graph, policy: Policy, seats: Sequence[int] | None = None, pruned: bool = False
) -> Floats:
    """The policy's strategy, by default in every seat. Any other seat plays at random.

    If `pruned`, so may a seat in the states that its own moves never lead to.
    """
    lanes = min(policy.lanes, len(graph.first_node))
    idle = _idle_tabulators(graph, lanes)
    try:
        tabulator = idle.pop()
    except IndexError:
        tabulator = _Tabulator(graph, lanes)
    strategy = tabulator.ask(policy, seats or range(graph.seats), pruned)
    idle.append(tabulator)
    return strategy
