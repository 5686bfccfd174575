"""The tree that a Monte Carlo search grows from one position."""

import math

import numpy as np

from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.scoring import Scoring
from selfplay_envs.bits import copy_words, scramble, shift_right
from selfplay_envs.model import CHANCE, Model, Position
from selfplay_envs.native import (
    FloatGrid,
    Floats,
    IntGrid,
    Ints,
    Native,
    Singles,
    SmallInts,
    inline,
    kernel,
)

ROOT = 0
# A node's columns in `links`:
CHOICE = 0  # the index among its parent's legal actions, or a hash of what led to it
MOVER = 1
PARENT = 2
CHILD = 3  # the newest. Each names the next older as its SIBLING, and the last names ROOT
SIBLING = 4
COUNT = 5  # of legal actions; 0 until they are listed
TRIED = 6  # how many children it has
FIRST = 7  # with priors, where its moves begin in `actions`; without, the first choice to try
_LINKS = 8
# And in `statistics`:
VISITS = 0
SPREAD = 1  # 1 / sqrt(visits)
MEANS = 2  # from here on, for each seat, its side's mean return for the whole game


def _nodes(game: Game, leaves: int) -> int:
    """Each leaf adds one move, and one node for what chance or a guess makes of it."""
    return 1 + leaves * (2 if game.model.has_chance or not game.has_afterstates else 1)


def tree_bytes(game: Game, leaves: int, has_priors: bool) -> int:
    model, hides = game.model, not game.has_afterstates
    node_words = _LINKS + MEANS + model.seats * (1 + has_priors) + model.words + hides
    move_words = has_priors * (leaves + 2) * model.width
    return 8 * (_nodes(game, leaves) * node_words + move_words)


