"""The player that sees a win in one move, and nothing else."""

import numpy as np

from selfplay.games.game import Game
from selfplay.games.scoring import Scoring
from selfplay.games.turn import WIN, Turn
from selfplay.options import Options
from selfplay.players.greedy import weigh_greatest
from selfplay.players.policy import Policy
from selfplay_envs.model import OVER
from selfplay_envs.native import Ints, kernel


class Offensive(Policy):
    """Wins at once if it can, and otherwise moves at random."""

    Options = Options

    scoring: Scoring
    after: Ints

    def __init__(self, game: Game, options: object) -> None:
        game.require_afterstates("offensive")
        self.scoring = Scoring(game.sides)
        self.after = np.zeros(game.model.words, np.int64)

    @kernel
    def weigh(self, turn: Turn) -> None:
        model, after, seat = turn.model, self.after, turn.seat
        for choice in range(turn.position.count):
            model.advance(turn.position.state, turn.position.legal[choice], after)
            turn.values[choice] = (
                model.mover(after) == OVER and self.scoring.result(model, after, seat) == WIN
            )
        weigh_greatest(turn)
