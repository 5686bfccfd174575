"""The one writer of a run folder."""

import time
from typing import Any

from selfplay.errors import StorageError
from selfplay.league.file.names import rival_name
from selfplay.league.jobs.manifest import make_manifest, require_same_league
from selfplay.league.jobs.plan import Plan
from selfplay.league.jobs.task import Delivery
from selfplay.league.runs.logs import merge_logs, write_game_log
from selfplay.league.runs.run import Run
from selfplay.storage.files import digest, read_bytes, storage_errors, write_atomically
from selfplay.storage.run_folder import Job, RunFolder
from selfplay.terminal import note

_MANIFEST_SECONDS = 5
_WORK_PER_MANIFEST = 50  # a large league's is written less often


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
        self.manifest["agent_files"] = earlier.manifest["agent_files"]
        for job in earlier.finished:
            if self._is_whole(earlier, job):
                self._mark_done(job)
        self.manifest["earlier_versions"] = earlier.manifest["earlier_versions"]
        if earlier.manifest["versions"] != self.manifest["versions"]:
            self.manifest["earlier_versions"].append(earlier.manifest["versions"])
            note("This run began under other package versions; its manifest keeps both.")

    def _is_whole(self, earlier: Run, job: Job) -> bool:
        """Whether a finished job's files are all there. If not, training it again remakes them."""
        rivals = (rival_name(job.agent, place) for place in range(self.plan.game.seats - 1))
        names = [job.agent, *(n for n in rivals if self.plan.league.owners.get(n) == job.agent)]
        faults = []
        for name in names:
            try:
                earlier.agent_bytes(name, job.seed)
            except StorageError as error:
                faults.append(error)
                self.folder.set_aside(self.folder.agent_file(name, job.seed))
        if self.plan.league.settings.log_games:
            try:
                earlier.games_of(job)
            except StorageError as error:
                faults.append(error)
        if faults:
            note(f"{faults[0]}, so that seed is trained again.")
            for name in names:
                self.manifest["agent_files"].get(name, {}).pop(str(job.seed), None)
        return not faults

    def _mark_done(self, job: Job) -> None:
        self.done.add(job)
        self.manifest["jobs"][job.agent][str(job.seed)] = "done"

    def _write_manifest(self) -> None:
        begun = time.monotonic()
        errors = [{**job._asdict(), "error": error} for job, error in self.errors.items()]
        self.folder.write_manifest(self.manifest | {"errors": errors})
        spent = time.monotonic() - begun
        self._manifest_due = begun + max(_MANIFEST_SECONDS, _WORK_PER_MANIFEST * spent)

    def inputs(self, job: Job) -> dict[str, bytes]:
        return {
            name: self.plan.files.get(name) or read_bytes(self.folder.agent_file(name, job.seed))
            for name in self.plan.league.inputs(job.agent)
        }

    def checkpoint(self, job: Job) -> bytes | None:
        path = self.folder.checkpoint_file(job)
        return read_bytes(path) if path.exists() else None

    def drop_checkpoint(self, job: Job) -> None:
        path = self.folder.checkpoint_file(job)
        with storage_errors("remove", path):
            path.unlink()

    def record(self, job: Job, delivery: Delivery) -> None:
        if delivery.error is not None:
            self.errors[job] = delivery.error
            self.manifest["jobs"][job.agent][str(job.seed)] = "failed"
        elif delivery.checkpoint is not None:
            write_atomically(self.folder.checkpoint_file(job), delivery.checkpoint)
        elif delivery.logs is not None:
            for name, agent in delivery.agents.items():
                write_atomically(self.folder.agent_file(name, job.seed), agent)
                self.manifest["agent_files"].setdefault(name, {})[str(job.seed)] = digest(agent)
            if delivery.game_log:
                write_game_log(self.folder, job, delivery.game_log, delivery.opponents)
            write_atomically(self.folder.logs_file(job), delivery.logs)
            self.folder.checkpoint_file(job).unlink(missing_ok=True)
            self._mark_done(job)
        if time.monotonic() > self._manifest_due:
            self._write_manifest()

    def close(self) -> None:
        merge_logs(self.folder, self.manifest["ancestors"])
        self._write_manifest()
        if not self.errors:
            self.folder.clear_work()
