"""Shows an OpenSpiel game in OpenSpiel's own words."""

from functools import partial

from selfplay_envs.display import Display
from selfplay_envs.model import Position
from selfplay_envs.openspiel.simulation import SpielSimulation
from selfplay_envs.simulated.model import SimulatedModel


class SpielDisplay(Display):
    model: SimulatedModel

    def text(self, position: Position, seat: int | None) -> str:
        return self.model.inspect(position.state, partial(self._text, seat))

    def _text(self, seat: int | None, game: SpielSimulation) -> str:
        state, kind = game.state, game.spiel.kind
        if self.model.perfect_information or (seat is None and state.is_terminal()):
            return str(state)
        if seat is None:
            return f"{self.seat_names[game.mover]} is to move."
        if kind.provides_information_state_string and (
            game.spiel.remembers or not kind.provides_observation_string
        ):
            return state.information_state_string(seat)
        if kind.provides_observation_string:
            return state.observation_string(seat)
        return str(game.planes(seat).tolist())
