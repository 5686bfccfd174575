"""The two halves of UCT (Kocsis and Szepesvári 2006): confidence bounds and random playouts."""

import math

import numpy as np

from selfplay.algorithms.search.returns import play_out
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
from selfplay.games.turn import Turn
from selfplay_envs.bits import copy_words
from selfplay_envs.model import Model, Position
from selfplay_envs.native import Ints, inline, kernel

# Where cards are hidden, a seat's visits below the root are spread over all the hands that it may
# hold. With full exploration it would reply almost at random, and every bluff would seem to pay.
_HIDDEN_EXPLORATION = 0.1


class UpperBounds(Selection):
    """Tries every move once, then the greatest `mean + exploration * sqrt(ln N / n)`."""

    at_root: float  # `exploration`, on the scale of the game's returns
    below_root: float
    legal: Ints

    def __init__(self, model: Model, exploration: float) -> None:
        self.at_root = self.below_root = exploration * model.greatest_return
        if not model.perfect_information:
            self.below_root *= _HIDDEN_EXPLORATION
        self.legal = np.zeros(model.width, np.int64)

    @inline
    def _most_promising(self, tree: Tree, node: int) -> int:
        links, statistics = tree.links, tree.statistics
        mean = MEANS + links[node, MOVER]
        exploration = self.at_root if node == ROOT else self.below_root
        optimism = exploration * math.sqrt(math.log(statistics[node, VISITS]))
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
        return tree.expand(turn.model, node, choice, self.legal[choice])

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

    scratch: Position

    def __init__(self, model: Model) -> None:
        self.scratch = model.position()

    @kernel
    def evaluate(self, tree: Tree, turn: Turn) -> None:
        copy_words(tree.states[tree.leaf], self.scratch.state, turn.model.words)
        play_out(turn.model, self.scratch, turn.random)
        tree.take_scores(turn.model, self.scratch.state)
