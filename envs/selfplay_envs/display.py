"""How a game with a model is shown to a person."""

import pprint
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from selfplay_envs.drawing import Drawing, Frame
from selfplay_envs.model import CHANCE, Model, Position

# A game's moves so far, each as its mover and action. Chance's have the mover CHANCE.
Moves = Sequence[tuple[int, int]]

_MOST_NUMBERS = 5000


class Display:
    """Shows what `seat` may know, or with None what every seat knows.

    A subclass writes `frame`. Without one, a seat is shown the numbers that it observes.
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def seat_names(self) -> tuple[str, ...]:
        return tuple(f"player_{seat}" for seat in range(self.model.seats))

    @property
    def render_fps(self) -> float:
        """The frames a second, where a frame is a move or, in real time, a round."""
        return 10 if self.model.moves_per_step > 1 else 2

    @property
    def keeps_secrets(self) -> bool:
        """If not, a frame may show more than the seat knows."""
        return True

    def frame(self, position: Position, seat: int | None, moves: Moves = ()) -> Frame:
        return self._observed(position, seat)

    def action_name(self, action: int) -> str:
        """What a person reads, and may type, for an action."""
        return str(action)

    def move_name(self, position: Position, action: int) -> str:
        """The name of an action or chance outcome that is legal here. An outcome may have none."""
        return "" if position.mover == CHANCE else self.action_name(action)

    def text(self, position: Position, seat: int | None, moves: Moves = ()) -> str:
        frame = self.frame(position, seat, moves)
        if isinstance(frame, np.ndarray):
            return self._observed(position, seat)
        if not isinstance(frame, Drawing):
            return frame
        # Which moves are legal for another seat may tell what it holds.
        may_know = position.mover == seat or self.model.perfect_information
        count = position.count if may_know and position.mover >= 0 else 0
        legal = position.legal[:count].tolist()
        names = {action: self.move_name(position, action) for action in legal}
        return frame.as_text(self.seat_names, names)

    def picture(self, position: Position, seat: int, moves: Moves = ()) -> np.ndarray:
        """[row, column, RGB] bytes."""
        from selfplay_envs.painting import paint  # it is slow to import

        return paint(self.frame(position, seat, moves), self.seat_names)

    def _observed(self, position: Position, seat: int | None) -> str:
        if seat is not None or self.model.perfect_information:
            return observation_as_text(self.model.observation(position, seat or 0))
        if position.mover < 0:
            return "The game is over."
        return f"{self.seat_names[position.mover]} is to move."


def observation_as_text(observation: Any, name: str = "observation") -> str:
    """Each part under its own name, less the mask."""
    if isinstance(observation, Mapping):
        parts = (item for item in observation.items() if item[0] != "action_mask")
        return "\n".join(observation_as_text(part, str(key)) for key, part in parts)
    if not isinstance(observation, np.ndarray):
        shown = str(observation) if np.isscalar(observation) else pprint.pformat(observation)
        return f"{name}:\n{shown}" if "\n" in shown else f"{name}: {shown}"
    if observation.dtype.kind not in "biuf" or not 0 < observation.size <= _MOST_NUMBERS:
        return f"{name}:\n{np.array2string(observation, threshold=100)}"
    if observation.ndim > 2 and observation.shape[-1] < observation.shape[0]:
        planes = enumerate(np.moveaxis(observation, -1, 0))
        return "\n".join(observation_as_text(plane, f"{name}[..., {at}]") for at, plane in planes)
    if observation.ndim > 2:
        planes = enumerate(observation)
        return "\n".join(observation_as_text(plane, f"{name}[{at}]") for at, plane in planes)
    rows = [
        [f"{round(value, 3):zg}" for value in row] for row in np.atleast_2d(observation).tolist()
    ]
    if len(rows) == 1:
        return f"{name}: {' '.join(rows[0])}"
    width = max(len(number) for row in rows for number in row)
    return "\n".join([f"{name}:", *(" ".join(each.rjust(width) for each in row) for row in rows)])
