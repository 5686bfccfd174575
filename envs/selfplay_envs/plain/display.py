"""Draws a user's game by its `render`, or else by what a seat observes."""

import inspect

import numpy as np

from selfplay_envs.display import Display
from selfplay_envs.model import Position
from selfplay_envs.plain.model import RulesModel

_PAPER = np.array([250, 249, 245])
_INKS = np.array([(0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0)])
_PICTURE_PIXELS = 360


class RulesDisplay(Display):
    """`render(state)` may show hidden cards, so it is not used for a person who `is_playing`."""

    model: RulesModel

    def __init__(self, model: RulesModel, is_playing: bool = True) -> None:
        super().__init__(model)
        self._may_show_all = model.perfect_information or not is_playing

    def action_name(self, action: int) -> str:
        return str(self.model.rules.action_name(action))

    def _planes(self, position: Position, seat: int) -> np.ndarray:
        """[row, column, plane]"""
        planes = self.model.observation(position, seat)["observation"]
        if planes.ndim == 1:
            return planes.reshape(1, -1, 1)
        return planes.reshape(*planes.shape[:2], -1)

    def text(self, position: Position, seat: int | None) -> str:
        render, state = getattr(self.model.rules, "render", None), position.state[:-1].copy()
        if render and len(inspect.signature(render).parameters) > 1:
            return str(render(state, seat))
        if render and self._may_show_all:
            return str(render(state))
        if seat is None and not self.model.perfect_information:
            return f"player_{position.mover} is to move." if position.count else "The game is over."
        planes = self._planes(position, seat or 0).transpose(2, 0, 1)
        return "\n\n".join(
            "\n".join(" ".join(f"{value:g}" for value in row) for row in plane) for plane in planes
        )

    def picture(self, position: Position, seat: int) -> np.ndarray:
        """Each plane tints the paper with an ink of its own."""
        planes = self._planes(position, seat)
        inks = _INKS[np.arange(planes.shape[2]) % len(_INKS)]
        cells = _PAPER + np.tanh(planes) @ (inks - _PAPER) / max(1, planes.shape[2] / 2)
        size = max(1, _PICTURE_PIXELS // max(planes.shape[:2]))
        return cells.clip(0, 255).astype(np.uint8).repeat(size, axis=0).repeat(size, axis=1)
