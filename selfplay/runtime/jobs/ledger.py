"""The one writer of a run folder."""

import time
from typing import Any

import pandas as pd

from selfplay.errors import StorageError
from selfplay.league.snapshots import Publication
from selfplay.runtime.jobs.extension import extend
from selfplay.runtime.jobs.manifest import make_manifest, require_same_league
from selfplay.runtime.jobs.plan import Plan
from selfplay.runtime.jobs.slices import Delivery
from selfplay.runtime.runs.cross_play import CrossPlay, write_cross_play
from selfplay.runtime.runs.games import finish_game_log, require_games, write_games
from selfplay.runtime.runs.logs import Logs
from selfplay.runtime.runs.run import Run
from selfplay.runtime.storage.archive import unpack
from selfplay.runtime.storage.checkpoints import CHECKPOINT
from selfplay.runtime.storage.files import digest, read_bytes, remove, write_atomically
from selfplay.runtime.storage.run_folder import Job, RunFolder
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

    def __init__(
        self, folder: RunFolder, plan: Plan, resume: bool, changed_code: list[str]
    ) -> None:
        require_usable(folder, resume)
        self.folder = folder
        self.plan = plan
        self.manifest: dict[str, Any] = make_manifest(plan, folder.path)
        self.done: dict[Job, int] = {}  # with their games
        self.errors: dict[Job, str] = {}
        self.logged: dict[Job, int] = {}  # the position that each unfinished job's logs reach
        self.progress: dict[Job, float] = {}  # of those jobs, when the run was taken over
        if folder.manifest_file.exists():
            self._take_over(Run(folder.path), changed_code)
        self._write_manifest()
        write_atomically(folder.league_file, plan.league.toml().encode())

    def _take_over(self, earlier: Run, changed_code: list[str]) -> None:
        require_same_league(earlier.manifest, self.manifest)
        harmed = {job for job in earlier.finished if not self._is_whole(earlier, job)}
        if extend(earlier, self.plan.league, harmed):
            earlier = Run(self.folder.path)
        self.logged = dict(earlier.logs.covered)
        latest = earlier.latest.assign(minutes=earlier.latest["seconds"] / 60).fillna({"steps": 0})
        for row in latest[~latest["finished"]].to_dict("records"):
            amount, unit = self.plan.league.agents[row["agent"]].budget
            self.progress[Job(row["agent"], row["seed"])] = min(1.0, row[unit] / amount)
        for job, games in earlier.finished.items():
            self._mark_done(job, games)
            for name in earlier.saved_names(job.agent):
                if recorded := earlier.manifest["agent_files"].get(name, {}).get(str(job.seed)):
                    self.manifest["agent_files"].setdefault(name, {})[str(job.seed)] = recorded
        self._note_empty_pools()
        if "field" in earlier.manifest:  # a reader believes it only if the jobs are as they were
            self.manifest["field"] = earlier.manifest["field"]
        self.manifest["changed_code"] = sorted({*earlier.changed_code, *changed_code})
        self.manifest["earlier_versions"] = earlier.manifest["earlier_versions"]
        before, now = earlier.manifest["versions"], self.manifest["versions"]
        if any(now.get(name, version) != version for name, version in before.items()):
            self.manifest["earlier_versions"].append(before)
            note("This run began under other package versions; its manifest keeps both.")

    def _note_empty_pools(self) -> None:
        """An agent that finished before any pool named it may have kept no snapshots."""
        pooled = (job for job in self.done if self.plan.league.ties(job.agent).pools)
        for name in sorted({job.agent for job in pooled if not self.folder.kept_games(job)}):
            note(f"{name} kept no snapshots, so past(of={name}) holds only its final policy.")

    def _is_whole(self, earlier: Run, job: Job) -> bool:
        """Whether a finished job's files are all there. If not, training it again remakes them."""
        faults = []
        for name in earlier.saved_names(job.agent):
            try:
                earlier.agent_bytes(name, job.seed)
            except StorageError as error:
                faults.append(error)
                self.folder.set_aside(self.folder.agent_file(name, job.seed))
        if self.plan.league.settings.log_games:
            try:
                require_games(self.folder, job, earlier.finished[job])
            except StorageError as error:
                faults.append(error)
        if faults:
            note(f"{faults[0]}, so that seed is trained again.")
        return not faults

    def _mark_done(self, job: Job, games: int) -> None:
        self.done[job] = games
        self.manifest["jobs"][job.agent][str(job.seed)] = "done"

    def _write_manifest(self) -> None:
        begun = time.monotonic()
        errors = [{**job._asdict(), "error": error} for job, error in self.errors.items()]
        self.folder.write_manifest(self.manifest | {"errors": errors})
        spent = time.monotonic() - begun
        self._manifest_due = begun + max(_MANIFEST_SECONDS, _WORK_PER_MANIFEST * spent)

    def inputs(self, job: Job) -> dict[str, bytes]:
        league = self.plan.league
        return {
            name: read_bytes(self.folder.agent_file(name, job.seed))
            if name in league.owners
            else self.plan.saved_agent(name, job.seed)
            for name in league.inputs(job.agent)
        }

    def snapshot_games(self, job: Job) -> list[int]:
        """Of a finished job's earlier agents, and of its last."""
        of_another_run = self.plan.snapshots.get(job)
        return sorted(of_another_run or {*self.folder.kept_games(job), self.done[job]})

    def snapshot(self, job: Job, games: int) -> bytes:
        if job in self.plan.snapshots:
            return read_bytes(self.plan.snapshots[job][games])
        kept = self.folder.kept_file(job, games)
        is_last = games == self.done.get(job) and not kept.exists()
        return read_bytes(self.folder.agent_file(*job) if is_last else kept)

    def published_by(self, job: Job) -> list[Publication]:
        """Of a finished member of a group."""
        path = self.folder.state_file(job)
        facts = unpack(read_bytes(path), CHECKPOINT, str(path), with_arrays=False)[0]
        return [Publication(*each) for each in facts["published"] or [(0, self.done[job])]]

    def checkpoint(self, job: Job) -> bytes | None:
        path = self.folder.checkpoint_file(job)
        return read_bytes(path) if path.exists() else None

    def drop_checkpoint(self, job: Job) -> None:
        remove(self.folder.checkpoint_file(job))

    def fail(self, job: Job, error: str) -> None:
        self.errors[job] = error
        self.manifest["jobs"][job.agent][str(job.seed)] = "failed"

    def record(self, job: Job, delivery: Delivery) -> None:
        """Logs follow all that they speak of, and a checkpoint follows its logs."""
        folder = self.folder
        for games, agent in delivery.kept.items():
            write_atomically(folder.kept_file(job, games), agent)
        if delivery.game_log:
            write_games(folder, job, delivery.first_game, delivery.game_log, delivery.opponents)
        if delivery.agents:
            self._write_results(job, delivery)
        if delivery.logs is not None:
            write_atomically(folder.part_file(job, delivery.since), delivery.logs)
            self.logged[job] = delivery.until
        if delivery.checkpoint is not None:
            write_atomically(folder.checkpoint_file(job), delivery.checkpoint)
        if delivery.agents:
            for path in folder.checkpoint_file(job), *folder.parts_folder(job).glob("*.parquet"):
                remove(path)
            del self.logged[job]
            self._mark_done(job, delivery.games)
        if time.monotonic() > self._manifest_due:
            self._write_manifest()

    def _write_results(self, job: Job, delivery: Delivery) -> None:
        for name, agent in delivery.agents.items():
            write_atomically(self.folder.agent_file(name, job.seed), agent)
            self.manifest["agent_files"].setdefault(name, {})[str(job.seed)] = digest(agent)
        if delivery.state is not None:
            write_atomically(self.folder.state_file(job), delivery.state)
        if self.plan.league.settings.log_games:
            finish_game_log(self.folder, job, delivery.games)

    def close(self) -> None:
        Logs(self.folder, self.manifest).merge()
        self._write_manifest()
        if not self.errors:
            remove(self.folder.work)

    def record_cross_play(self, played: CrossPlay, final: pd.DataFrame, opening: int) -> None:
        """After `close`. Empty cross-play takes away any that has gone stale."""
        recorded = write_cross_play(self.folder, played, self.manifest, final)
        self.manifest["field"] = recorded and recorded | {"opening": opening}
        self._write_manifest()
