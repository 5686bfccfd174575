"""The one writer of a run folder."""

import time
from typing import Any

from selfplay.errors import StorageError
from selfplay.league.jobs import Outcome
from selfplay.league.logs import merge_logs, write_game_log
from selfplay.league.manifest import make_manifest, require_same_league
from selfplay.league.plan import Plan
from selfplay.league.run import Run, jobs_of
from selfplay.league.training import CHECKPOINT
from selfplay.storage.archive import unpack
from selfplay.storage.files import read_bytes, write_atomically
from selfplay.storage.run_folder import Job, RunFolder
from selfplay.terminal import note

_MANIFEST_SECONDS = 5


def require_usable(folder: RunFolder, resume: bool) -> None:
    if folder.is_unused() or (resume and folder.manifest_file.exists()):
        return
    if folder.manifest_file.exists():
        raise StorageError(f"{folder.path} already holds a run; resume it or choose another folder")
    raise StorageError(f"{folder.path} is not empty and holds no run; choose another folder")


class Ledger:
    """Make one only while holding the folder's lock."""

    def __init__(self, folder: RunFolder, plan: Plan, resume: bool) -> None:
        require_usable(folder, resume)
        self.folder = folder
        self.plan = plan
        self.manifest: dict[str, Any] = make_manifest(plan)
        self.done: set[Job] = set()
        self.errors: dict[Job, str] = {}
        if folder.manifest_file.exists():
            self._take_over(Run(folder.path))
        self._write_manifest()
        write_atomically(folder.league_file, plan.league.toml().encode())

    def _take_over(self, earlier: Run) -> None:
        require_same_league(earlier.manifest, self.manifest)
        for agent, seed in zip(earlier.final["agent"], earlier.final["seed"], strict=True):
            self._mark_done(Job(agent, seed))
        self.manifest["earlier_versions"] = earlier.manifest["earlier_versions"]
        if earlier.manifest["versions"] != self.manifest["versions"]:
            self.manifest["earlier_versions"].append(earlier.manifest["versions"])
            note("This run began under other package versions; its manifest keeps both.")
        for job in jobs_of(self.manifest["league"]):
            if checkpoint := self.checkpoint(job):
                path = self.folder.checkpoint_file(job)
                try:
                    unpack(checkpoint, CHECKPOINT, str(path))
                except StorageError as error:
                    note(f"{error}, so that seed starts again.")
                    path.unlink()

    def _mark_done(self, job: Job) -> None:
        self.done.add(job)
        self.manifest["jobs"][job.agent][str(job.seed)] = "done"

    def _write_manifest(self) -> None:
        errors = [{**job._asdict(), "error": error} for job, error in self.errors.items()]
        self.folder.write_manifest(self.manifest | {"errors": errors})
        self._written = time.monotonic()

    def inputs(self, job: Job) -> dict[str, bytes]:
        return {
            name: self.plan.files.get(name) or read_bytes(self.folder.agent_file(name, job.seed))
            for name in self.plan.league.inputs(job.agent)
        }

    def checkpoint(self, job: Job) -> bytes | None:
        path = self.folder.checkpoint_file(job)
        return read_bytes(path) if path.exists() else None

    def record(self, job: Job, outcome: Outcome) -> None:
        if outcome.error is not None:
            self.errors[job] = outcome.error
            self.manifest["jobs"][job.agent][str(job.seed)] = "failed"
        elif outcome.checkpoint is not None:
            write_atomically(self.folder.checkpoint_file(job), outcome.checkpoint)
        elif outcome.logs is not None:
            for name, agent in outcome.agents.items():
                write_atomically(self.folder.agent_file(name, job.seed), agent)
            if outcome.game_log:
                write_game_log(self.folder, job, outcome.game_log, outcome.opponents)
            write_atomically(self.folder.logs_file(job), outcome.logs)
            self.folder.checkpoint_file(job).unlink(missing_ok=True)
            self._mark_done(job)
        if time.monotonic() > self._written + _MANIFEST_SECONDS:
            self._write_manifest()

    def close(self) -> None:
        merge_logs(self.folder, self.manifest["ancestors"])
        self._write_manifest()
        if not self.errors:
            self.folder.clear_work()
