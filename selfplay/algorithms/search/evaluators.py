"""Evaluators that give a tree search what an agent has learned, in place of random playouts.

A new leaf needs two things: a prior probability for each of its moves, and an expected return for
each seat. `LearnedEvaluator.evaluate` goes through those steps, and a subclass predicts.
"""

import math

import numpy as np

from selfplay.algorithms.search.leaves import Leaves
from selfplay.algorithms.search.returns import returns_of
from selfplay.algorithms.search.tree import MOVER, PARENT, ROOT, Tree
from selfplay.algorithms.search.tree_search import Evaluator
from selfplay.algorithms.values.store import StateStore
from selfplay.games.game import Game
from selfplay.games.turn import TOLERANCE, Turn
from selfplay_envs.bits import copy_words
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import FloatGrid, Floats, Ints, inline, interpreted, kernel, virtual

# Of the softmax over afterstate values, as a share of the greatest return.
_TEMPERATURE = 0.25
# No prior is below this share of a uniform one, so that a search can overrule any prior.
_PRIOR_FLOOR = 0.01


@inline
def _decision_before(tree: Tree, node: int) -> int:
    parent = tree.links[node, PARENT]
    return tree.links[parent, PARENT] if tree.links[parent, MOVER] == CHANCE else parent


class LearnedEvaluator(Evaluator):
    finds_wins: bool  # a leaf whose mover can win at once counts as won, with no prediction
    prior_floor: float
    weights: Floats  # [choice]: the priors before they are normalised
    legal: Ints  # room for the leaf's actions
    after: Ints  # room for the state after one of them
    # From `Returns.regression`. They stay empty until needed, since it may play sample games.
    mean_returns: Floats
    slopes: FloatGrid

    def __init__(self, game: Game, return_scale: float) -> None:
        model = game.model
        self.game, self.has_priors, self.return_scale = game, True, return_scale
        self.prior_floor = _PRIOR_FLOOR
        self.weights = np.zeros(model.width)
        self.legal, self.after = np.zeros(model.width, np.int64), np.zeros(model.words, np.int64)
        self.mean_returns, self.slopes = np.zeros(0), np.zeros((0, 0))

    @virtual
    def request(self, tree: Tree, turn: Turn) -> None:
        """An evaluator that predicts in batches queues the leaf here, so that the turn waits."""

    @virtual
    def predict(self, tree: Tree, turn: Turn) -> None:
        """Write `tree.returns` and `weights` for the leaf."""
        raise NotImplementedError

    @kernel
    def evaluate(self, tree: Tree, turn: Turn) -> None:
        if not turn.waiting:
            legal = self.legal[: turn.model.legal(tree.states[tree.leaf], self.legal)]
            if self.finds_wins and tree.leaf != ROOT and self._end_if_won(turn.model, tree, legal):
                return
            tree.list_moves(legal)
            self.request(tree, turn)
            if turn.waiting:
                return
        turn.waiting = False
        self.predict(tree, turn)
        for seat in range(len(tree.returns)):
            tree.estimates[tree.leaf, seat] = tree.returns[seat]
        self._normalise_priors(tree)

    @inline
    def _end_if_won(self, model: Model, tree: Tree, legal: Ints) -> bool:
        """If a move ends the game with the greatest return, turn the leaf into that ending."""
        state, mover, after = tree.states[tree.leaf], tree.links[tree.leaf, MOVER], self.after
        for choice in range(len(legal)):
            model.advance(state, legal[choice], after)
            if model.mover(after) != OVER:
                continue
            if tree.scoring.score(model, after, mover) > model.greatest_return - TOLERANCE:
                copy_words(after, state, model.words)
                tree.links[tree.leaf, MOVER] = OVER
                tree.take_scores(model, state)
                return True
        return False

    @inline
    def _normalise_priors(self, tree: Tree) -> None:
        first, end = tree.moves_of(tree.leaf)
        priors, total = tree.priors[first:end], 0.0
        for choice in range(len(priors)):
            total += self.weights[choice]
        for choice in range(len(priors)):
            priors[choice] = max(self.prior_floor / len(priors), self.weights[choice] / total)

    @interpreted
    def _fit_regression(self) -> None:
        self.mean_returns, self.slopes = returns_of(self.game).regression

    @inline
    def infer_returns(self, tree: Tree, movers_return: float) -> None:
        """Write `tree.returns` for every seat, when only the mover's has been predicted.

        Suppose that the mover expects 0.2 more than it did one decision earlier. Then its partner
        expects 0.2 more too, and its opponent in a zero-sum game 0.2 less. In general each seat's
        return changes by the mover's change times a slope, which is fitted on random games.
        """
        if not len(self.slopes):
            self._fit_regression()
        mover, earlier = tree.links[tree.leaf, MOVER], self.mean_returns
        if tree.leaf != ROOT:
            earlier = tree.estimates[_decision_before(tree, tree.leaf)]
        change = movers_return - earlier[mover]
        for seat in range(len(tree.returns)):
            tree.returns[seat] = earlier[seat] + self.slopes[mover, seat] * change
        tree.returns[mover] = movers_return


class AfterstateEvaluator(LearnedEvaluator):
    """A leaf is worth its best afterstate. The priors are a softmax of the afterstates' values."""

    leaves: Leaves

    def __init__(self, game: Game, store: StateStore) -> None:
        super().__init__(game, game.greatest_return)
        self.leaves = Leaves(game, store)

    @inline
    def _action_value(self, model: Model, tree: Tree, action: int) -> float:
        seat, after = tree.links[tree.leaf, MOVER], self.after
        model.advance(tree.states[tree.leaf], action, after)
        if model.mover(after) == OVER:
            return tree.scoring.score(model, after, seat)
        return self.leaves.even + self.leaves.estimate(model, after, seat)

    @kernel
    def predict(self, tree: Tree, turn: Turn) -> None:
        first, end = tree.moves_of(tree.leaf)
        weights, best = self.weights[: end - first], -math.inf
        for choice in range(len(weights)):
            weights[choice] = self._action_value(turn.model, tree, tree.actions[first + choice])
            best = max(best, weights[choice])
        temperature = _TEMPERATURE * self.return_scale
        for choice in range(len(weights)):
            weights[choice] = math.exp((weights[choice] - best) / temperature)
        self.infer_returns(tree, best)
