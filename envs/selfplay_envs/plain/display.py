"""Draws a user's game by its `render`, or else by what a seat observes."""

import inspect

from selfplay_envs.display import Display, Moves
from selfplay_envs.drawing import Frame, as_frame
from selfplay_envs.model import CHANCE, Position
from selfplay_envs.plain.model import RulesModel

_NAMES_OF_A_SEAT = ("seat", "player", "agent", "viewer")


class RulesDisplay(Display):
    """`render` takes the state, and may also take the seat that looks and then `moves`."""

    model: RulesModel

    @property
    def seat_names(self) -> tuple[str, ...]:
        names = tuple(map(str, getattr(self.model.rules, "seat_names", ())))
        return names if len(names) == self.model.seats else super().seat_names

    @property
    def render_fps(self) -> float:
        return float(getattr(self.model.rules, "render_fps", super().render_fps))

    @property
    def keeps_secrets(self) -> bool:
        has_render = hasattr(self.model.rules, "render")
        return self.model.perfect_information or not has_render or self._takes_seat

    @property
    def _parameters(self) -> list[inspect.Parameter]:
        """Those of `render` after the state."""
        return list(inspect.signature(self.model.rules.render).parameters.values())[1:]

    @property
    def _takes_seat(self) -> bool:
        """An option such as `mode="ansi"` is no seat."""
        if not self._parameters or (second := self._parameters[0]).name == "moves":
            return False
        is_required = second.default is second.empty and second.kind <= second.POSITIONAL_OR_KEYWORD
        return is_required or second.name in _NAMES_OF_A_SEAT

    def action_name(self, action: int) -> str:
        return str(self.model.rules.action_name(action))

    def move_name(self, position: Position, action: int) -> str:
        if position.mover == CHANCE and hasattr(self.model.rules, "outcome_name"):
            return str(self.model.rules.outcome_name(action))
        return super().move_name(position, action)

    def frame(self, position: Position, seat: int | None, moves: Moves = ()) -> Frame:
        if not hasattr(self.model.rules, "render"):
            return super().frame(position, seat)
        seats = [seat] if self._takes_seat else []
        takes_moves = any(parameter.name == "moves" for parameter in self._parameters)
        options = {"moves": list(moves)} if takes_moves else {}
        return as_frame(self.model.rules.render(self.model.own_state(position), *seats, **options))
