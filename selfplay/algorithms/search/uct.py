"""The two halves of UCT (Kocsis and Szepesvári 2006): confidence bounds and random playouts."""

import math

import numpy as np

from selfplay.algorithms.search.tree import (
    CHILD,
    CHOICE,
    COUNT,
    FIRST,
    MEANS,
    MOVER,
    ROOT,
    SIBLING,
    SPREAD,
    TRIED,
    VISITS,
    Tree,
)
from selfplay.algorithms.search.tree_search import Evaluator, Selection
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import Floats, Ints, inline, kernel


class UpperBounds(Selection):
    """Tries every move once, then the greatest `mean + exploration * sqrt(ln N / n)`."""

    exploration: float
    legal: Ints

    def __init__(self, model: Model, exploration: float) -> None:
        self.exploration = exploration * model.greatest_return
        self.legal = np.zeros(model.width, np.int64)

    @inline
    def _most_promising(self, tree: Tree, node: int) -> int:
        links, statistics = tree.links, tree.statistics
        mean = MEANS + links[node, MOVER]
        optimism = self.exploration * math.sqrt(math.log(statistics[node, VISITS]))
        best, child = -math.inf, links[node, CHILD]
        chosen = child
        while child != ROOT:
            bound = statistics[child, mean] + optimism * statistics[child, SPREAD]
            chosen += (child - chosen) & -int(bound > best)  # a branch would be mispredicted
            best = max(best, bound)
            child = links[child, SIBLING]
        return chosen

    @kernel
    def select(self, tree: Tree, node: int, turn: Turn) -> int:
        links = tree.links[node]
        if 0 < links[COUNT] == links[TRIED]:
            return self._most_promising(tree, node)
        # Moves are tried in turn from a random one, so that none is favoured.
        count = turn.model.legal(tree.states[node], self.legal)
        if not links[COUNT]:
            links[COUNT], links[FIRST] = count, turn.random.below(count) + count - 1
        choice = (links[FIRST] - links[TRIED]) % count
        return tree.sprout(turn.model, node, choice, self.legal[choice])

    @kernel
    def conclude(self, tree: Tree, turn: Turn) -> None:
        for choice in range(turn.position.count):
            turn.values[choice] = 0.0
        child = tree.links[ROOT, CHILD]
        while child != ROOT:
            turn.values[tree.links[child, CHOICE]] = tree.statistics[child, VISITS]
            child = tree.links[child, SIBLING]


class Playouts(Evaluator):
    """Finishes the game at random."""

    state: Ints
    legal: Ints
    odds: Floats

    def __init__(self, model: Model) -> None:
        self.state = np.zeros(model.words, np.int64)
        self.legal, self.odds = np.zeros(model.width, np.int64), np.zeros(model.width)

    @kernel
    def evaluate(self, tree: Tree, turn: Turn) -> None:
        model, random, legal = turn.model, turn.random, self.legal
        state, mover = tree.states[tree.leaf], tree.links[tree.leaf, MOVER]
        while mover != OVER:
            count = model.legal(state, legal)
            if mover == CHANCE:
                choice = model.deal(state, legal[:count], self.odds, random.uniform())
            else:
                choice = random.below(count)
            model.advance(state, legal[choice], self.state)
            state = self.state
            mover = model.mover(state)
        tree.take_scores(model, state)


def random_returns(model: Model, games: int = 64) -> np.ndarray:
    """[game, seat], the same at every call."""
    turn = Turn(0, model, model.position(), Random(0, "random returns"))
    tree, playouts = Tree(model, 0, has_priors=False), Playouts(model)
    tree.plant(turn)
    returns = np.zeros((games, model.seats))
    for game in range(games):
        playouts.evaluate(tree, turn)
        returns[game] = tree.returns
    return returns
