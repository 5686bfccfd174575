"""Finds the state of a copied game, which is its moves, from an environment that tells none."""

import itertools
from collections import deque
from collections.abc import Iterator

import numpy as np

from selfplay.errors import GameError
from selfplay_envs.model import OVER, Model

_MOST_TRIED = 5000


class Tracker:
    """Tries moves from where the game last was, until the model shows the same."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._recent: list[np.ndarray] = []  # the likeliest first

    def expect(self, state: np.ndarray, action: int) -> None:
        self._recent.insert(0, self._after(state, action))

    def find(self, mover: int, key: int) -> np.ndarray:
        for state in itertools.islice(self._nearby(), _MOST_TRIED):
            if self.model.mover(state) == mover and self.model.key(state, mover) == key:
                self._recent = [state]
                return state
        raise GameError(
            'a player with model = "copy" follows a game move by move, and cannot tell how this '
            "position came about; ask it at each of its turns, from the start of the game"
        )

    def _after(self, state: np.ndarray, action: int) -> np.ndarray:
        after = np.zeros_like(state)
        self.model.advance(state, action, after)
        return after

    def _nearby(self) -> Iterator[np.ndarray]:
        """Unfinished states, breadth first from the recent ones and from a new game's."""
        model, legal = self.model, np.zeros(self.model.width, np.int64)
        waiting = deque([iter([*self._recent, model.position().state])])
        while waiting:
            for state in waiting.popleft():
                if model.mover(state) != OVER:
                    actions = legal[: model.legal(state, legal)].tolist()
                    waiting.append(map(self._after, itertools.repeat(state), actions))
                    yield state
