"""How a game is shown to a person."""

import numpy as np

from selfplay_envs.model import Model, Position

_PAPER = np.array([250, 249, 245])
_INKS = np.array([(0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0)])
_PICTURE_PIXELS = 360


class Display:
    """Shows only what `seat` may know, or with None what every seat knows."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def seat_names(self) -> tuple[str, ...]:
        return tuple(f"player_{seat}" for seat in range(self.model.seats))

    def text(self, position: Position, seat: int | None) -> str:
        raise NotImplementedError

    def _planes(self, position: Position, seat: int) -> np.ndarray:
        """[row, column, plane]"""
        planes = self.model.observation(position, seat)["observation"]
        if planes.ndim == 1:
            return planes.reshape(1, -1, 1)
        return planes.reshape(*planes.shape[:2], -1)

    def picture(self, position: Position, seat: int) -> np.ndarray:
        """Height by width by RGB, as bytes. Each plane tints the paper with an ink of its own."""
        planes = self._planes(position, seat)
        inks = _INKS[np.arange(planes.shape[2]) % len(_INKS)]
        cells = _PAPER + np.tanh(planes) @ (inks - _PAPER) / max(1, planes.shape[2] / 2)
        size = max(1, _PICTURE_PIXELS // max(planes.shape[:2]))
        return cells.clip(0, 255).astype(np.uint8).repeat(size, axis=0).repeat(size, axis=1)

    def action_name(self, action: int) -> str:
        """What a person reads, and may type, for an action."""
        return str(action)
