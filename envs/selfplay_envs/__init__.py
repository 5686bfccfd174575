"""Games for PettingZoo, and `Rules` for writing more. Importing this package registers them."""

from pkgutil import resolve_name as _resolve_name
from typing import TYPE_CHECKING, Any

from selfplay_envs.catalog import register_games

if TYPE_CHECKING:
    from selfplay_envs.drawing import Cell, Drawing, Grid
    from selfplay_envs.model import CHANCE, OVER
    from selfplay_envs.rules import Rules

# Imported on first use, since numba is slow to load.
_HOMES = {"CHANCE": "model", "OVER": "model", "Rules": "rules"}
_HOMES |= dict.fromkeys(["Cell", "Drawing", "Grid"], "drawing")

__all__ = ["CHANCE", "OVER", "Cell", "Drawing", "Grid", "Rules"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selfplay_envs' has no attribute {name!r}")
    return _resolve_name(f"selfplay_envs.{_HOMES[name]}:{name}")


register_games()
