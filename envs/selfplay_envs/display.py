"""How a game is shown to a person."""

import numpy as np

from selfplay_envs.model import Model, Position


class Display:
    """Shows only what `seat` may know, or with None what every seat knows."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def seat_names(self) -> tuple[str, ...]:
        return tuple(f"player_{seat}" for seat in range(self.model.seats))

    def text(self, position: Position, seat: int | None) -> str:
        raise NotImplementedError

    def picture(self, position: Position, seat: int) -> np.ndarray:
        """Height by width by RGB, as bytes."""
        raise NotImplementedError

    def action_name(self, action: int) -> str:
        """What a person reads, and may type, for an action."""
        return str(action)
