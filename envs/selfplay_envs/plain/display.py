"""Draws a user's game by its `render`, or else by what a seat observes."""

import inspect

from selfplay_envs.display import Display
from selfplay_envs.model import Position
from selfplay_envs.plain.model import RulesModel


class RulesDisplay(Display):
    """`render(state)` may show hidden cards, so it is not used for a person who `is_playing`."""

    model: RulesModel

    def __init__(self, model: RulesModel, is_playing: bool = True) -> None:
        super().__init__(model)
        self._may_show_all = model.perfect_information or not is_playing

    def action_name(self, action: int) -> str:
        return str(self.model.rules.action_name(action))

    def text(self, position: Position, seat: int | None) -> str:
        render, state = getattr(self.model.rules, "render", None), self.model.own_state(position)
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
