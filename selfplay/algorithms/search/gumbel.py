"""Selection as in "Policy improvement by planning with Gumbel" (Danihelka et al. 2022).

It departs from the paper twice. Values are on the game's own scale, where the paper stretches each
node's from 0 to 1. And a much visited node goes back to every move now and then: otherwise one
misleading estimate or unlucky roll would rule a move out for good, however long the search.
"""

import math

import numpy as np

from selfplay.algorithms.search.tree import (
    CHILD,
    CHOICE,
    COUNT,
    MEANS,
    MOVER,
    ROOT,
    SIBLING,
    VISITS,
    Tree,
)
from selfplay.algorithms.search.tree_search import Selection
from selfplay.games.turn import Turn
from selfplay_envs.model import Model
from selfplay_envs.native import Floats, Ints, inline, kernel

_TINY = 1e-30  # in place of 0, for a divisor or a logarithm
_C_VISIT = 50.0
_FORCED_VISITS = 0.5


@inline
def visits_due(simulation: int, simulations: int, considered: int) -> int:
    """Sequential halving: how many visits the move of this simulation has had before."""
    if considered == 1:
        return simulation
    phases, visits = 1, 0
    while 1 << phases < considered:
        phases += 1
    while True:
        rounds = max(1, simulations // (phases * considered))
        if simulation < rounds * considered:
            return visits + simulation // considered
        simulation -= rounds * considered
        visits += rounds
        considered = max(2, considered // 2)


class Gumbel(Selection):
    """Halves a sample of the root's moves. Below it, visits follow the improved policy."""

    simulations: int
    considered: int  # the most moves to try at the root
    value_scale: float  # the paper's c_scale, for a return of 1
    noise: float  # 1 samples the moves to consider from the priors; 0 takes the likeliest
    forced_visits: float  # k: below the root, each of m moves gets sqrt(k * N / m) of N visits
    # [choice], of the node whose values were last completed:
    children: Ints
    visits: Floats
    sigmas: Floats  # the paper's sigma of the completed value, less the greatest
    policy: Floats  # written by `improve`

    def __init__(
        self, model: Model, simulations: int, considered: int, value_scale: float, noise: float
    ) -> None:
        self.simulations, self.considered = simulations, considered
        self.value_scale, self.noise, self.forced_visits = value_scale, noise, _FORCED_VISITS
        self.children = np.zeros(model.width, np.int64)
        self.visits, self.sigmas, self.policy = np.zeros((3, model.width))

    @inline
    def _complete_values(self, tree: Tree, node: int) -> tuple[float, float]:
        """Write `sigmas` for the node. Returns the visits of all its children, and the most."""
        first, end = tree.moves_of(node)
        priors, mover, sigmas = tree.priors[first:end], tree.links[node, MOVER], self.sigmas
        for choice in range(len(priors)):
            self.children[choice], self.visits[choice] = ROOT, 0.0
        total, most, share, weighted, best = 0.0, 0.0, 0.0, 0.0, -math.inf
        child = tree.links[node, CHILD]
        while child != ROOT:
            choice = tree.links[child, CHOICE]
            visits, mean = tree.statistics[child, VISITS], tree.statistics[child, MEANS + mover]
            self.children[choice], self.visits[choice], sigmas[choice] = child, visits, mean
            total, most, best = total + visits, max(most, visits), max(best, mean)
            share, weighted = share + priors[choice], weighted + priors[choice] * mean
            child = tree.links[child, SIBLING]
        # An untried move is worth a mix of the node's own estimate and what its children found.
        mixed = (tree.estimates[node, mover] + total * weighted / (share or 1.0)) / (1.0 + total)
        scale, best = (_C_VISIT + most) * self.value_scale, max(best, mixed)
        for choice in range(len(priors)):
            sigmas[choice] = scale * ((sigmas[choice] if self.visits[choice] else mixed) - best)
        return total, most

    @kernel
    def improve(self, tree: Tree, node: int) -> float:
        """Write the improved `policy`, and return the visits of all the children."""
        visits, _ = self._complete_values(tree, node)
        first, end = tree.moves_of(node)
        priors, total = tree.priors[first:end], 0.0
        sigma, factor = 0.0, 1.0
        for choice in range(len(priors)):
            if self.sigmas[choice] != sigma:  # all the untried moves have the same
                sigma, factor = self.sigmas[choice], math.exp(self.sigmas[choice])
            self.policy[choice] = priors[choice] * factor
            total += self.policy[choice]
        for choice in range(len(priors)):
            self.policy[choice] /= total
        return visits

    @kernel
    def summarise(self, tree: Tree, returns: Floats) -> None:
        """Write the root's improved `policy`, and each seat's return by its tried moves."""
        self.improve(tree, ROOT)
        for seat in range(len(returns)):
            weighted, share = 0.0, 0.0
            for choice in range(tree.links[ROOT, COUNT]):
                if self.visits[choice]:
                    weight = max(self.policy[choice], _TINY)
                    weighted += weight * tree.statistics[self.children[choice], MEANS + seat]
                    share += weight
            returns[seat] = weighted / share

    @inline
    def _score(self, tree: Tree, choice: int, visits: float) -> float:
        """At the root, where only the moves with so many visits are in the running."""
        score = tree.root_logits[choice] + self.sigmas[choice]
        return score if self.visits[choice] == visits else -math.inf

    @inline
    def _halve(self, tree: Tree) -> int:
        count, (done, _) = tree.links[ROOT, COUNT], self._complete_values(tree, ROOT)
        due = visits_due(int(done), self.simulations, min(self.considered, count))
        best, chosen = -math.inf, 0
        for choice in range(count):
            if self._score(tree, choice, due) > best:
                best, chosen = self._score(tree, choice, due), choice
        return chosen

    @inline
    def _most_neglected(self, tree: Tree, node: int) -> int:
        count, total = tree.links[node, COUNT], self.improve(tree, node)
        share, due = 1.0 / (1.0 + total), math.sqrt(self.forced_visits * total / count)
        best, chosen = -math.inf, 0
        for choice in range(count):
            shortfall = self.policy[choice] - share * self.visits[choice]
            shortfall += 2.0 * (self.visits[choice] + 1.0 <= due)  # more than any other's
            if shortfall > best:
                best, chosen = shortfall, choice
        return chosen

    @kernel
    def begin(self, tree: Tree, turn: Turn) -> None:
        for choice in range(turn.position.count):  # the root's moves are the first
            tree.root_logits[choice] = math.log(tree.priors[choice])
            if self.noise:
                point = max(turn.random.uniform(), _TINY)
                tree.root_logits[choice] -= self.noise * math.log(-math.log(point))

    @kernel
    def select(self, tree: Tree, node: int, turn: Turn) -> int:
        choice = self._halve(tree) if node == ROOT else self._most_neglected(tree, node)
        if self.children[choice] != ROOT:
            return self.children[choice]
        return tree.expand(turn.model, node, choice, tree.actions[tree.moves_of(node)[0] + choice])

    @kernel
    def conclude(self, tree: Tree, turn: Turn) -> None:
        _, most = self._complete_values(tree, ROOT)
        for choice in range(turn.position.count):
            turn.values[choice] = self._score(tree, choice, most)
