"""Monte Carlo tree search by UCT (Kocsis and Szepesvári 2006), with random playouts."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from selfplay.errors import LimitError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Count, Number, Options
from selfplay.players.greedy import weigh_greatest
from selfplay.players.policy import Policy
from selfplay.search.leaves import lead
from selfplay.search.minimax import require_searchable
from selfplay_envs.bits import copy_words
from selfplay_envs.model import OVER, Model
from selfplay_envs.native import FloatGrid, IntGrid, Ints, inline, interpreted, kernel

# A node's columns in `links`. Children are listed from the newest; the root ends a list.
_ACTION, _SEAT, _PARENT, _CHILD, _SIBLING, _UNTRIED, _OFFSET = range(7)
# And in `statistics`. The mean is the lead of the seat that moved there.
_VISITS, _MEAN, _SPREAD = range(3)
_ROOT = 0
_UNLISTED = -1
_NODE_BYTES = 8 * (7 + 3)
_SIMULATIONS_BETWEEN_CHECKS = 256


class UCTOptions(Options):
    simulations: Count = 1000
    exploration: Annotated[Number, Field(ge=0)] = 1.4


class UCT(Policy):
    """Monte Carlo tree search with random playouts; plays the move that it tried most."""

    Options = UCTOptions
    is_exact = False

    simulations: int
    exploration: float
    links: IntGrid  # [node, column]; each simulation adds one node at most
    statistics: FloatGrid  # [node, column]
    nodes: int
    state: Ints
    moves: Ints

    def __init__(self, game: Game, options: UCTOptions) -> None:
        require_searchable(game, "uct")
        if options.simulations * _NODE_BYTES > game.limits.table_mb << 20:
            raise LimitError(
                f"simulations: a tree of {options.simulations:,} nodes would not fit in "
                f"{game.limits.table_mb:,} MB; lower it, or raise limits.table_mb"
            )
        self.simulations = options.simulations
        self.exploration = options.exploration * game.model.greatest_return
        self.links = np.zeros((options.simulations + 1, 7), np.int64)
        self.statistics = np.zeros((options.simulations + 1, 3))
        self.state = np.zeros(game.model.words, np.int64)
        self.moves = np.zeros(game.model.width, np.int64)

    @interpreted
    def _check_in(self) -> None:
        """Coming back to Python lets Ctrl-C be heard."""

    @inline
    def _add_node(self) -> int:
        node = self.nodes
        self.nodes += 1
        self.links[node, _CHILD], self.links[node, _UNTRIED] = _ROOT, _UNLISTED
        self.statistics[node, _VISITS] = self.statistics[node, _MEAN] = 0.0
        return node

    @inline
    def _most_promising(self, node: int) -> int:
        """The child with the greatest upper confidence bound."""
        links, statistics = self.links, self.statistics
        optimism = self.exploration * math.sqrt(math.log(statistics[node, _VISITS]))
        best, chosen, child = -math.inf, _ROOT, links[node, _CHILD]
        while child != _ROOT:
            bound = statistics[child, _MEAN] + optimism * statistics[child, _SPREAD]
            chosen += (child - chosen) & -int(bound > best)  # a branch would be mispredicted
            best = max(best, bound)
            child = links[child, _SIBLING]
        return chosen

    @inline
    def _select(self, model: Model) -> int:
        """Walk down to a node that has an untried move or ends the game."""
        node = _ROOT
        while self.links[node, _UNTRIED] == 0:
            node = self._most_promising(node)
            model.advance(self.state, self.links[node, _ACTION], self.state)
        return node

    @inline
    def _expand(self, model: Model, node: int, random: Random) -> int:
        """Add a child. Moves are tried in turn from a random one, so that none is favoured."""
        links, mover = self.links, model.mover(self.state)
        if mover == OVER:
            return node
        count = model.legal(self.state, self.moves)
        if links[node, _UNTRIED] == _UNLISTED:
            links[node, _UNTRIED], links[node, _OFFSET] = count, random.below(count)
        links[node, _UNTRIED] -= 1
        action = self.moves[(links[node, _UNTRIED] + links[node, _OFFSET]) % count]
        child = self._add_node()
        links[child, _ACTION], links[child, _SEAT], links[child, _PARENT] = action, mover, node
        links[child, _SIBLING], links[node, _CHILD] = links[node, _CHILD], child
        model.advance(self.state, action, self.state)
        return child

    @inline
    def _play_out(self, model: Model, random: Random) -> float:
        """Finish the game at random, and return seat 0's lead."""
        state, moves = self.state, self.moves
        while model.mover(state) != OVER:
            model.advance(state, moves[random.below(model.legal(state, moves))], state)
        return lead(model, state, 0)

    @inline
    def _back_up(self, node: int, first_lead: float) -> None:
        while node != _ROOT:
            statistics = self.statistics[node]
            statistics[_VISITS] += 1
            share = 1.0 / statistics[_VISITS]
            own_lead = (1 - 2 * self.links[node, _SEAT]) * first_lead
            statistics[_MEAN] += share * (own_lead - statistics[_MEAN])
            statistics[_SPREAD] = math.sqrt(share)
            node = self.links[node, _PARENT]
        self.statistics[_ROOT, _VISITS] += 1

    @inline
    def _visits(self, action: int) -> float:
        child = self.links[_ROOT, _CHILD]
        while child != _ROOT and self.links[child, _ACTION] != action:
            child = self.links[child, _SIBLING]
        return 0.0 if child == _ROOT else self.statistics[child, _VISITS]

    @kernel
    def weigh(self, turn: Turn) -> None:
        model, position, random = turn.model, turn.position, turn.random
        self.nodes = 0
        self._add_node()
        for simulation in range(1, self.simulations + 1):
            copy_words(position.state, self.state, model.words)
            node = self._expand(model, self._select(model), random)
            self._back_up(node, self._play_out(model, random))
            if simulation % _SIMULATIONS_BETWEEN_CHECKS == 0:
                self._check_in()
        for choice in range(position.count):
            turn.values[choice] = self._visits(position.legal[choice])
        weigh_greatest(turn)
