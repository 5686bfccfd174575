"""Running a league, and opening a run."""

import contextlib
import itertools
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from selfplay.api.progress import TrainingDisplay, print_remarks
from selfplay.errors import JobError, SpecError
from selfplay.games.game import Description
from selfplay.games.own_rules import makes_rules
from selfplay.league.file.league import League
from selfplay.league.file.reading import Source, read_league
from selfplay.options import Count, Options, located
from selfplay.runtime.jobs.cross_play import play_cross_play
from selfplay.runtime.jobs.dispatch import Dispatcher
from selfplay.runtime.jobs.ledger import Ledger, require_usable
from selfplay.runtime.jobs.manifest import changed_code
from selfplay.runtime.jobs.plan import make_plan
from selfplay.runtime.jobs.tracking import (
    EventFiles,
    NewRows,
    Tracker,
    each_row,
    require_tensorboard,
)
from selfplay.runtime.jobs.trainings import Trainings, Watcher
from selfplay.runtime.jobs.workers import (
    BorrowedWorkers,
    DaskWorkers,
    LocalWorkers,
    Workers,
    cores,
    cores_a_job,
    threads_a_job,
)
from selfplay.runtime.runs.run import Run
from selfplay.runtime.storage.files import as_path, storage_errors
from selfplay.runtime.storage.project import find_project
from selfplay.runtime.storage.run_folder import RunFolder
from selfplay.specs.learners import require_device
from selfplay.terminal import note
from selfplay.training.logs import Row


class _Arguments(Options):
    jobs: Count | None


def run_league(
    league: Source = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    resume: bool = False,
    *,
    executor: Any = None,
    accept_changed_code: bool = False,
    progress: bool = True,
    report: bool = True,
    callback: Callable[[Row], object] | None = None,
    **overrides: Any,
) -> Run:
    """Train every agent of a league for every seed, and return the run.

    `league` is a path, a dict like the file, or None for the default league (or, when resuming,
    the run's own). `overrides` replace its top-level keys; `games=`, `steps=` or `minutes=`
    sets every agent's budget.
    `jobs` is the number of local processes, by default one a core; `executor`, a Dask client or
    a `concurrent.futures.Executor`, takes their place. `callback` is given each new row of the
    logs as a dict, in this process, with the log's name under "log". A resume is refused if your
    own code has changed since the run began, unless `accept_changed_code`.
    """
    if resume and out is None:
        raise SpecError("to resume, name the run's folder with out (--out)")
    folder = None if out is None else RunFolder(as_path(out))
    if folder:
        require_usable(folder, resume)
    if callback is not None and not callable(callback):
        raise SpecError(f"callback: give a function of one row, not {callback!r}")
    checked = _read(league, overrides, folder)
    _require_installed(checked, is_local=executor is None)
    workers = _choose_workers(checked, _Arguments.check({"jobs": jobs}).jobs, executor)
    reading, changed = _resumed(folder, checked, accept_changed_code)
    with contextlib.ExitStack() as held:
        held.callback(workers.close)
        workers.start()
        plan = make_plan(checked, reading)
        folder = folder or _new_folder()
        held.enter_context(folder.locked())
        ledger = Ledger(folder, plan, resume, changed)
        if progress:
            print_remarks(plan)
        if report:  # matplotlib takes half a second, which passes while the workers start
            from selfplay.report import page
        try:
            with contextlib.closing(workers):
                with _watchers(ledger, workers, progress, callback) as watchers:
                    idle = cores_a_job(checked, workers)
                    trainings = Trainings(ledger, workers.keep_residents, watchers, idle)
                    Dispatcher(workers).run(trainings.first())
                ledger.close()
                run = Run(folder.path)
                cross_play_error = play_cross_play(ledger, run, workers, progress)
        except BaseException:
            note(f"Stopped. To go on from here, resume {folder.path} (--resume --out).")
            raise
        if "field" in ledger.manifest:  # it has been written since the run was opened
            run = Run(folder.path)
        if report and len(run.final):
            page.write_report(run, plan.game)
    _raise_failures(ledger, run, cross_play_error)
    return run


def _require_installed(league: League, is_local: bool) -> None:
    if league.settings.tensorboard:
        require_tensorboard()
    if is_local:  # or else the jobs may run on machines with other devices
        for name, settings in league.agents.items():
            with located(f"agents.{name}.learner"):
                require_device(settings.learner)