class Tree(Native):
    """Each node keeps its state, so that walking down takes no step of the model.

    The arrays have room for the worst case, but are filled from the front: the system gives no
    memory to the pages that a search never reaches.
    """

    scoring: Scoring
    nodes: int
    leaf: int  # the node being valued
    returns: Floats  # [seat]: what it is worth
    links: IntGrid  # [node, column]
    statistics: FloatGrid  # [node, column]
    states: IntGrid  # [node]
    # Only where leaves come with priors:
    estimates: FloatGrid  # [node, seat]: its `returns` when it was the leaf
    moves: int  # listed so far
    actions: SmallInts  # [move]
    priors: Singles  # [move]
    root_logits: Floats  # [choice at the root]: the log of its prior, with any noise
    # Only where the game hides something:
    seed: int  # of this search's guesses
    names: Ints  # [seat]: a hash of what it has seen and done in the simulation under way
    extensions: int  # how often that simulation has gone on past a leaf
    slots: SmallInts  # a hash table of the nodes that `find_or_add` made; ROOT marks a free slot

    def __init__(self, game: Game, leaves: int, has_priors: bool) -> None:
        model, nodes = game.model, _nodes(game, leaves)
        self.scoring = Scoring(game.sides)
        self.slots = np.zeros(0 if game.has_afterstates else 2 * nodes, np.int32)
        self.returns, self.names = np.zeros(model.seats), np.zeros(model.seats, np.int64)
        self.links = np.zeros((nodes, _LINKS), np.int64)
        self.statistics = np.zeros((nodes, MEANS + model.seats))
        self.states = np.zeros((nodes, model.words), np.int64)
        self.estimates = np.zeros((nodes * has_priors, model.seats))
        self.actions = np.zeros((leaves + 1) * model.width * has_priors, np.int32)
        self.priors = np.zeros(len(self.actions), np.float32)
        self.root_logits = np.zeros(model.width * has_priors)

    @inline
    def _add(self, parent: int, choice: int, mover: int) -> int:
        """Make a node of the state in the first free row."""
        node, links = self.nodes, self.links
        self.nodes += 1
        links[node, CHOICE], links[node, MOVER], links[node, PARENT] = choice, mover, parent
        links[node, SIBLING], links[parent, CHILD] = links[parent, CHILD], node
        links[parent, TRIED] += 1
        links[node, CHILD], links[node, COUNT], links[node, TRIED] = ROOT, 0, 0
        for column in range(self.statistics.shape[1]):
            self.statistics[node, column] = 0.0
        return node

    @inline
    def reset(self, state: Ints, mover: int) -> None:
        """Start again from a root alone."""
        self.nodes = self.moves = 0
        for slot in range(len(self.slots)):
            self.slots[slot] = ROOT
        copy_words(state, self.states[ROOT], min(len(state), self.states.shape[1]))
        self.leaf = self._add(ROOT, 0, mover)

    @inline
    def expand(self, model: Model, node: int, choice: int, action: int) -> int:
        """Add the child of a move that has none."""
        if len(self.slots):  # where the move leads depends on the guess
            return self._add(node, choice, CHANCE)
        after = self.states[self.nodes]
        model.advance(self.states[node], action, after)
        return self._add(node, choice, model.mover(after))

    @inline
    def child(self, node: int, choice: int) -> int:
        """ROOT if there is none."""
        child = self.links[node, CHILD]
        while child != ROOT and self.links[child, CHOICE] != choice:
            child = self.links[child, SIBLING]
        return child

    @inline
    def find_or_add(self, parent: int, name: int, mover: int) -> int:
        """The node with this name, wherever it is in the tree, or else a new child of `parent`.

        A parent that is itself new always gets a new child, so a simulation adds two nodes at most.
        """
        slot = shift_right(name, 32) * len(self.slots) >> 32
        while self.slots[slot] != ROOT and self.links[self.slots[slot], CHOICE] != name:
            slot = slot + 1 if slot + 1 < len(self.slots) else 0
        if self.slots[slot] == ROOT:
            self.slots[slot] = self._add(parent, name, mover)
        elif not self.statistics[parent, VISITS]:
            return self._add(parent, name, mover)
        return self.slots[slot]

    @kernel
    def deal(self, model: Model, node: int, scratch: Position, random: Random) -> int:
        """Let chance move for as long as it is to, and find or add the child where that leads."""
        state, after, dealt, mover = self.states[node], self.states[self.nodes], 0, CHANCE
        while mover == CHANCE:
            outcomes = scratch.legal[: model.legal(state, scratch.legal)]
            outcome = outcomes[model.deal(state, outcomes, scratch.odds, random.uniform())]
            model.advance(state, outcome, after)
            state, dealt, mover = after, scramble(dealt ^ outcome), model.mover(after)
        child = self.child(node, dealt)
        return self._add(node, dealt, mover) if child == ROOT else child

    @inline
    def list_moves(self, legal: Ints) -> None:
        """Give the leaf its legal actions, and room for their priors."""
        self.links[self.leaf, FIRST], self.links[self.leaf, COUNT] = self.moves, len(legal)
        for choice in range(len(legal)):
            self.actions[self.moves + choice] = legal[choice]
        self.moves += len(legal)

    @inline
    def moves_of(self, node: int) -> tuple[int, int]:
        """Where they begin and end in `actions` and `priors`."""
        return self.links[node, FIRST], self.links[node, FIRST] + self.links[node, COUNT]

    @inline
    def take_scores(self, model: Model, state: Ints) -> None:
        for seat in range(len(self.returns)):
            self.returns[seat] = self.scoring.score(model, state, seat)

    @inline
    def back_up(self) -> None:
        """Count `returns` at the leaf and at every node above it."""
        node, returns = self.leaf, self.returns
        while True:
            statistics = self.statistics[node]
            statistics[VISITS] += 1
            share = 1.0 / statistics[VISITS]
            statistics[SPREAD] = math.sqrt(share)
            for seat in range(len(returns)):
                statistics[MEANS + seat] += share * (returns[seat] - statistics[MEANS + seat])
            if node == ROOT:
                return
            node = self.links[node, PARENT]
