"""Evaluators that give a tree search what an agent has learned: a leaf's value and its priors."""

import math

import numpy as np

from selfplay.algorithms.search.leaves import Leaves
from selfplay.algorithms.search.tree import MOVER, PARENT, ROOT, Tree
from selfplay.algorithms.search.tree_search import Evaluator
from selfplay.algorithms.search.uct import random_returns
from selfplay.algorithms.values.store import StateStore
from selfplay.games.game import Game
from selfplay.games.turn import TOLERANCE, Turn
from selfplay_envs.bits import copy_words
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import Floats, Ints, inline, kernel, virtual

# An afterstate that is worse by this share of the greatest return has 1/e of the prior.
_TEMPERATURE = 0.25
_HUMILITY = 0.01


def how_returns_vary(model: Model) -> tuple[Floats, float]:
    """Each seat's mean return, and the slope of another seat's against one's own."""
    opposed = -1.0 / (model.seats - 1)
    if model.zero_sum:
        return np.zeros(model.seats), opposed
    returns = random_returns(model)
    usual = returns.mean(axis=0)
    own, together = np.square(returns - usual).sum(), np.square((returns - usual).sum(axis=1)).sum()
    return usual, opposed * (1.0 - together / own) if own > TOLERANCE else opposed


class Guide(Evaluator):
    """Subclasses write `judge`."""

    takes_wins: bool  # a leaf whose mover can end the game with the greatest return counts as ended
    greatest: float
    humility: float  # no prior is below this share of an even one, so that values can overrule it
    # From random play, once `measure_ties` is called:
    usual: Floats  # [seat]: the mean return
    others_gain: float  # what each other seat gains when one gains 1
    legal: Ints
    after: Ints
    weights: Floats  # [choice]

    def __init__(self, game: Game, unit: float) -> None:
        model = game.model
        self.has_priors, self.unit = True, unit
        self.greatest, self.humility = model.greatest_return, _HUMILITY
        self.model, self.usual = model, np.zeros(0)
        self.legal, self.weights = np.zeros(model.width, np.int64), np.zeros(model.width)
        self.after = np.zeros(model.words, np.int64)

    def measure_ties(self) -> None:
        """Make ready for `share_out`."""
        if not len(self.usual):
            self.usual, self.others_gain = how_returns_vary(self.model)

    @virtual
    def judge(self, tree: Tree, turn: Turn) -> None:
        """Write `tree.returns` and `weights` for the leaf, whose moves are listed; or wait."""
        raise NotImplementedError

    @inline
    def paid(self, model: Model, state: Ints, seat: int) -> float:
        """In an unfinished game."""
        return model.score(state, seat) if model.pays_midgame else 0.0

    @inline
    def share_out(self, tree: Tree, own: float) -> None:
        """Write `tree.returns` when only the mover's is known.

        The others' are those of the last decision above, moved as the game ties them to it.
        """
        above = tree.links[tree.leaf, PARENT]
        if tree.links[above, MOVER] == CHANCE:
            above = tree.links[above, PARENT]
        for seat in range(len(tree.returns)):
            is_first = tree.leaf == ROOT
            tree.returns[seat] = self.usual[seat] if is_first else tree.estimates[above, seat]
        mover = tree.links[tree.leaf, MOVER]
        gain = self.others_gain * (own - tree.returns[mover])
        for seat in range(len(tree.returns)):
            tree.returns[seat] = own if seat == mover else tree.returns[seat] + gain

    @inline
    def _take_win(self, model: Model, tree: Tree, legal: Ints) -> bool:
        state, mover, after = tree.states[tree.leaf], tree.links[tree.leaf, MOVER], self.after
        for choice in range(len(legal)):
            model.advance(state, legal[choice], after)
            if model.mover(after) == OVER and model.score(after, mover) > self.greatest - TOLERANCE:
                copy_words(after, state, model.words)
                tree.links[tree.leaf, MOVER] = OVER
                tree.take_scores(model, state)
                return True
        return False

    @kernel
    def evaluate(self, tree: Tree, turn: Turn) -> None:
        if not turn.waiting:
            legal = self.legal[: turn.model.legal(tree.states[tree.leaf], self.legal)]
            if self.takes_wins and tree.leaf != ROOT and self._take_win(turn.model, tree, legal):
                return
            tree.list_moves(legal)
        self.judge(tree, turn)
        if turn.waiting:
            return
        for seat in range(len(tree.returns)):
            tree.estimates[tree.leaf, seat] = tree.returns[seat]
        first, end = tree.moves_of(tree.leaf)
        priors, total = tree.priors[first:end], 0.0
        for choice in range(len(priors)):
            total += self.weights[choice]
        for choice in range(len(priors)):
            priors[choice] = max(self.humility / len(priors), self.weights[choice] / total)


class AfterstateGuide(Guide):
    """A leaf is worth its best afterstate, and better afterstates have higher priors."""

    leaves: Leaves

    def __init__(self, game: Game, store: StateStore) -> None:
        super().__init__(game, game.greatest_return)
        self.leaves = Leaves(game.model, store)
        self.measure_ties()

    @inline
    def _worth(self, model: Model, seat: int) -> float:
        after, leaves = self.after, self.leaves
        if model.mover(after) == OVER:
            return model.score(after, seat)
        to_come = (leaves.store.worth(model, after, seat) - leaves.origin) * leaves.scale
        most = leaves.most_estimated
        return max(-most, min(most, self.paid(model, after, seat) + to_come))

    @kernel
    def judge(self, tree: Tree, turn: Turn) -> None:
        first, end = tree.moves_of(tree.leaf)
        actions, worths, best = tree.actions[first:end], self.weights, -math.inf
        for choice in range(len(actions)):
            turn.model.advance(tree.states[tree.leaf], actions[choice], self.after)
            worths[choice] = self._worth(turn.model, tree.links[tree.leaf, MOVER])
            best = max(best, worths[choice])
        for choice in range(len(actions)):
            self.weights[choice] = math.exp((worths[choice] - best) / (_TEMPERATURE * self.unit))
        self.share_out(tree, best)
