"""What a run folder records about its league, and whether a resumed league is the same one."""

import itertools
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from selfplay.budget import UNITS
from selfplay.errors import SpecError
from selfplay.games.live.description import reading_of
from selfplay.league.file.league import League, stages_of
from selfplay.options import DEFAULT_STATES
from selfplay.players.registry import PLAYERS
from selfplay.runtime.jobs.plan import Plan
from selfplay.runtime.jobs.user_code import user_code
from selfplay.runtime.runs.run import Run, jobs_of, number_ranges
from selfplay.runtime.storage.project import describe_project

_PACKAGES = (
    *("selfplay-league", "pettingzoo", "gymnasium", "numpy", "numba", "pandas", "scipy"),
    *("torch", "open_spiel"),
)
# More seeds add jobs, and the table limit can only stop a job; none of these changes a job.
_FREE_KEYS = ("seeds", "limits.table_mb", "tensorboard", "cross_play", "workers")


@cache
def _versions() -> dict[str, str]:
    versions = {}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


def make_manifest(plan: Plan, run: Path) -> dict[str, Any]:
    league, engines = plan.league, plan.engines.values()
    return {
        "versions": _versions(),
        "earlier_versions": [],
        "engine": "+".join(sorted({engine.name for engine in engines})),
        "engines": {name: engine._asdict() for name, engine in plan.engines.items()},
        "seats": plan.game.seats,
        "has_stakes": plan.game.has_stakes,
        "paid_alike": plan.game.sides.is_cooperative,
        "sides_are_alike": plan.game.sides.are_alike,
        "reading": reading_of(plan.game.description),
        "league": json.loads(json.dumps(league.plain())),
        **describe_project(league.folder, run),
        "code": {name: source.digest for name, source in user_code(league).items()},
        "changed_code": [],
        "unimportable": league.unimportable(),
        "inputs": plan.digests,
        "agent_files": {},
        "ancestors": {name: sorted(league.ancestors(name)) for name in league.agents},
        "needs": {
            name: sorted({*league.needs(name), *league.ties(name).group}) for name in league.agents
        },
        "groups": list(map(list, league.groups)),
        "units": {name: agent.budget.unit for name, agent in league.agents.items()},
        "outside_costs": plan.outside_costs(),
        "jobs": {
            name: dict.fromkeys(map(str, league.settings.seeds), "pending")
            for name in league.agents
        },
    }


def _differences(old: Any, new: Any, key: str) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if key == "limits.states":
        old, new = old or DEFAULT_STATES, new or DEFAULT_STATES
    if old == new or key in _FREE_KEYS or key.endswith(".learner.device"):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old is None or new is None:
        yield f"{key} is {'new' if old is None else 'gone'}"
    else:
        yield f"{key} was {json.dumps(old)} and is now {json.dumps(new)}"


def _unextended(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The new agent, less its further stages and the further budget of what was its last."""
    before, stages = stages_of(old), [dict(stage) for stage in stages_of(new)]
    own = {key: value for key, value in new.items() if key not in ("stages", *stages[0])}
    if len(stages) < len(before):
        return own | {"stages": stages}
    del stages[len(before) :]
    for unit in set(UNITS).intersection(stages[-1], before[-1]):
        stages[-1][unit] = min(stages[-1][unit], before[-1][unit])
    # Left out, it meant the agent's total, so that stating the total is no change.
    total = sum(stage.get("games", 0) for stage in before)
    if isinstance(learner := own["learner"], dict) and "anneal_games" not in old["learner"]:
        own["learner"] = {
            key: x for key, x in learner.items() if (key, x) != ("anneal_games", total)
        }
    return own | ({"stages": stages} if "stages" in old else stages[0])


def require_same_league(old: dict[str, Any], new: dict[str, Any]) -> None:
    """Or the same with more seeds, agents or stages, or with a greater budget."""
    before, after = old["league"]["agents"], new["league"]["agents"]
    agents = {name: _unextended(before[name], after[name]) for name in before if name in after}
    changes = list(_differences(old["league"], new["league"] | {"agents": agents}, ""))
    changes += [
        f"the new agent {name} would take the place of the player of that name"
        for name in after.keys() - before.keys()
        if name in PLAYERS and any(name in new["needs"][each] for each in agents)
    ]
    grouped = {name: group for group in old["groups"] for name in group}
    changes += [
        f"{name} would train together with {other}, which had to finish before it"
        for group in new["groups"]
        for name, other in itertools.permutations(group, 2)
        if other in old["ancestors"].get(name, ()) and other not in grouped.get(name, ())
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
            "A resume may only add seeds, agents, later stages, and budget to a last stage; "
            "run this league in a new folder"
        )


def changed_code(earlier: Run, league: League, is_accepted: bool) -> list[str]:
    """The user's files that have changed since results in the run were made with them."""
    begun = {job.agent for job in (*earlier.finished, *earlier.logs.covered)} & league.agents.keys()
    recorded = earlier.manifest["code"]
    changed = sorted(
        source.place
        for name, source in (user_code(league, begun).items() if begun else ())
        if recorded.get(name, source.digest) != source.digest
    )
    if changed and not is_accepted:
        raise SpecError(
            f"cannot resume: your code in {', '.join(changed[:5])} has changed since this run "
            "began, so old and new results would be mixed. Undo the change, or run the league in "
            "a new folder. If the change cannot affect results, go on with --accept-changed-code "
            "(accept_changed_code=True)"
        )
    return changed
