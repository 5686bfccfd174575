"""Whether a live environment has chance, which neither a copy nor a map may have."""

import pickle
import random
from collections import deque
from collections.abc import Iterator
from enum import Enum
from itertools import pairwise, repeat
from logging import Logger
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import Space

from selfplay.games.checks.playouts import Playout, limited, playouts
from selfplay.games.copies.simulation import SEED
from selfplay.games.live.episode import Episode
from selfplay.games.live.replay import find_chance

# Work is counted in moves, so that no finding depends on the clock.
_GAMES, _MOVES = 100, 600
_RESET_SEEDS = 41, 7, 93, 58, 12, 77, 30, 64, 5, 86
_ATTRIBUTE_DEPTH = 4
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_NO_STATE = (Space, ModuleType, type, Logger, *_GENERATORS)


def _layers(env: Any) -> list[Any]:
    """The environment and those that it wraps."""
    return [env, *_layers(env.env)] if "env" in vars(env) else [env]


def _generator_states(env: Any) -> bytes:
    parts = (part for layer in _layers(env) for part in vars(layer).values())
    own = [part for part in parts if isinstance(part, _GENERATORS)]
    return pickle.dumps([random.getstate(), np.random.get_state(), own])


class Trial(Playout):
    """A random game that also notes the scores after each move, and any use of random numbers."""

    def __init__(self, episode: Episode) -> None:
        super().__init__(episode)
        self.totals = [self.returns]
        self._generators = _generator_states(episode.env)

    def play(self, episode: Episode, action: int) -> bool:
        playing = super().play(episode, action)
        self.totals.append(self.returns)
        return playing

    def finish(self, episode: Episode) -> None:
        super().finish(episode)
        self.moves = episode.moves
        self.drew_numbers = _generator_states(episode.env) != self._generators


def trial_games(episode: Episode) -> list[Trial]:
    return list(limited(playouts(episode, Trial, seeds=repeat(SEED)), _GAMES, _MOVES))


def evidence_of_chance(episode: Episode, trials: list[Trial]) -> str | None:
    for seed, trial in enumerate(trials, SEED + 1):
        if evidence := find_chance(episode, trial.moves, SEED, seed):
            return evidence
    # These two find chance that seldom changes anything.
    if any(trial.drew_numbers for trial in trials):
        return "it draws random numbers during a game"
    name = _dealt_attribute(episode)
    return name and f"reset gives {name} another value from game to game"


def _contents(value: Any, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    """The numbers, text and arrays that a value holds, each with the way to it."""
    if isinstance(value, Real | str | Enum):
        yield name, value
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield name, value.tobytes()
    elif isinstance(value, set | frozenset):
        yield name, frozenset(item for item in value if isinstance(item, Real | str | Enum))
    elif depth and isinstance(value, dict | list | tuple | deque):
        for place, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _contents(item, f"{name}[{place!r}]", depth - 1)
    elif depth and hasattr(value, "__dict__") and not isinstance(value, _NO_STATE):
        for part, held in vars(value).items():
            yield from _contents(held, f"{name}.{part}", depth - 1)


def _dealt_attribute(episode: Episode) -> str | None:
    """The name of one that differs between fresh games, such as a shuffled deck."""
    games = []
    episode.start(SEED)  # the first reset may leave something of the last game behind
    for seed in _RESET_SEEDS:
        episode.start(seed)
        games.append(dict(_contents(episode.env.unwrapped, "self", _ATTRIBUTE_DEPTH)))
    for name in games[0]:
        values = tuple(game[name] for game in games if name in game)
        if len(set(map(repr, values))) == 1 or values == _RESET_SEEDS:
            continue
        is_count = all(isinstance(a, Real) and a < b for a, b in pairwise(values))
        if not is_count:
            return name
    return None
