"""Reads a league from a file or a dict, and refuses what is wrong with its text."""

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from selfplay.algorithms.registry import LEARNERS
from selfplay.budget import UNITS, Budget
from selfplay.errors import SpecError, StorageError, unknown
from selfplay.league.file.league import League
from selfplay.league.file.names import check_names
from selfplay.league.file.overriding import with_budget
from selfplay.league.file.schema import Agent, Mix, Settings, Stage
from selfplay.league.file.sweeps import expand, varies_budget
from selfplay.notation import Spec
from selfplay.numerals import read_float
from selfplay.options import located
from selfplay.runtime.storage.files import as_path
from selfplay.runtime.storage.project import find_project
from selfplay.runtime.storage.run_folder import RunFolder
from selfplay.specs.imports import look_for_modules_in
from selfplay.specs.learners import resolve_learner

Source = str | os.PathLike[str] | Mapping[str, Any] | None
_MERGED = ("limits", "evaluation")


def default_text() -> str:
    return files("selfplay.league.file").joinpath("default.toml").read_text(encoding="utf-8")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text, parse_float=read_float)
    except OSError as error:
        raise SpecError(f"cannot read the league file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SpecError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # As a literal, the line shows what cannot be seen, such as a non-breaking space.
        place, lines = re.search(r"at line (\d+)", str(error)), text.split("\n")
        line = f": {lines[int(place[1]) - 1][:200]!r}" if place else ""
        raise SpecError(f"{path} is not valid TOML: {error}{line}") from None


def read_league(
    source: Source,
    overrides: Mapping[str, Any],
    folder: Path | None = None,
    earlier: Mapping[str, Any] | None = None,
) -> League:
    """`overrides` replace top-level keys or add to their tables. A budget is every agent's.

    `earlier` has the resolved agents of the run that this league resumes.
    """
    settings = dict(overrides)
    budget = _budget_among({unit: settings.pop(unit, None) for unit in UNITS})
    if source is None:
        document = tomllib.loads(default_text())
        if budget:
            del document["evaluation"]["every"]
    elif isinstance(source, Mapping):
        document = dict(source)
    elif isinstance(source, str | os.PathLike):
        path = as_path(source)
        document, folder = read_toml(path), folder or _folder_of(path)
    else:
        raise SpecError(f"a league is a path, a dict like the file, or None, not {source!r}")
    for key, value in settings.items():
        tables = isinstance(value, Mapping) and isinstance(document.get(key), Mapping)
        document[key] = {**document[key], **value} if tables and key in _MERGED else value
    return _league(document, budget, (folder or Path()).resolve(), earlier or {})


def _budget_among(amounts: dict[str, Any]) -> Budget | None:
    if all(amount is None for amount in amounts.values()):
        return None
    return Stage.check(amounts | {"opponents": "self"}).budget


def _folder_of(path: Path) -> Path:
    """Where the file's paths start. A run's own file keeps those of the league that made it."""
    run = RunFolder(path.parent)
    if path == run.league_file and run.manifest_file.is_file():
        with suppress(StorageError):  # the manifest is some other program's
            return find_project(run.read_manifest(), run.path)
    return path.parent


def _refuse_unknown(table: Mapping[str, Any], known: list[str]) -> None:
    for key in table:
        if key not in known:
            raise SpecError(unknown("key", key, known))


def _league(
    document: dict[str, Any], budget: Budget | None, folder: Path, earlier: Mapping[str, Any]
) -> League:
    look_for_modules_in(folder)
    if misplaced := document.keys() & {*Agent.model_fields, *Stage.model_fields}:
        raise SpecError(f"{min(misplaced)}: belongs to an agent, under its [agents.NAME]")
    _refuse_unknown(document, [*Settings.model_fields, "agents"])
    tables = document.pop("agents", None)
    settings = Settings.check(document)
    if not isinstance(tables, Mapping) or not tables:
        raise SpecError("agents: a league needs at least one table such as [agents.NAME]")
    check_names(map(str, tables))
    variants = []
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            raise SpecError(f"agents.{name}: should be a table, [agents.{name}], not {table!r}")
        with located(f"agents.{name}.sweep"):
            if budget and varies_budget(table):
                raise SpecError(
                    f"varies the budget, which the override of {budget.unit} would undo; drop one"
                )
            variants += expand(str(name), table, settings.limits)
    check_names(name for name, _ in variants)
    agents = {}
    for name, table in variants:
        with located(f"agents.{name}"):
            agent = _agent(dict(table), budget)
            recorded = _agent(dict(earlier[name]), None) if name in earlier else None
            if budget and agent.budget.unit != budget.unit:  # its interval is in the old unit
                evaluation = settings.evaluation.model_copy(update={"every": None})
                settings = settings.model_copy(update={"evaluation": evaluation})
            agent = with_budget(agent, budget, recorded) if budget else agent
            with located("learner"):
                learner = _learner(agent.learner, recorded)
            stages = _with_self_play(agent, recorded)
            agents[name] = agent.model_copy(update={"learner": learner, "stages": stages})
    return League(settings, agents, folder)


def _agent(table: dict[str, Any], usual_budget: Budget | None) -> Agent:
    _refuse_unknown(table, [*Agent.model_fields, *Stage.model_fields, "sweep"])
    stage = {key: table.pop(key) for key in Stage.model_fields if key in table}
    if "stages" not in table:
        if usual_budget and stage.keys().isdisjoint(UNITS):
            stage[usual_budget.unit] = usual_budget.amount
        table["stages"] = [Stage.check(stage)]
    elif misplaced := [key for key in stage if key != "partners"]:
        raise SpecError(f"{misplaced[0]}: with stages, this belongs inside each stage")
    elif isinstance(table["stages"], list | tuple):
        table["stages"] = [stage | s if isinstance(s, dict) else s for s in table["stages"]]
    return Agent.check(table)


def _with_self_play(agent: Agent, recorded: Agent | None) -> list[Stage]:
    """A bare `past` that stands alone gets one game in five, and `self` the rest.

    Snapshots are stale and never explore, so on their own they seldom punish the agent's mistakes.
    A mixture is made for a pure pool, and a resumed run keeps the stages that it began with.
    """

    def is_bare(stage: Stage) -> bool:
        return [entry.spec for entry in stage.opponents or ()] == [Spec("past")]

    began_with = recorded.stages if recorded else ()
    pure = {place for place, stage in enumerate(began_with) if is_bare(stage)}
    usual = Mix.check({"opponents": ["self(weight=4)", "past"]}).opponents
    return [
        stage.model_copy(update={"opponents": usual})
        if is_bare(stage) and place not in pure and not agent.mixture
        else stage
        for place, stage in enumerate(agent.stages)
    ]


def _learner(spec: Spec, recorded: Agent | None) -> Spec:
    """On a resume, an option that is left to be worked out keeps any value that was recorded."""
    resolved = resolve_learner(spec)
    if recorded is None or recorded.learner.name != spec.name or spec.name not in LEARNERS:
        return resolved
    known = LEARNERS[spec.name].Options.model_fields
    kept = {name: value for name, value in recorded.learner.options.items() if name in known}
    return resolve_learner(Spec(spec.name, kept | resolved.options))
