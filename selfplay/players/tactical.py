"""The offensive and defensive players in one."""

from selfplay.games.game import Game
from selfplay.options import Options
from selfplay.players.line_player import LinePlayer


class Tactical(LinePlayer):
    """Wins at once if it can, else blocks, else moves at random."""

    def __init__(self, game: Game, options: Options) -> None:
        super().__init__(game, "tactical")
        self.line_worth[0, self.k - 1] = 1
        self.line_worth[self.k - 1, 0] = 2
