"""The step from format 1 to format 2."""

import math
from typing import Any

import numpy as np

from selfplay.arrays import Arrays
from selfplay.games.graphs.mapped import fingerprint
from selfplay_envs.model import OVER

_FORMAT_1_OVER = 3
_FORMAT_1_SEATS = 2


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
    # A row gains nash_conv, the side (which was its seat), cut_short and random_return.
    meta["evaluation"] = [
        [*row, math.nan, str(row[3]), math.nan, math.nan] for row in meta["evaluation"]
    ]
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


def _opponent_from_1(prefix: str, arrays: Arrays) -> None:
    names = {name.removeprefix(prefix) for name in arrays if name.startswith(prefix)}
    if names >= {"joined", "fresh", "shares"}:  # a pool
        arrays[prefix + "heard"] = -arrays.pop(prefix + "fresh")
    elif names != {"strategy"}:  # not the best response, so a learner, which is now one of a team
        arrays |= {f"{prefix}0/{name}": arrays.pop(prefix + name) for name in names}