def _resumed(
    folder: RunFolder | None, league: League, accepts_changes: bool
) -> tuple[Description | None, list[str]]:
    """How the run so far has read its environment, and the user's files that have changed."""
    if folder is None or folder.is_unused():
        return None, []
    earlier = Run(folder.path)
    changed = changed_code(earlier, league, accepts_changes)
    if not (earlier.finished or earlier.logs.covered):
        return None, changed
    reading = earlier.manifest["reading"]
    if changed:  # rules that play differently have been accepted too
        reading.pop("course", None)
    return reading, changed


def _raise_failures(ledger: Ledger, run: Run, cross_play_error: str | None) -> None:
    if ledger.errors:
        (name, seed), error = min(ledger.errors.items())
        raise JobError(
            f"{name}, seed {seed}, failed: {error}\n"
            f"{len(run.final)} jobs are saved in {run.path}. {len(ledger.errors)} failed; missing: "
            f"{run.describe_missing()}. Mend the cause and resume to run only those."
        )
    if cross_play_error:
        raise JobError(
            f"cross-play failed: {cross_play_error}\nEvery agent is saved in {run.path}. Mend the "
            "cause and resume, or go without it by cross_play = false (--no-cross-play)."
        )


@contextlib.contextmanager
def _watchers(
    ledger: Ledger, workers: Workers, progress: bool, callback: Callable[[Row], object] | None
) -> Iterator[list[Watcher]]:
    with contextlib.ExitStack() as stack:
        watchers: list[Watcher] = []
        trackers: list[Tracker] = []
        if progress:
            processes = workers.capacity if workers.keep_residents else 1
            watchers.append(stack.enter_context(TrainingDisplay(ledger, processes)).hear)
        if ledger.plan.league.settings.tensorboard:
            files = EventFiles(ledger.folder, ledger.plan)
            stack.callback(files.close)
            trackers.append(files.write)
        if callback:
            trackers.append(each_row(callback))
        if trackers:
            watchers.append(NewRows(ledger.logged, trackers).hear)
        yield watchers


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a run folder. It imports and runs nothing that the folder names."""
    run = Run(as_path(path))
    if run.missing:
        so_far = " Those begun have their logs so far." if run.logs.covered else ""
        note(f"{run.path} is unfinished. Missing: {run.describe_missing()}.{so_far}")
    return run


def _read(source: Source, overrides: dict[str, Any], folder: RunFolder | None) -> League:
    if folder is None or folder.is_unused():
        return read_league(source, overrides)
    manifest = folder.read_manifest()
    agents = manifest["league"]["agents"]
    if source is not None:
        return read_league(source, overrides, earlier=agents)
    if manifest["unimportable"]:
        names = ", ".join(manifest["unimportable"])
        raise SpecError(f"{names} cannot be imported; give the league again to resume this run")
    return read_league(manifest["league"], overrides, find_project(manifest, folder.path), agents)


def _choose_workers(league: League, jobs: int | None, executor: Any) -> Workers:
    if executor is not None and jobs is not None:
        raise SpecError("give jobs or an executor (--cluster), not both")
    is_dask = hasattr(executor, "get_executor")
    # loky and Dask send a class by value if they must, and `Rules` have no state to lose that way.
    sends_env = (executor is None or is_dask) and makes_rules(league.settings.env.target)
    if local := league.unimportable(but=league.settings.env if sends_env else None):
        if executor is not None or jobs != 1:
            note(f"Running in this process alone, since no other can import {', '.join(local)}.")
        return Workers()
    if executor is not None:
        return DaskWorkers(executor) if is_dask else BorrowedWorkers(executor)
    usual = max(1, cores() // threads_a_job(league))
    processes = min(jobs or usual, len(league.agents) * len(league.settings.seeds))
    return LocalWorkers(processes) if processes > 1 else Workers()


def _new_folder() -> RunFolder:
    parent = Path("runs")
    with storage_errors("write to", parent):
        parent.mkdir(exist_ok=True)
        for attempt in itertools.count():
            path = parent / (time.strftime("%Y-%m-%d-%H%M%S") + (f"-{attempt}" if attempt else ""))
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                break
    return RunFolder(path)
