"""Search with no pruning: the yardstick for alpha-beta."""

from selfplay.games.game import Game
from selfplay.players.search import Search
from selfplay.players.searcher import Searcher, SearchOptions, make_search


class Minimax(Searcher):
    """Tries every line of play, to a depth or to the end of the game."""

    Options = SearchOptions

    def __init__(self, game: Game, options: SearchOptions) -> None:
        super().__init__(make_search(Search, "minimax", game, options))
