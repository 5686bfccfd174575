"""Shows an OpenSpiel game in OpenSpiel's own words, or as a board where we know its text."""

import re
from functools import partial

from selfplay_envs.display import Display, Moves
from selfplay_envs.drawing import Drawing, Frame
from selfplay_envs.model import Position
from selfplay_envs.openspiel.boards import BOARDS, SEAT_NAMES
from selfplay_envs.openspiel.simulation import SpielSimulation
from selfplay_envs.simulated.model import SimulatedModel

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


class SpielDisplay(Display):
    model: SimulatedModel

    def __init__(self, model: SimulatedModel) -> None:
        super().__init__(model)
        self._name = model.inspect(model.position().state, lambda game: game.spiel.name)

    @property
    def seat_names(self) -> tuple[str, ...]:
        return SEAT_NAMES.get(self._name) or super().seat_names

    def move_name(self, position: Position, action: int) -> str:
        name = self.model.inspect(
            position.state, lambda game: game.state.action_to_string(game.mover, action)
        )
        return " ".join(name.split())

    def frame(self, position: Position, seat: int | None, moves: Moves = ()) -> Frame:
        text = self.model.inspect(position.state, partial(self._text, seat))
        if text is None:
            return super().frame(position, seat)
        if self._name in BOARDS:
            return Drawing(BOARDS[self._name](text, seat))
        return _COLOUR_CODE.sub("", text).strip("\n")

    def _text(self, seat: int | None, game: SpielSimulation) -> str | None:
        state, kind = game.state, game.spiel.kind
        if self.model.perfect_information or (seat is None and state.is_terminal()):
            return str(state)
        if seat is None:
            return None
        # Battleship's information state is a code, where its observation has the boards.
        recalls = game.spiel.remembers and self._name != "battleship"
        if kind.provides_information_state_string and (
            recalls or not kind.provides_observation_string
        ):
            return state.information_state_string(seat)
        return state.observation_string(seat) if kind.provides_observation_string else None
