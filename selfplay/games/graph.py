"""A game held whole in arrays: the rules interface by table look-up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selfplay.errors import GameError
from selfplay.games.index import Index
from selfplay.games.turn import TOLERANCE
from selfplay_envs.model import CHANCE, OVER, Model, Position, paid_key
from selfplay_envs.native import Bytes, FloatGrid, Floats, IntGrid, Ints, SmallInts, inline, kernel


class NoGraph(GameError):
    """A game that is small enough to list, but whose states cannot be put in order."""


@dataclass
class Nodes:
    """A game's states in any order that has the start first."""

    movers: Ints
    first_edge: Ints  # node n has the edges from first_edge[n] up to first_edge[n + 1]
    edge_actions: SmallInts
    children: SmallInts
    scores: FloatGrid  # [node, seat]
    keys: IntGrid  # [node, seat]
    canonical_keys: IntGrid  # [node, seat]
    symmetries: IntGrid  # [node, seat]
    odds: Floats | None = None  # [edge]; without them, chance's outcomes are equally likely
    cut_short: Bytes | None = None  # [node]; without it, no game is


@kernel
def _sort_groups(
    group_of: Ints, first_child: Ints, children: Ints, waiting: Ints, order: Ints
) -> int:
    """Kahn's topological sort. Returns how many groups it placed: all, unless there is a cycle."""
    order[0] = group_of[0]
    placed = 0 if waiting[order[0]] else 1
    done = 0
    while done < placed:
        for edge in range(first_child[order[done]], first_child[order[done] + 1]):
            waiting[children[edge]] -= 1
            if waiting[children[edge]] == 0:
                order[placed] = children[edge]
                placed += 1
        done += 1
    return placed


def _starts(sizes: np.ndarray) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)])


def _information_sets(nodes: Nodes, perfect_information: bool) -> Ints:
    everyone = np.arange(len(nodes.movers))
    if perfect_information:
        return everyone
    deciding = nodes.movers >= 0
    names = np.where(deciding, nodes.keys[everyone, np.maximum(nodes.movers, 0)], everyone)
    return np.unique(np.column_stack([deciding, names]), axis=0, return_inverse=True)[1].ravel()


def _rank_groups(nodes: Nodes, group_of: Ints) -> Ints:
    groups = group_of.max() + 1
    parents = np.repeat(group_of, np.diff(nodes.first_edge))
    children = group_of[nodes.children][np.argsort(parents, kind="stable")]
    first_child = _starts(np.bincount(parents, minlength=groups))
    order = np.zeros(groups, np.int64)
    waiting = np.bincount(children, minlength=groups)
    if _sort_groups(group_of, first_child, children, waiting, order) < groups:
        raise NoGraph("a position, or what a seat knows of one, can repeat")
    return np.argsort(order)


