"""What a seat is told when it must move, and when the game ends."""

from typing import Any

import numpy as np

from selfplay.games.random import Random
from selfplay_envs.native import Floats, Native, inline
from selfplay_envs.rules import Position, Rules

WIN, DRAW, LOSS = 0, 1, 2
TOLERANCE = 1e-9


@inline
def result_of(own_return: float, other_return: float) -> int:
    """The higher return wins."""
    lead = own_return - other_return
    return DRAW - (lead > TOLERANCE) + (lead < -TOLERANCE)


class Turn(Native):
    """One seat's view, reused from move to move.

    A move is given as a *choice*, an index into `position.legal`, so it cannot be illegal.
    `rules` and `position.state` are only for a player that has called `Game.require_model`.
    """

    seat: int
    rules: Rules
    position: Position
    random: Random
    moves: int  # this seat's earlier moves in this game
    reward: float  # gathered since this seat last moved
    score: float  # gathered in the whole game
    over: bool
    result: int  # WIN, DRAW or LOSS, once over
    values: Floats  # [choice]: room for the player's own use
    weights: Floats  # [choice]: where a policy writes its probabilities

    def __init__(self, seat: int, rules: Rules, position: Position, random: Random) -> None:
        self.seat = seat
        self.rules = rules
        self.position = position
        self.random = random
        self.values = np.zeros(rules.width)
        self.weights = np.zeros(rules.width)
        # The observation and info of a live environment; without one, the rules supply them.
        self.live: tuple[Any, Any] | None = None

    @property
    def observation(self) -> Any:
        return self.live[0] if self.live else self.rules.observation(self.position, self.seat)

    @property
    def info(self) -> Any:
        return self.live[1] if self.live else {}

    @property
    def legal(self) -> np.ndarray:
        return self.position.legal[: self.position.count]
