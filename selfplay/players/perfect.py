"""Exact play, from backward induction over the whole game."""

from selfplay.algorithms.search.returns import returns_of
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
        try:
            graph = game.require_solvable("perfect")
        except LimitError as error:
            raise LimitError(f"{error}, or search with alphabeta(depth=N)") from None
        if not returns_of(game).are_opposed:
            raise GameError(
                "perfect play is defined only between two sides of which one gains what the other "
                f"loses, and {game.name} is no such game; alphabeta seeks its own greatest return"
            )
        super().__init__(graph, minimax(graph, game.sides)[0])
