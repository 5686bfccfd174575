"""What a run folder records about its league, and whether a resumed league is the same one."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

from selfplay.errors import SpecError
from selfplay.games.live.description import reading_of
from selfplay.league.file.league import stages_of
from selfplay.players.registry import PLAYERS
from selfplay.runtime.jobs.plan import Plan
from selfplay.runtime.runs.run import jobs_of, number_ranges

_PACKAGES = ("selfplay-league", "pettingzoo", "numpy", "numba", "pandas", "scipy")
# More seeds add jobs, and the table limit can only stop a job; none of these changes a job.
_FREE_KEYS = ("seeds", "limits.table_mb", "tensorboard", "cross_play")
_version = cache(version)


def make_manifest(plan: Plan) -> dict[str, Any]:
    league, engines = plan.league, plan.engines.values()
    return {
        "versions": {package: _version(package) for package in _PACKAGES},
        "earlier_versions": [],
        "engine": "+".join(sorted({engine.name for engine in engines})),
        "engines": {name: engine._asdict() for name, engine in plan.engines.items()},
        "seats": plan.game.seats,
        "has_stakes": plan.game.has_stakes,
        "paid_alike": plan.game.paid_alike,
        "reading": reading_of(plan.game.description),
        "league": json.loads(json.dumps(league.plain())),
        "folder": str(league.folder),
        "unimportable": league.unimportable(),
        "inputs": plan.digests,
        "agent_files": {},
        "ancestors": {name: sorted(league.ancestors(name)) for name in league.agents},
        "needs": {name: sorted(league.needs(name)) for name in league.agents},
        "jobs": {
            name: dict.fromkeys(map(str, league.settings.seeds), "pending")
            for name in league.agents
        },
    }


def _differences(old: Any, new: Any, key: str) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if old == new or key in _FREE_KEYS:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old is None or new is None:
        yield f"{key} is {'new' if old is None else 'gone'}"
    else:
        yield f"{key} was {json.dumps(old)} and is now {json.dumps(new)}"


def _unextended(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The new agent, less its further stages and the further games of what was its last."""
    before, stages = stages_of(old), [dict(stage) for stage in stages_of(new)]
    own = {key: value for key, value in new.items() if key not in ("stages", *stages[0])}
    if len(stages) < len(before):
        return own | {"stages": stages}
    del stages[len(before) :]
    stages[-1]["games"] = min(stages[-1]["games"], before[-1]["games"])
    total = sum(stage["games"] for stage in before)
    for stage, earlier in zip(stages, before, strict=True):
        if stage.get("planned") == {"games": earlier["games"], "total": total}:
            stage["planned"] = earlier.get("planned")
    return own | ({"stages": stages} if "stages" in old else stages[0])


def require_same_league(old: dict[str, Any], new: dict[str, Any]) -> None:
    """Or the same with more seeds, agents, stages or games."""
    before, after = old["league"]["agents"], new["league"]["agents"]
    agents = {name: _unextended(before[name], after[name]) for name in before if name in after}
    changes = list(_differences(old["league"], new["league"] | {"agents": agents}, ""))
    changes += [
        f"the new agent {name} would take the place of the player of that name"
        for name in after.keys() - before.keys()
        if name in PLAYERS and any(name in new["needs"][each] for each in agents)
    ]
    changes += [
        f"the file {path} has changed"
        for path, before in old["inputs"].items()
        if new["inputs"].get(path, before) != before
    ]
    old_seeds, new_seeds = ({job.seed for job in jobs_of(m["league"])} for m in (old, new))
    if dropped := sorted(old_seeds - new_seeds):
        changes.append(f"seeds no longer has {number_ranges(dropped)}")
    if changes:
        raise SpecError(
            f"cannot resume a different league: {'; '.join(changes[:5])}. "
            "A resume may only add seeds, agents, later stages, and games to a last stage; "
            "run this league in a new folder"
        )
