"""Reads a league from a file or a dict, and refuses what is wrong with its text."""

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from selfplay.errors import SpecError, StorageError, unknown
from selfplay.league.file.league import League, stages_of
from selfplay.league.file.names import check_names
from selfplay.league.file.schema import Agent, Planned, Settings, Stage
from selfplay.league.file.sweeps import expand, varies_games
from selfplay.numerals import read_float
from selfplay.options import located
from selfplay.runtime.storage.files import as_path
from selfplay.runtime.storage.project import find_project
from selfplay.runtime.storage.run_folder import RunFolder
from selfplay.specs.imports import look_for_modules_in
from selfplay.specs.learners import annealing_over, resolve_learner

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
    """`overrides` replace top-level keys or add to their tables; `games` sets every total.

    `earlier` has the resolved agents of the run that this league resumes, whose defaults stay.
    """
    settings = dict(overrides)
    games = settings.pop("games", None)
    if source is None:
        document = tomllib.loads(default_text())
        if games is not None:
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
    return _league(document, games, (folder or Path()).resolve(), earlier or {})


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
    document: dict[str, Any], games: Any, folder: Path, earlier: Mapping[str, Any]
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
            if games is not None and varies_games(table):
                raise SpecError("varies games, which the override of games would undo; drop one")
            variants += expand(str(name), table, settings.limits)
    check_names(name for name, _ in variants)
    agents = {}
    for name, table in variants:
        with located(f"agents.{name}"):
            agents[name] = _agent(dict(table), games, earlier.get(name))
    return League(settings, agents, folder)


def _agent(table: dict[str, Any], games: Any, earlier: Mapping[str, Any] | None) -> Agent:
    _refuse_unknown(table, [*Agent.model_fields, *Stage.model_fields, "sweep"])
    stage = {key: table.pop(key) for key in Stage.model_fields if key in table}
    if "stages" not in table:
        table["stages"] = [Stage.check(stage if games is None else stage | {"games": games})]
    elif stage:
        raise SpecError(f"{next(iter(stage))}: with stages, this belongs inside each stage")
    agent = Agent.check(table)
    before = [Stage.check(stage) for stage in stages_of(earlier)] if earlier else []
    if games is not None:
        total = Stage.check({"games": games, "opponents": "self"}).games
        stages = _lengthened(agent, before, total) or _scaled(agent, total)
        agent = agent.model_copy(update={"stages": stages})
    agent = agent.model_copy(update={"stages": _with_plans(agent, before)})
    with located("learner"):
        learner = resolve_learner(annealing_over(agent.learner, agent.budgets[0]))
    return agent.model_copy(update={"learner": learner})


def _lengthened(agent: Agent, before: list[Stage], total: int) -> list[Stage] | None:
    """On a resume, a greater total goes to the last stage, since the others have been played."""
    played = [stage.games for stage in before[:-1]]
    if len(before) != len(agent.stages) or total < sum(stage.games for stage in before):
        return None
    first_total = before[0].planned.total if before[0].planned else sum(played) + before[-1].games
    ways = agent.stages, _scaled(agent, first_total)
    if played not in ([stage.games for stage in stages[:-1]] for stages in ways):
        return None
    counts = zip(agent.stages, [*played, total - sum(played)], strict=True)
    return [stage.model_copy(update={"games": games}) for stage, games in counts]


def _with_plans(agent: Agent, before: list[Stage]) -> list[Stage]:
    """Once an agent's total has changed, each stage that it had keeps the sizes it had."""
    stages, total = list(agent.stages), sum(stage.games for stage in before)
    for place, (stage, old) in enumerate(zip(stages, before, strict=False)):
        planned = Planned(games=old.games, total=total) if total != agent.games else None
        stages[place] = stage.model_copy(
            update={"planned": stage.planned or old.planned or planned}
        )
    return stages


def _scaled(agent: Agent, total: int) -> list[Stage]:
    """The stages in their proportions, each with at least one game."""
    stages, asked, given = [], 0, 0
    for stage in agent.stages:
        asked += stage.games
        games = max(1, asked * total // agent.games - given)
        given += games
        stages.append(stage.model_copy(update={"games": games}))
    return stages
