"""What a central critic sees in training, besides the mover's own observation."""

import numpy as np

from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.games.turn import Turn


class CentralView:
    """The environment's `state()`. Failing that, what the side sees, or what all seats do."""

    def __init__(self, game: Game, flattener: Flattener) -> None:
        sides, self._flattener = game.sides, flattener
        allies = [sides.seats[side] for side in sides.of_seat]
        self._seen = [seats if len(seats) > 1 else game.every_seat for seats in allies]
        self._state_size = game.findings.state_size
        self.size = self._state_size or flattener.size * max(map(len, self._seen))

    def write(self, turn: Turn, row: np.ndarray) -> None:
        if self._state_size:
            row[:] = np.ravel(turn.episode.central[0])
            return
        row[:] = 0
        parts = row.reshape(-1, self._flattener.size)
        for part, seat in zip(parts, self._seen[turn.seat], strict=False):
            if (observation := turn.observation_of(seat)) is not None:
                self._flattener.write(observation, seat, part)
