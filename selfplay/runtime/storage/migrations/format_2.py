"""The step from format 2 to format 3, for all but the arrays of learners."""

from typing import Any

from selfplay.arrays import Arrays
from selfplay.games.sides import Sides
from selfplay.options import DEFAULT_STATES


def manifest_from_2(manifest: dict[str, Any]) -> None:
    """A run goes on with the seating that it began with, which knew no teams."""
    kind = Sides.together if manifest.get("paid_alike") else Sides.alone
    reading = manifest.setdefault("reading", {})
    reading.pop("paid_alike", None)
    reading["sides"] = kind(manifest.get("seats", 2)).plain()
    limits = manifest["league"].get("limits", {})
    if limits.get("states") == DEFAULT_STATES:  # the default was written out, and meant no more
        del limits["states"]


def agent_from_2(meta: dict[str, Any], arrays: Arrays) -> None:
    game = meta["game"]
    if game.pop("paid_alike", False):
        game["sides"] = Sides.together(game["seats"]).plain() | {"found": True}


def checkpoint_from_2(meta: dict[str, Any], arrays: Arrays) -> None:
    for agent in meta.get("agents", ()):
        agent_from_2(agent, {})
