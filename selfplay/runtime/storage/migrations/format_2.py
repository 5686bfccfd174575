"""The step from format 2 to format 3, for all but the arrays of learners."""

from typing import Any

import numpy as np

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
    for agent in manifest["league"]["agents"].values():
        _unplan(agent)


def _unplan(agent: dict[str, Any]) -> None:
    """Schedules now follow the budget. They were pinned to the total that it first had."""
    stages = agent.get("stages", [agent])
    for stage in stages:
        stage.pop("planned", None)
    learner = agent.get("learner")
    if isinstance(learner, dict) and learner.get("anneal_games") == sum(s["games"] for s in stages):
        del learner["anneal_games"]


def agent_from_2(meta: dict[str, Any], arrays: Arrays) -> None:
    game = meta["game"]
    if game.pop("paid_alike", False):
        game["sides"] = Sides.together(game["seats"]).plain() | {"found": True}


def checkpoint_from_2(meta: dict[str, Any], arrays: Arrays) -> None:
    for agent in meta.get("agents", ()):
        agent_from_2(agent, {})
    games, schedule = meta.pop("games"), meta.pop("schedule")
    meta["clock"] = {"games": games, "steps": 0, "knows_steps": False, "seconds": 0.0}
    meta["clock"] |= {"stage": schedule["stage"], "stage_start": meta.pop("stage_start")}
    meta["clock"] |= {"last_stop": games, "met_goal": False}
    meta |= {"round": 0, "published": [], "last_kept": -1, "restarts": [0] * 5}
    meta.setdefault("rows", {"evaluation": [], "training": [], "learning": []})
    # A finished job's state was stored just before its last results were logged.
    is_logged = meta.pop("undecided", False)
    meta["opponents"] = [
        _opponent_from_2(index, departed, is_logged, arrays)
        for index, departed in enumerate(schedule["departed"])
    ]


def _opponent_from_2(index: int, departed: list[Any], is_logged: bool, arrays: Arrays) -> Any:
    """Its tally ran on for ever, and each reader remembered how much of it they had seen."""
    own = f"opponents/{index}"
    taken = arrays.pop(f"opponents/results/{index}/taken")
    tally = arrays.pop(f"opponents/results/{index}/tally").reshape(taken.shape)
    is_pool = f"{own}/joined" in arrays
    joined = arrays[f"{own}/joined"].tolist() if is_pool else [None] * len(tally)
    unlogged: dict[int | None, np.ndarray] = {}
    for games, results in (
        () if is_logged else [*departed, *zip(joined, tally - taken, strict=True)]
    ):
        unlogged[games] = unlogged.get(games, 0) + np.asarray(results)
    facts: dict[str, Any] = {
        "unlogged": [["", -1 if games is None else games] for games in unlogged],
        "record": [0, 0, 0],
        "cost": [0, 0],
    }
    arrays[f"{own}/unlogged"] = np.reshape([*unlogged.values()], (-1, *tally.shape[1:]))
    arrays[f"{own}/tally"] = np.zeros_like(tally)
    if is_pool:
        facts["weighed_at"], facts["cost"][0] = arrays.pop(f"{own}/counts").tolist()
        facts |= {"seated": [["", games] for games in joined], "own": [], "leads": []}
        arrays[f"{own}/fresh"] = tally[..., :3].sum(axis=1) - arrays.pop(f"{own}/heard")
        arrays[f"{own}/weights"] = np.diff(arrays.pop(f"{own}/shares"), prepend=0)
    return facts