class Graph(Model):
    """A state is a node's number. Parents come before children, and the start is node 0.

    A *group* is a run of nodes that their mover cannot tell apart; under perfect information each
    is one node. A *strategy* is a probability for every edge.
    """

    movers: Ints
    first_edge: Ints
    edge_actions: SmallInts
    children: SmallInts
    scores: FloatGrid
    keys: IntGrid
    canonical_keys: IntGrid
    symmetries: IntGrid
    cut_short: Bytes  # [node]: whether it is an ending at which the game was cut short
    uniform: Floats  # the strategy of random play, which also holds chance's probabilities
    steps: SmallInts  # [4 * edge]: its action, and its child's number, first edge and mover
    first_node: Ints  # group g has the nodes from first_node[g] up to first_node[g + 1]
    groups: SmallInts  # [node]

    def arrange(self, nodes: Nodes) -> Ints:
        """Take in the nodes, and return the place that each had among them."""
        group_of = _information_sets(nodes, self.perfect_information)
        ranks = _rank_groups(nodes, group_of)[group_of]
        order = np.argsort(ranks, kind="stable")
        degrees = np.diff(nodes.first_edge)[order]
        self.first_node = _starts(np.bincount(ranks))
        self.groups = ranks[order].astype(np.int32)
        self.first_edge = _starts(degrees)
        edges = np.repeat(nodes.first_edge[order] - self.first_edge[:-1], degrees)
        edges += np.arange(len(edges))
        self.edge_actions = nodes.edge_actions[edges]
        self.children = np.argsort(order).astype(np.int32)[nodes.children[edges]]
        for name in ("movers", "scores", "keys", "canonical_keys", "symmetries"):
            setattr(self, name, getattr(nodes, name)[order])
        is_cut_short = np.zeros(len(order), np.int8) if nodes.cut_short is None else nodes.cut_short
        self.cut_short = is_cut_short[order]
        children = self.children
        steps: list[np.ndarray] = [
            self.edge_actions,
            children,
            self.first_edge[children],
            self.movers[children],
        ]
        self.steps = np.stack(steps, axis=1, dtype=np.int32).ravel()
        self._require_same_choices(degrees)
        self.uniform = 1.0 / np.repeat(degrees, degrees)
        self.has_odds = nodes.odds is not None
        if nodes.odds is not None:
            np.copyto(self.uniform, nodes.odds[edges], where=self.edge_movers == CHANCE)
        self.pays_midgame = bool(self.scores[self.movers != OVER].any())
        endings = self.scores[self.movers == OVER]
        self.constant_sum = bool(np.ptp(endings.sum(axis=1)) <= TOLERANCE)
        self.zero_sum = self.constant_sum and abs(endings[0].sum()) <= TOLERANCE
        self.paid_alike = bool(np.ptp(endings, axis=1).max() <= TOLERANCE < np.ptp(endings))
        self.numbered_moves = len(edges)
        self.greatest_return = float(np.abs(self.scores).max())
        return order

    def _require_same_choices(self, degrees: Ints) -> None:
        if self.perfect_information:
            return
        firsts = np.repeat(self.first_node[:-1], np.diff(self.first_node))
        if np.array_equal(degrees[firsts], degrees):
            shifts = np.repeat(self.first_edge[firsts] - self.first_edge[:-1], degrees)
            if np.array_equal(
                self.edge_actions[shifts + np.arange(len(shifts))], self.edge_actions
            ):
                return
        raise NoGraph("states that a seat cannot tell apart have different legal actions")

    @cached_property
    def edge_movers(self) -> Bytes:
        return np.repeat(self.movers.astype(np.int8), np.diff(self.first_edge))

    @cached_property
    def certain(self) -> Floats:
        """1 for every edge: in place of a strategy, it leaves a seat's moves out of a chance."""
        return np.ones(len(self.children))

    @cached_property
    def endings(self) -> Ints:
        return np.flatnonzero(self.movers == OVER)

    @property
    def has_value(self) -> bool:
        """Whether each seat can secure one return, from which exploitability is measured."""
        return self.seats == 2 and self.constant_sum

    @cached_property
    def decisions(self) -> tuple[Index, Ints]:
        """An index of the movers' keys, and for each of its rows one node with that key."""
        deciding = np.flatnonzero(self.movers >= 0)
        keys, first = np.unique(self.keys[deciding, self.movers[deciding]], return_index=True)
        return Index(keys), deciding[first]

    @kernel
    def mover(self, state: Ints) -> int:
        return self.movers[state[0]]

    @inline
    def _list_actions(self, node: int, actions: Ints) -> int:
        first = self.first_edge[node]
        count = self.first_edge[node + 1] - first
        for choice in range(count):
            actions[choice] = self.edge_actions[first + choice]
        return count

    @kernel
    def legal(self, state: Ints, actions: Ints) -> int:
        return self._list_actions(state[0], actions)

    @kernel
    def odds(self, state: Ints, outcomes: Ints, odds: Floats) -> None:
        for choice in range(len(outcomes)):
            odds[choice] = self.uniform[self.first_edge[state[0]] + choice]

    @kernel
    def advance(self, state: Ints, action: int, after: Ints) -> None:
        edge = self.first_edge[state[0]]
        while self.edge_actions[edge] != action:
            edge += 1
        after[0] = self.children[edge]

    @kernel
    def score(self, state: Ints, seat: int) -> float:
        return self.scores[state[0], seat]

    @kernel
    def is_cut_short(self, state: Ints) -> bool:
        return self.cut_short[state[0]] != 0

    @kernel
    def key(self, state: Ints, seat: int) -> int:
        return self.keys[state[0], seat]

    @kernel
    def canonical(self, state: Ints, seat: int) -> tuple[int, int]:
        return self.canonical_keys[state[0], seat], self.symmetries[state[0], seat]

    @inline
    def visit(self, position: Position, node: int) -> None:
        self._arrive(position, node, self.first_edge[node], self.movers[node])

    @inline
    def _arrive(self, position: Position, node: int, first: int, mover: int) -> None:
        position.state[0], position.first_move, position.mover = node, first, mover
        position.count = self.first_edge[node + 1] - first
        for choice in range(position.count):
            position.legal[choice] = self.steps[4 * (first + choice)]
        position.key = self.keys[node, mover] if mover >= 0 else 0
        position.is_paid = mover == OVER or self.pays_midgame
        if position.is_paid:
            for seat in range(self.seats):
                position.scores[seat] = self.scores[node, seat]

    @kernel
    def enter(self, position: Position) -> None:
        self.visit(position, position.state[0])

    @kernel
    def play(self, position: Position, choice: int) -> None:
        # Listing the actions has brought the step into the cache, so the next move need not wait.
        step, steps = 4 * (position.first_move + choice), self.steps
        self._arrive(position, steps[step + 1], steps[step + 2], steps[step + 3])

    @kernel
    def afterstate_keys(
        self, position: Position, symmetric: bool, scratch: Ints, keys: Ints
    ) -> None:
        known = self.canonical_keys if symmetric else self.keys
        first, seat = position.first_move, position.mover
        for choice in range(position.count):
            keys[choice] = known[self.children[first + choice], seat]
        if not self.pays_midgame:
            return
        for choice in range(position.count):
            paid = self.scores[self.children[first + choice], seat] - position.score(seat)
            keys[choice] = paid_key(keys[choice], paid)
