"""Self-play leagues for PettingZoo games. Importing this registers our environments."""

from pkgutil import resolve_name as _resolve_name
from typing import TYPE_CHECKING, Any

import gymnasium as _gymnasium

from selfplay.errors import SelfplayError  # and with it `selfplay_envs`, which registers the games

if TYPE_CHECKING:
    from selfplay.api.comparing import compare
    from selfplay.api.evaluating import evaluate
    from selfplay.api.exporting import export
    from selfplay.api.ladder import ladder
    from selfplay.api.league_env import LeagueEnv, LeagueVectorEnv
    from selfplay.api.matches import match
    from selfplay.api.players import player
    from selfplay.api.running import load_run, run_league
    from selfplay.api.solving import convergence
    from selfplay.api.tournaments import tournament
    from selfplay.api.watching import watch
    from selfplay.players.batched import batched
    from selfplay.players.player import Player
    from selfplay.runtime.runs.run import Run

# Imported on first use, since numba and pandas take seconds to load.
_HOMES = {
    "LeagueEnv": "api.league_env",
    "LeagueVectorEnv": "api.league_env",
    "Player": "players.player",
    "Run": "runtime.runs.run",
    "batched": "players.batched",
    "compare": "api.comparing",
    "convergence": "api.solving",
    "evaluate": "api.evaluating",
    "export": "api.exporting",
    "ladder": "api.ladder",
    "load_run": "api.running",
    "match": "api.matches",
    "player": "api.players",
    "run_league": "api.running",
    "tournament": "api.tournaments",
    "watch": "api.watching",
}

__all__ = [
    "LeagueEnv",
    "LeagueVectorEnv",
    "Player",
    "Run",
    "SelfplayError",
    "batched",
    "compare",
    "convergence",
    "evaluate",
    "export",
    "ladder",
    "load_run",
    "match",
    "player",
    "run_league",
    "tournament",
    "watch",
]

_gymnasium.register(
    "selfplay/League-v0", "selfplay:LeagueEnv", vector_entry_point="selfplay:LeagueVectorEnv"
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selfplay' has no attribute {name!r}")
    globals()[name] = _resolve_name(f"selfplay.{_HOMES[name]}:{name}")
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
