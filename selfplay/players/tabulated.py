"""Between a policy and a strategy over a game's graph, in both directions."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from selfplay.arrays import Arrays, checked, require, require_distributions
from selfplay.games.graph import Graph
from selfplay.games.index import ABSENT, Index
from selfplay.games.random import Random
from selfplay.games.turn import Desk, Turn
from selfplay.players.policy import Policy
from selfplay_envs.native import Bytes, Floats, Ints, Native, inline, kernel


class StrategyPolicy(Policy):
    """Plays a strategy by the mover's key, so it knows only what its seat may know."""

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


class _Questioner(Native):
    """Has a turn for each lane of the policy, so that one that waits is asked in batches."""

    graph: Graph
    turns: tuple[Turn, ...]
    groups: Ints  # [lane] -> the group that its turn is about
    next_group: int

    def __init__(self, graph: Graph, lanes: int) -> None:
        self.graph, self.desk, random = graph, Desk(), Random(0, "tabulate")
        self.turns = tuple(
            Turn(0, graph, graph.position(), random, self.desk) for _ in range(lanes)
        )
        for lane, turn in enumerate(self.turns):
            turn.lane = lane
        self.groups = np.zeros(lanes, np.int64)

    def ask(self, policy: Policy, seats: Sequence[int], strategy: Floats) -> None:
        for turn in self.turns:
            turn.waiting = False
        self.next_group, wanted = 0, np.zeros(self.graph.seats, np.int8)
        wanted[list(seats)] = 1
        self._sweep(policy, wanted, strategy)
        while self.desk.serve():
            self._sweep(policy, wanted, strategy)

    @inline
    def _take_next(self, lane: int, wanted: Bytes) -> bool:
        graph, turn = self.graph, self.turns[lane]
        while self.next_group < len(graph.first_node) - 1:
            node = graph.first_node[self.next_group]
            self.groups[lane] = self.next_group
            self.next_group += 1
            if graph.movers[node] >= 0 and wanted[graph.movers[node]]:
                turn.seat = graph.movers[node]
                graph.visit(turn.position, node)
                return True
        return False

    @kernel
    def _sweep(self, policy: Policy, wanted: Bytes, strategy: Floats) -> None:
        graph = self.graph
        for lane in range(len(self.turns)):
            turn = self.turns[lane]
            while turn.waiting or self._take_next(lane, wanted):
                policy.weigh(turn)
                if turn.waiting:
                    break
                group = self.groups[lane]
                for node in range(graph.first_node[group], graph.first_node[group + 1]):
                    for choice in range(turn.position.count):
                        strategy[graph.first_edge[node] + choice] = turn.weights[choice]


class Tabulator:
    """Asks a policy for its probabilities once in each information state."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._questioners: dict[int, _Questioner] = {}

    def __call__(self, policy: Policy, seats: Sequence[int] | None = None) -> Floats:
        """The policy's strategy, by default in every seat. Any other seat plays at random."""
        graph, strategy = self.graph, self.graph.uniform.copy()
        lanes = min(policy.lanes, len(graph.first_node))
        if lanes not in self._questioners:
            self._questioners[lanes] = _Questioner(graph, lanes)
        self._questioners[lanes].ask(policy, seats or range(graph.seats), strategy)
        return strategy
