"""Tree search in games that hide something (Cowling, Powley and Whitehouse 2012).

A search of the true state would cheat. So every simulation starts from a *guess*, the paper's
determinization: a state drawn from those that the searching seat cannot tell from the true one.

Searching each guess by itself would still go wrong, because every seat would then act as if it saw
all the guessed cards. So one tree serves all the guesses, and a node stands for what its mover
knows. A seat must then make one choice in all the states that look alike to it.
"""

import copy
from functools import lru_cache

import numpy as np

from selfplay.algorithms.search.returns import play_at_random
from selfplay.algorithms.search.tree import CHOICE, MOVER, PARENT, ROOT, VISITS, Tree
from selfplay.algorithms.search.tree_search import Evaluator, Selection, TreeSearch
from selfplay.algorithms.solvers.outcomes import spread_reach
from selfplay.errors import GameError
from selfplay.games.game import Game
from selfplay.games.graph import Graph, NoGraph
from selfplay.games.graphs.enumerated import EnumeratedGraph
from selfplay.games.graphs.enumeration import enumerate_game
from selfplay.games.index import ABSENT, Index
from selfplay.games.random import unit_interval
from selfplay.games.turn import Turn
from selfplay_envs.bits import copy_words, scramble
from selfplay_envs.model import CHANCE, OVER
from selfplay_envs.native import Floats, IntGrid, Ints, Native, inline, interpreted, kernel, virtual

_INSIDE = 1 - 2.0**-20  # so that adding a row's number cannot round a point into the next row


class Guesser(Native):
    """Guesses as the game's own rules do."""

    @virtual
    def guess(self, turn: Turn, seed: int, guessed: Ints) -> None:
        turn.model.guess(turn.position.state, turn.seat, seed, guessed)
        if turn.model.mover(guessed) != turn.seat:
            self._refuse()
        if turn.model.key(guessed, turn.seat) != turn.position.key:
            self._refuse()

    @interpreted
    def _refuse(self) -> None:
        raise GameError(
            "the game's guess has changed what the seat sees, or whose turn it is; it must deal "
            "again only what the seat cannot see"
        )


class GraphGuesser(Guesser):
    """Draws among the nodes with the mover's key, by how often random play reaches each."""

    index: Index  # of the movers' keys
    nodes: Ints  # those in which a seat moves, sorted by their row of the index
    cumulative: Floats  # beside `nodes`: the row, plus the chance of this node or an earlier one
    states: IntGrid  # [node]: its state under the rules that the graph was made from

    def __init__(self, graph: Graph) -> None:
        reach, deciding = np.zeros(len(graph.movers)), np.flatnonzero(graph.movers >= 0)
        spread_reach(graph, 0, graph.uniform, graph.uniform, reach)
        keys, rows = np.unique(graph.keys[deciding, graph.movers[deciding]], return_inverse=True)
        chances = reach[deciding] / np.bincount(rows, reach[deciding])[rows]
        order = np.argsort(rows, kind="stable")
        self.index, self.nodes = Index(keys), deciding[order]
        self.cumulative = np.cumsum(chances[order])
        self.cumulative[np.cumsum(np.bincount(rows)) - 1] = np.arange(len(keys)) + 1  # no rounding
        self.states = graph.states if isinstance(graph, EnumeratedGraph) else np.zeros((0, 0), int)

    @kernel
    def guess(self, turn: Turn, seed: int, guessed: Ints) -> None:
        row = self.index.find(turn.position.key)
        if row == ABSENT:
            raise GameError("this observation never occurs in the player's game")
        point = row + 0.5 + (unit_interval(seed) - 0.5) * _INSIDE
        node = self.nodes[np.searchsorted(self.cumulative, point)]
        if turn.model.numbered_moves:  # the game is being played on its graph
            guessed[0] = node
        else:
            copy_words(self.states[node], guessed, turn.model.words)


@lru_cache(maxsize=4)
def guesser_of(game: Game) -> Guesser | None:
    """None if the game has no `guess`, and is too large to list."""
    if game.graph:
        return GraphGuesser(game.graph)
    if game.model.can_guess:
        return Guesser()
    if not game.why_no_graph:
        return None
    # The game is small, but a seat forgets what it saw. That rules out only exact best responses,
    # so its states are listed again without being grouped by what a seat knows.
    ungrouped = copy.copy(game.model)
    ungrouped.perfect_information = True
    try:
        graph = enumerate_game(ungrouped, game.limits.states)
    except NoGraph:
        return None
    return GraphGuesser(graph) if graph else None


