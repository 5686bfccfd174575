"""Evaluators that give a tree search what an agent has learned: a leaf's value and its priors."""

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

# An afterstate that is worse by this share of the greatest return has 1/e of the prior.
_TEMPERATURE = 0.25
# No prior is below this share of a uniform one, so that a search can overrule any prior.
_PRIOR_FLOOR = 0.01


class Guide(Evaluator):
    """Lists a leaf's moves, has a subclass `predict` their priors, and normalises those."""

    takes_wins: bool  # a leaf whose mover can win at once counts as won, with no prediction
    greatest_return: float
    prior_floor: float
    # See `Returns.regression`. They are empty until they are needed.
    mean_returns: Floats
    slopes: FloatGrid
    legal: Ints
    after: Ints
    weights: Floats  # [choice]: the priors before they are normalised

    def __init__(self, game: Game, unit: float) -> None:
        model = game.model
        self.game, self.has_priors, self.unit = game, True, unit
        self.greatest_return, self.prior_floor = model.greatest_return, _PRIOR_FLOOR
        self.mean_returns, self.slopes = np.zeros(0), np.zeros((0, 0))
        self.legal, self.weights = np.zeros(model.width, np.int64), np.zeros(model.width)
        self.after = np.zeros(model.words, np.int64)

    @virtual
    def predict(self, tree: Tree, turn: Turn) -> None:
        """Write `tree.returns` and `weights` for the leaf, or leave the turn `waiting`."""
        raise NotImplementedError

    @kernel
    def evaluate(self, tree: Tree, turn: Turn) -> None:
        if not turn.waiting:
            legal = self.legal[: turn.model.legal(tree.states[tree.leaf], self.legal)]
            if self.takes_wins and tree.leaf != ROOT and self._take_win(turn.model, tree, legal):
                return
            tree.list_moves(legal)
        self.predict(tree, turn)
        if turn.waiting:
            return
        for seat in range(len(tree.returns)):
            tree.estimates[tree.leaf, seat] = tree.returns[seat]
        self._write_priors(tree)

    @inline
    def _take_win(self, model: Model, tree: Tree, legal: Ints) -> bool:
        """If a move ends the game with the greatest return, turn the leaf into that ending."""
        state, mover, after = tree.states[tree.leaf], tree.links[tree.leaf, MOVER], self.after
        for choice in range(len(legal)):
            model.advance(state, legal[choice], after)
            if model.mover(after) != OVER:
                continue
            if tree.scoring.score(model, after, mover) > self.greatest_return - TOLERANCE:
                copy_words(after, state, model.words)
                tree.links[tree.leaf, MOVER] = OVER
                tree.take_scores(model, state)
                return True
        return False

    @inline
    def _write_priors(self, tree: Tree) -> None:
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

        Start from the returns that were expected one decision earlier. The mover's has changed by
        some amount since, and each other seat's changes by that amount times its slope: 1 for a
        partner, and -1 for the opponent in a zero-sum game.
        """
        if not len(self.slopes):
            self._fit_regression()
        earlier, mover = tree.links[tree.leaf, PARENT], tree.links[tree.leaf, MOVER]
        if tree.links[earlier, MOVER] == CHANCE:
            earlier = tree.links[earlier, PARENT]
        expected = self.mean_returns if tree.leaf == ROOT else tree.estimates[earlier]
        change = movers_return - expected[mover]
        for seat in range(len(tree.returns)):
            tree.returns[seat] = expected[seat] + self.slopes[mover, seat] * change
        tree.returns[mover] = movers_return


class AfterstateGuide(Guide):
    """A leaf is worth its best afterstate. The priors are a softmax of the afterstates' values."""

    leaves: Leaves

    def __init__(self, game: Game, store: StateStore) -> None:
        super().__init__(game, game.greatest_return)
        self.leaves = Leaves(game, store)

    @kernel
    def predict(self, tree: Tree, turn: Turn) -> None:
        first, end = tree.moves_of(tree.leaf)
        model, seat, after = turn.model, tree.links[tree.leaf, MOVER], self.after
        actions, values, best = tree.actions[first:end], self.weights, -math.inf
        for choice in range(len(actions)):
            model.advance(tree.states[tree.leaf], actions[choice], after)
            if model.mover(after) == OVER:
                values[choice] = tree.scoring.score(model, after, seat)
            else:
                values[choice] = self.leaves.even + self.leaves.estimate(model, after, seat)
            best = max(best, values[choice])
        for choice in range(len(actions)):
            self.weights[choice] = math.exp((values[choice] - best) / (_TEMPERATURE * self.unit))
        self.infer_returns(tree, best)
