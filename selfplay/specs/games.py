"""From an environment's spec, or a saved description, to a game."""

import json
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import pettingzoo

from selfplay.errors import SpecError, StorageError, unknown
from selfplay.games.built_in import BuiltInGame
from selfplay.games.game import Description, Game
from selfplay.games.live import LiveGame, describe_env
from selfplay.notation import Spec, parse_spec
from selfplay.options import Count, Limits, Options
from selfplay.specs.imports import load_code, names_code
from selfplay.values.store import Arrays
from selfplay_envs.catalog import GAMES

DEFAULT_ENV = "selfplay/tictactoe-v0"


class GameOptions(Options):
    """What a league, `evaluate`, `match` and `tournament` can say about how to treat a game."""

    mapped: bool = False
    history: bool = False
    max_moves: Count | None = None
    limits: Limits = Limits()


def env_spec(env: Any) -> Spec:
    """As `parse_spec`, but an environment that is already made will also do."""
    if not isinstance(env, pettingzoo.AECEnv):
        return parse_spec(env)
    if env is env.unwrapped and str(env) in GAMES:
        return Spec(str(env), env.metadata["options"])
    return Spec(str(env), target=lambda: env)


def make_game(spec: Spec, options: GameOptions) -> Game:
    if spec.target is None and spec.name in GAMES:
        return _built_in(spec, options.limits)
    make_env = _env_factory(spec)
    env = make_env()
    description = {
        "kind": "live",
        "env": {"name": spec.name, **spec.options},
        **describe_env(env),
        "history": options.history,
    }
    return LiveGame(description, make_env, options.limits, options.max_moves)


def restore_game(
    description: Description, arrays: Arrays, limits: Limits, env: Spec | None
) -> Game:
    """The game that `Game.description` and `Game.export` came from.

    Code that the description names is never imported: only `env`, which the caller vouches for.
    """
    named = parse_spec(description["env"])
    if description["kind"] == "built_in" and named.name in GAMES:
        return _built_in(named, limits)

    def make_env() -> pettingzoo.AECEnv:
        if env is None and named.name not in pettingzoo.aec_registry:
            raise SpecError(f"a saved agent never imports its game, {named.name}; give it as env")
        return _env_factory(env or named)()

    if description["kind"] == "live":
        return LiveGame(description, make_env, limits)
    raise StorageError(f"this release does not know the game {named}; upgrade selfplay-league")


def _built_in(spec: Spec, limits: Limits) -> Game:
    return _cached_built_in(spec.name, json.dumps(spec.plain()), limits, threading.get_ident())


# A game keeps its graph, which is slow to build, and an environment, which threads cannot share.
@lru_cache(maxsize=8)
def _cached_built_in(name: str, spec: str, limits: Limits, thread: int) -> Game:
    return BuiltInGame(name, parse_spec(json.loads(spec)).options, limits)


def _env_factory(spec: Spec) -> Callable[[], pettingzoo.AECEnv]:
    if names_code(spec):
        return partial(load_code(spec), **spec.options)
    if spec.name not in pettingzoo.aec_registry:
        raise SpecError(unknown("environment", spec.name, pettingzoo.aec_registry))
    return partial(pettingzoo.make, "aec", spec.name, **spec.options)
