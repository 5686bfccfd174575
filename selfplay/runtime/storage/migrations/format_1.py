"""The step from format 1 to format 2."""

from typing import Any

import numpy as np

from selfplay.arrays import Arrays
from selfplay.games.graphs.mapped import fingerprint
from selfplay_envs.model import OVER

_FORMAT_1_OVER = 3
_FORMAT_1_SEATS = 2
_EVALUATION_COLUMNS = (
    *("agent", "games", "opponent", "seat", "win", "draw", "loss", "mean_return"),
    *("exact", "exploitability", "samples", "return_sd", "unseen"),
)
_TRAINING_COLUMNS = (
    *("games", "stage", "opponent", "snapshot", "seat"),
    *("wins", "draws", "losses", "mean_return"),
)


def manifest_from_1(manifest: dict[str, Any]) -> None:
    """A resumed league must equal the recorded one, so `ppo` gets its newer options."""
    for agent in manifest["league"]["agents"].values():
        learner = agent.get("learner")
        if isinstance(learner, dict) and learner.get("name") == "ppo":
            learner |= {"device": "auto", "threads": 1, "memory": 8}


def agent_from_1(meta: dict[str, Any], arrays: Arrays) -> None:
    meta["game"]["seats"] = _FORMAT_1_SEATS
    stored = {
        n.removeprefix("game/"): array for n, array in arrays.items() if n.startswith("game/")
    }
    # A damaged map keeps its old fingerprint, and so is refused.
    if stored and fingerprint(stored) == meta["game"]["map"]:
        movers = np.where(stored["movers"] == _FORMAT_1_OVER, OVER, stored["movers"])
        arrays["game/movers"] = stored["movers"] = movers
        meta["game"]["map"] = fingerprint(stored)


def checkpoint_from_1(meta: dict[str, Any], arrays: Arrays) -> None:
    # It held all its job's logs, of which nothing was on disk.
    meta["logged"] = 0
    meta["rows"] = {
        "evaluation": _named(meta.pop("evaluation"), _EVALUATION_COLUMNS),
        "training": _named(meta["schedule"]["rows"], _TRAINING_COLUMNS),
        "learning": [],
    }
    for name in arrays.keys() & {"log/roster", "log/snapshot"}:
        arrays[name] = arrays[name][:, None]
    # Tallies were emptied as they were taken; the running ones start from what was left.
    totals = meta["schedule"].pop("totals")
    departed: list[Any] = []
    while (tally := arrays.pop(f"opponents/tally/{(index := len(departed))}", None)) is not None:
        arrays[f"opponents/results/{index}/tally"] = tally
        taken = np.zeros_like(tally).reshape(-1, _FORMAT_1_SEATS, tally.shape[-1])
        arrays[f"opponents/results/{index}/taken"] = taken
        departed.append([rest for opponent, *rest in totals if opponent == index])
        _opponent_from_1(f"opponents/{index}/", arrays)
    meta["schedule"]["departed"] = departed


def _named(rows: list[list[Any]], columns: tuple[str, ...]) -> list[dict[str, Any]]:
    named = (dict(zip(columns, row, strict=True)) for row in rows)
    return [row | {"side": str(row["seat"])} for row in named]


def _opponent_from_1(prefix: str, arrays: Arrays) -> None:
    names = {name.removeprefix(prefix) for name in arrays if name.startswith(prefix)}
    if names >= {"joined", "fresh", "shares"}:  # a pool
        arrays[prefix + "heard"] = -arrays.pop(prefix + "fresh")
    elif names != {"strategy"}:  # not the best response, so a learner, which is now one of a team
        arrays |= {f"{prefix}0/{name}": arrays.pop(prefix + name) for name in names}
