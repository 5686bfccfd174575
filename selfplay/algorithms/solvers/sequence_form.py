"""The value of a game of hidden information, by linear program (Koller, Megiddo and von Stengel).

A *sequence* is the run of one seat's own moves so far, and sequence 0 is the empty one. A *plan*
gives each sequence the product of its moves' probabilities. Returns are linear in either plan.
"""

from collections import defaultdict

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from selfplay.errors import GameError
from selfplay.games.graph import Graph
from selfplay_envs.model import CHANCE, OVER

_Pair = tuple[int, int]  # a sequence of each seat
_Entries = dict[tuple[int, int], float]  # of a sparse matrix


class _Sequences:
    """One seat's sequences, and the rows that make a plan: `matrix() @ plan == (1, 0, 0, ...)`."""

    def __init__(self) -> None:
        self.count = 1
        self._entries: _Entries = {(0, 0): 1.0}
        self._rows = 1

    def extend(self, parents: set[int], moves: int) -> range:
        """Number the moves of an information state, whose shares add up to their parent's."""
        if len(parents) > 1:
            raise GameError("a player of this game forgets its own moves, so it has no exact value")
        added = range(self.count, self.count + moves)
        self._entries[self._rows, parents.pop()] = -1.0
        self._entries.update({(self._rows, sequence): 1.0 for sequence in added})
        self.count += moves
        self._rows += 1
        return added

    def matrix(self) -> sparse.coo_array:
        return _matrix(self._entries, (self._rows, self.count))


def _matrix(entries: _Entries, shape: tuple[int, int]) -> sparse.coo_array:
    rows, columns = np.array(list(entries)).T
    return sparse.coo_array((np.array(list(entries.values())), (rows, columns)), shape=shape)


def _walk(graph: Graph, seats: tuple[_Sequences, _Sequences]) -> _Entries:
    """Number the sequences, and return seat 0's lead for each pair that ends a game."""
    # [node][pair] -> the probability that chance plays along
    arrivals: list[dict[_Pair, float]] = [defaultdict(float) for _ in graph.movers]
    arrivals[0][0, 0] = 1.0
    leads: _Entries = defaultdict(float)
    for first, last in zip(graph.first_node[:-1], graph.first_node[1:], strict=True):
        mover, moves = graph.movers[first], graph.first_edge[first + 1] - graph.first_edge[first]
        if mover >= 0:
            parents = {pair[mover] for node in range(first, last) for pair in arrivals[node]}
            added = seats[mover].extend(parents, moves)
        for node in range(first, last):
            edges = slice(graph.first_edge[node], graph.first_edge[node + 1])
            children = graph.children[edges]
            for pair, chance in arrivals[node].items():
                if mover == OVER:
                    leads[pair] += chance * (graph.scores[node, 0] - graph.scores[node, 1]) / 2
                elif mover == CHANCE:
                    for child, odds in zip(children, graph.uniform[edges], strict=True):
                        arrivals[child][pair] += chance * odds
                else:
                    for child, move in zip(children, added, strict=True):
                        arrivals[child][(pair[0], move) if mover else (move, pair[1])] += chance
    return leads


def equilibrium_lead(graph: Graph) -> float:
    """Half of seat 0's final lead at equilibrium, which in a zero-sum game is its return."""
    seats = _Sequences(), _Sequences()
    entries = _walk(graph, seats)
    leads = _matrix(entries, (seats[0].count, seats[1].count))
    own, other = seats[0].matrix(), seats[1].matrix()
    # The unknowns are seat 0's plan, then a bound on its lead at the start and in each of seat 1's
    # information states. No reply may do better than a bound, and the first is maximised.
    plans, bounds = own.shape[1], other.shape[0]
    start = np.eye(1, own.shape[0])[0]
    solution = milp(  # with no integers, a linear program
        c=-np.eye(1, plans + bounds, plans)[0],
        constraints=[
            LinearConstraint(sparse.hstack([-leads.T, other.T]), ub=0),
            LinearConstraint(
                sparse.hstack([own, sparse.coo_array((len(start), bounds))]), start, start
            ),
        ],
        bounds=Bounds(np.repeat([0, -np.inf], [plans, bounds])),
    )
    if solution.fun is None:
        raise GameError(f"the value of this game could not be computed: {solution.message}")
    return -float(solution.fun)
