"""How a game is shown to a person."""

import numpy as np

from selfplay_envs.rules import Position, Rules


class View:
    """Shows only what `seat` may know, or with None what both seats know."""

    seat_names = ("player_0", "player_1")

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def text(self, position: Position, seat: int | None) -> str:
        raise NotImplementedError

    def picture(self, position: Position, seat: int) -> np.ndarray:
        """Height by width by RGB, as bytes."""
        raise NotImplementedError

    def action_name(self, action: int) -> str:
        """What a person reads, and may type, for an action."""
        return str(action)
