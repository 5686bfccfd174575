"""The random player."""

from selfplay.games.game import Game
from selfplay.games.turn import Turn
from selfplay.options import Options
from selfplay.players.policy import Policy
from selfplay_envs.native import kernel


class Uniform(Policy):
    """Any legal move, each as likely."""

    Options = Options
    needs_key = looks_ahead = False

    def __init__(self, game: Game | None = None, options: object = None) -> None:
        pass

    @kernel
    def weigh(self, turn: Turn) -> None:
        for choice in range(turn.position.count):
            turn.weights[choice] = 1.0 / turn.position.count
        if len(turn.parts):
            turn.draw_parts(turn.random)

    @kernel
    def move(self, turn: Turn) -> int:
        return turn.random_choice(turn.random)
