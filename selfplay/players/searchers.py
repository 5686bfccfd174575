"""Players that choose by a search's values."""

from selfplay.algorithms.search.alphabeta import PrunedSearch
from selfplay.algorithms.search.max_n import MaxN
from selfplay.algorithms.search.minimax import MAX_NODES, Search
from selfplay.algorithms.search.returns import returns_of
from selfplay.algorithms.values.store import StateStore
from selfplay.errors import GameError, SpecError
from selfplay.games.game import Game
from selfplay.games.turn import Turn
from selfplay.options import Count, Options, PlayerOption
from selfplay.players.greedy import weigh_greatest
from selfplay.players.network_evaluator import network_of, unfit_evaluator
from selfplay.players.network_values import NetworkValues
from selfplay.players.policy import Policy
from selfplay_envs.native import kernel


class SearchOptions(Options):
    depth: Count | None = None
    evaluator: PlayerOption = None
    max_nodes: Count = MAX_NODES


class Searcher(Policy):
    """Splits its probability evenly among the moves that a search finds best."""

    search: Search

    def __init__(self, search: Search) -> None:
        self.search = search

    @property
    def store(self) -> StateStore | None:
        """The values at its leaves, which another search may use in turn."""
        leaves = self.search.leaves
        return leaves.store if leaves.has_store else None

    @kernel
    def weigh(self, turn: Turn) -> None:
        self.search.appraise(turn)
        weigh_greatest(turn)


def make_search(kind: type[Search], user: str, game: Game, options: SearchOptions) -> Search:
    game.require_afterstates(user)
    if not returns_of(game).are_opposed:
        if options.evaluator is not None:
            raise GameError(
                f"{user} can use an evaluator only between two sides of which one gains what the "
                f"other loses, and {game.name} is no such game; use mcts(evaluator=...)"
            )
        return MaxN(game, options.depth, options.max_nodes)
    network = network_of(options.evaluator)
    store = NetworkValues(game, network) if network else getattr(options.evaluator, "store", None)
    if options.evaluator is not None and not isinstance(store, StateStore):
        raise unfit_evaluator(options.evaluator)
    if options.evaluator is not None and options.depth is None:
        raise SpecError("evaluator: a search to the end of the game would not use it; give a depth")
    return kind(game, options.depth, options.max_nodes, store)


class Minimax(Searcher):
    """Tries every line of play, to a depth or to the end of the game."""

    Options = SearchOptions

    def __init__(self, game: Game, options: SearchOptions) -> None:
        super().__init__(make_search(Search, "minimax", game, options))


class AlphaBeta(Searcher):
    """Plays as minimax does but searches far less, to a depth or to the end of the game."""

    Options = SearchOptions

    def __init__(self, game: Game, options: SearchOptions) -> None:
        super().__init__(make_search(PrunedSearch, "alphabeta", game, options))
