"""The blocking player of C. Bauckhage's reinforcement learning lectures."""

from selfplay.games.game import Game
from selfplay.options import Options
from selfplay.players.line_player import LinePlayer


class Defensive(LinePlayer):
    """Takes a cell where the other would win, and otherwise moves at random."""

    def __init__(self, game: Game, options: Options) -> None:
        super().__init__(game, "defensive")
        self.line_worth[0, self.k - 1] = 1
