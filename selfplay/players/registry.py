"""The built-in players.

Each is a `Policy` with an `Options` model, made by `Class(game, options)`. Its docstring's first
line is what `selfplay list` shows.
"""

from typing import Any

from selfplay.players.uniform import Uniform

PLAYERS: dict[str, Any] = {
    "random": Uniform,
}
