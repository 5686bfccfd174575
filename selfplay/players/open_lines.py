"""The textbook evaluation of line games, one move deep."""

from selfplay.games.game import Game
from selfplay.options import Options
from selfplay.players.line_player import LinePlayer


class OpenLines(LinePlayer):
    """Leaves itself the most lines still open to it, less those open to the other."""

    def __init__(self, game: Game, options: Options) -> None:
        super().__init__(game, "open_lines")
        # A move closes none of the mover's lines, so the best one closes most of the other's.
        self.line_worth[0, :] = 1
        self.adds_lines = True
