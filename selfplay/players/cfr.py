"""Players near an equilibrium, for games of hidden information."""

from selfplay.algorithms.solvers.cfr import average_strategy
from selfplay.games.game import Game
from selfplay.options import Count, Options
from selfplay.players.tabulated import StrategyPolicy


class CFROptions(Options):
    iterations: Count = 1000


class CFRPlayer(StrategyPolicy):
    """The average policy of counterfactual regret minimisation."""

    Options = CFROptions
    plus = False

    def __init__(self, game: Game, options: CFROptions) -> None:
        name = "cfr_plus" if self.plus else "cfr"
        game.require_two_seats(name)
        graph = game.require_solvable(name)
        super().__init__(graph, average_strategy(graph, self.plus, options.iterations))


class CFRPlusPlayer(CFRPlayer):
    """The average policy of CFR+, which nears an equilibrium much sooner than cfr."""

    plus = True
