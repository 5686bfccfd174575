"""Reading a copied game, whose state is its moves, from an environment that does not tell them."""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from selfplay.errors import GameError
from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.games.hashing import HashingReader
from selfplay.games.masks import Masks
from selfplay.games.stateless import StateFinder
from selfplay_envs.model import OVER, Position

_MOST_TRIED = 5000


def _no_graph() -> None:
    return None


class CopyReader(StateFinder):
    """Given `env`, it tries moves from where it last was until the model shows the same."""

    def __init__(self, game: Game) -> None:
        masks = Masks(game.description)
        super().__init__(game.model, masks, _no_graph)
        position = Position(0, game.actions, game.seats)
        self._live = HashingReader(position, masks, False, game.description.get("twin"))
        self._flattener = Flattener(game) if game.model.has_planes else None
        self.reset()

    def reset(self) -> None:
        self._recent: list[np.ndarray] = []  # the likeliest first

    def acted(self, action: int) -> None:
        if self.model is self._whole and self._recent:
            self._recent.insert(0, self._after(self.position.state, action))

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        if seat is None and self.env is not None:
            seat = self._seat_in(self.env)
        self._live.read(observation, info, seat)
        if self.env is None:
            self._read_alone(observation, info, self._live.position.mover)
        else:
            self._enter(self._find())
            self._recent = [self.position.state.copy()]

    def _seat_in(self, env: Any) -> int:
        try:
            return env.possible_agents.index(env.agent_selection)
        except AttributeError:
            raise GameError(f"env must be the AECEnv that is being played, not {env!r}") from None

    def _key(self, observation: Any, info: Any, seat: int) -> tuple[int, np.ndarray]:
        if self._flattener and self.doubts:
            self._glimpse.planes[:] = self._flattener.flatten(observation, seat)
        seen = self._live.position
        return seen.key, seen.legal[: seen.count]

    def _after(self, state: np.ndarray, action: int) -> np.ndarray:
        after = np.zeros_like(state)
        self._whole.advance(state, action, after)
        return after

    def _nearby(self) -> Iterator[np.ndarray]:
        """Unfinished states, breadth first from the recent ones and from a new game's."""
        model, legal = self._whole, np.zeros(self._whole.width, np.int64)
        waiting = deque([iter([*self._recent, model.position().state])])
        while waiting:
            for state in waiting.popleft():
                if model.mover(state) != OVER:
                    actions = legal[: model.legal(state, legal)].tolist()
                    waiting.append(map(self._after, itertools.repeat(state), actions))
                    yield state

    def _find(self) -> np.ndarray:
        model, seen = self._whole, self._live.position
        for state in itertools.islice(self._nearby(), _MOST_TRIED):
            if model.mover(state) == seen.mover and model.key(state, seen.mover) == seen.key:
                return state
        raise GameError(
            'a player with model = "copy" follows a game move by move, and cannot tell how this '
            "position came about; ask it at each of its turns, from the start of the game"
        )
