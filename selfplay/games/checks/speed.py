"""A few timed random moves. They guide estimates and the number of processes, never a result."""

import pickle
import random
import time
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from selfplay.errors import GameError
from selfplay.games.checks.playouts import random_action
from selfplay.games.checks.watched import trial
from selfplay.games.game import Game
from selfplay.games.live.copying import can_pickle

_MOVES, _SECONDS = 200, 0.5


class Timing(NamedTuple):
    seconds_a_move: float
    obstacle: str | None  # why its games cannot be played in other processes with the same results


def _global_generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))


@lru_cache(maxsize=1)
def time_moves(game: Game) -> Timing:
    """In the live environment."""
    choices, infos = random.Random(0), []
    with trial(game) as episode:
        generators, began = _global_generators(), time.perf_counter()
        for moves in range(1, _MOVES + 1):
            with suppress(GameError):  # a rare fault should fail only the job that meets it
                if episode.playing:
                    infos.append(episode.views[episode.mover][1])
                    episode.step(random_action(episode, choices))
                else:
                    episode.start(moves)
            if (seconds := time.perf_counter() - began) > _SECONDS:
                break
        obstacle = None
        if _global_generators() != generators:
            obstacle = "its games share a global random generator"
        elif not can_pickle((infos, episode.views)):
            obstacle = "its observations or infos cannot be pickled"
    return Timing(seconds / moves, obstacle)
