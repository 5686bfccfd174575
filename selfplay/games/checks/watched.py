"""Sample games of a live environment that someone is waiting for."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pettingzoo import AECEnv

from selfplay.games.checks.playouts import global_generators_restored
from selfplay.games.game import Game
from selfplay.games.live.episode import Episode, without_guards
from selfplay.terminal import note

_PROGRESS_SECONDS = 10.0


class OutOfTime(Exception):
    pass


class WatchedEpisode(Episode):
    """It reports slow progress, and raises OutOfTime after `seconds`."""

    def __init__(self, game: Game, env: AECEnv, activity: str, seconds: float = math.inf) -> None:
        super().__init__(game, without_guards(env), copies=False)
        self.seconds, self.all_moves, self._activity = seconds, 0, activity
        self._began, self._next_note = time.monotonic(), _PROGRESS_SECONDS

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def speed(self) -> float:
        """In moves a second."""
        return self.all_moves / max(self.elapsed, 1e-9)

    def step(self, action: Any) -> bool:
        elapsed = self.elapsed
        if elapsed > self.seconds:
            raise OutOfTime
        if elapsed > self._next_note:
            note(f"{self._activity}: {self.all_moves:,} moves in {elapsed:.0f} s")
            self._next_note = elapsed + _PROGRESS_SECONDS
        self.all_moves += 1
        return super().step(action)


@contextmanager
def trial(game: Game) -> Iterator[WatchedEpisode]:
    """An episode in an environment of its own, so that sample games leave no mark on real ones."""
    shared = game.env
    with global_generators_restored():
        env = game.make_env()
        try:
            yield WatchedEpisode(game, env, f"Playing random games of {game.name}")
        finally:
            if env.unwrapped is not shared.unwrapped:
                env.close()
