"""Between a policy and a strategy over a game's graph, in both directions."""

from typing import Self

import numpy as np

from selfplay.arrays import checked, require, require_distributions
from selfplay.games.graph import Graph
from selfplay.games.index import ABSENT, Index
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.players.policy import Policy
from selfplay.values.store import Arrays
from selfplay_envs.native import Floats, Ints, kernel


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


@kernel
def _ask_everywhere(policy: Policy, graph: Graph, turn: Turn, strategy: Floats) -> None:
    for group in range(len(graph.first_node) - 1):
        if graph.movers[graph.first_node[group]] == turn.seat:
            graph.visit(turn.position, graph.first_node[group])
            policy.weigh(turn)
            for node in range(graph.first_node[group], graph.first_node[group + 1]):
                for choice in range(turn.position.count):
                    strategy[graph.first_edge[node] + choice] = turn.weights[choice]


class Tabulator:
    """Asks a policy for its probabilities once in each information state."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._turn = Turn(0, graph, graph.position(), Random(0, "tabulate"))

    def __call__(self, policy: Policy, seats: tuple[int, ...] = (0, 1)) -> Floats:
        """The policy's strategy. Chance, and any other seat, play uniformly."""
        strategy = self.graph.uniform.copy()
        for seat in seats:
            self._turn.seat = seat
            _ask_everywhere(policy, self.graph, self._turn, strategy)
        return strategy
