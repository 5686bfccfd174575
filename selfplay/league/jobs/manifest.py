"""What a run folder records about its league, and whether a resumed league is the same one."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from selfplay.errors import SpecError
from selfplay.games.live.description import reading_of
from selfplay.league.jobs.plan import Plan
from selfplay.league.runs.run import jobs_of, number_ranges
from selfplay.storage.files import digest

_PACKAGES = ("selfplay-league", "pettingzoo", "numpy", "numba", "pandas", "scipy")
# More seeds add jobs, and the table limit can only stop a job; neither changes a result.
_FREE_KEYS = ("seeds", "limits.table_mb")


def make_manifest(plan: Plan) -> dict[str, Any]:
    league, engines = plan.league, plan.engines.values()
    return {
        "versions": {package: version(package) for package in _PACKAGES},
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
        "inputs": {path: digest(file) for path, file in plan.files.items()},
        "agent_files": {},
        "ancestors": {name: sorted(league.ancestors(name)) for name in league.agents},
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


def require_same_league(old: dict[str, Any], new: dict[str, Any]) -> None:
    changes = list(_differences(old["league"], new["league"], ""))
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
            "A resume may only add seeds; run this league in a new folder"
        )