def require_fair_search(game: Game, user: str) -> None:
    """Refuse a game in which a tree search would have to look at what is hidden."""
    game.require_model(user)
    if not (game.has_afterstates or guesser_of(game)):
        raise GameError(
            f"{user} would have to see what {game.name} hides. Give its Rules a method "
            "guess(state, seat, random) that deals the hidden part again, or choose another "
            f"player. {game.why_hidden}".rstrip(". ")
        )


class InformationSetSearch(TreeSearch):
    """Decision nodes and move nodes alternate.

    A decision node is named by all that its mover has seen and done since the root. Its children
    are its moves. Any number of moves may lead to it, so its `PARENT` and its state are those of
    the simulation under way.
    """

    guesser: Guesser

    def __init__(
        self, game: Game, simulations: int, selection: Selection, evaluator: Evaluator
    ) -> None:
        # A seat that leads one trick and plays last to the next waits for so many moves.
        most_extensions = 2 * (game.seats - 1) if evaluator.has_priors else 0
        super().__init__(game, simulations, selection, evaluator, most_extensions)
        guesser = guesser_of(game)
        assert guesser, "require_fair_search comes first"
        self.guesser = guesser

    @kernel
    def start(self, tree: Tree, turn: Turn) -> None:
        tree.seed = turn.random.word()
        self.guesser.guess(turn, tree.seed, self.scratch.state)
        tree.reset(self.scratch.state, turn.seat)

    @inline
    def _play(self, tree: Tree, turn: Turn, move: int) -> int:
        """Make the move in the scratch state, deal what follows, and return the next mover."""
        model, state, legal = turn.model, self.scratch.state, self.scratch.legal
        model.legal(state, legal)
        model.advance(state, legal[tree.links[move, CHOICE]], state)
        mover = model.mover(state)
        while mover == CHANCE:
            play_at_random(model, self.scratch, True, turn.random)
            mover = model.mover(state)
        return mover

    @kernel
    def descend(self, tree: Tree, turn: Turn) -> int:
        move = self.selection.select(tree, ROOT, turn)
        # The nth visit of every root move has the same guess, so that luck favours none of them.
        seed = scramble(tree.seed + int(tree.statistics[move, VISITS]))
        self.guesser.guess(turn, seed, self.scratch.state)
        for seat in range(len(tree.names)):
            tree.names[seat] = seat
        tree.extensions = 0
        return self._walk(tree, turn, turn.seat, move)

    @kernel
    def extend(self, tree: Tree, turn: Turn) -> bool:
        """Play on by the priors until the searching seat is to move, and value the game there.

        A network's value at another seat's turn is from that seat's view, which lacks the
        searcher's hand. By such values a good card would be worth nothing until it was played.
        """
        mover = tree.links[tree.leaf, MOVER]
        if mover in (OVER, turn.seat) or tree.extensions == self.most_extensions:
            return False
        tree.extensions += 1
        copy_words(tree.states[tree.leaf], self.scratch.state, turn.model.words)
        tree.leaf = self._walk(tree, turn, mover, self.selection.select(tree, tree.leaf, turn))
        return True

    @kernel
    def _walk(self, tree: Tree, turn: Turn, seat: int, move: int) -> int:
        """Go down from a seat's move in the scratch state, to an ending or a new node."""
        model, state, names = turn.model, self.scratch.state, tree.names
        while True:
            names[seat] = scramble(names[seat] + tree.links[move, CHOICE])
            seat = self._play(tree, turn, move)
            if seat == OVER:
                tree.links[move, MOVER] = OVER
                copy_words(state, tree.states[move], model.words)
                return move
            tree.links[move, MOVER] = CHANCE
            names[seat] = scramble(names[seat] ^ model.key(state, seat))
            known = tree.nodes
            node = tree.find_or_add(move, names[seat], seat)
            tree.links[node, PARENT] = move
            copy_words(state, tree.states[node], model.words)
            if node == known:
                return node
            move = self.selection.select(tree, node, turn)
