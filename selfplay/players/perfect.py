"""Exact play, from backward induction over the whole game."""

from selfplay.algorithms.solvers.minimax import minimax
from selfplay.errors import GameError, LimitError
from selfplay.games.game import Game
from selfplay.options import Options
from selfplay.players.tabulated import StrategyPolicy


class Perfect(StrategyPolicy):
    """Any move that keeps the minimax value, in a game small enough to solve whole."""

    Options = Options

    def __init__(self, game: Game, options: object) -> None:
        game.require_afterstates("perfect")
        game.require_two_seats("perfect")
        try:
            graph = game.require_solvable("perfect")
        except LimitError as error:
            raise LimitError(f"{error}, or search with alphabeta(depth=N)") from None
        if not graph.constant_sum:
            raise GameError(
                f"perfect play is undefined in {game.name}, whose returns have no constant sum; "
                "alphabeta plays for the greatest lead"
            )
        super().__init__(graph, minimax(graph)[0])
