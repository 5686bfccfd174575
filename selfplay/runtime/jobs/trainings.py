"""A league's jobs as work: in dependency order, a slice of time at once.

A job stays in a worker that can keep it. It then reports after every slice, and saves a checkpoint
only as often as is cheap. Anywhere else each slice is built from the last one's checkpoint.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from selfplay.runtime.jobs import dispatch
from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.slices import DamagedCheckpoint, Delivery, Evicted, NextSlice, Slice
from selfplay.runtime.jobs.task import PackedGame
from selfplay.runtime.storage.run_folder import Job
from selfplay.terminal import note

Watcher = Callable[[Job, Delivery], None]  # hears of a delivery once it is on disk

_TRAINING_PER_OVERHEAD = 40
_FASTEST_GROWTH = 4  # so that compiling, which happens once, does not pass for overhead


class Trainings:
    def __init__(self, ledger: Ledger, can_stay: bool, watchers: Sequence[Watcher]) -> None:
        self.ledger, self.watchers = ledger, watchers
        self.stays = can_stay and dispatch.LONGEST_SLICE > 0
        self.league = league = ledger.plan.league
        self.game = PackedGame.of(ledger.plan.game, league)
        self.places = {name: place for place, name in enumerate(league.order)}
        self._needs = {name: league.needs(name) for name in league.agents}
        self._needed_by: dict[str, list[str]] = defaultdict(list)
        for name, needs in self._needs.items():
            for needed in needs:
                self._needed_by[needed].append(name)

    def first(self) -> list[dispatch.Work]:
        seeds = self.league.settings.seeds
        return self._ready(Job(name, seed) for seed in seeds for name in self.league.agents)

    def after(self, job: Job) -> list[dispatch.Work]:
        return self._ready(Job(name, job.seed) for name in self._needed_by[job.agent])

    def _ready(self, jobs: Iterable[Job]) -> list[dispatch.Work]:
        done = self.ledger.done
        return [
            _JobWork(self, job)
            for job in jobs
            if job not in done and all(Job(n, job.seed) in done for n in self._needs[job.agent])
        ]


class _JobWork(dispatch.Work):
    def __init__(self, trainings: Trainings, job: Job) -> None:
        self._trainings, self._ledger, self._job = trainings, trainings.ledger, job
        # Lowest seed first, so that a half-finished run has whole seeds to compare.
        self.rank = job.seed, trainings.places[job.agent]
        self._stay: str | None = None
        self._between_checkpoints = dispatch.SHORTEST_SLICE
        self._saved_at = 0.0
        self._saved_games = 0  # the most that a checkpoint of this process has held

    def task(self) -> Slice | NextSlice:
        trainings, ledger, job = self._trainings, self._ledger, self._job
        shortest = dispatch.SHORTEST_SLICE
        stay, self._stay = self._stay, None
        if stay:
            saves = time.monotonic() + shortest >= self._saved_at + self._between_checkpoints
            return NextSlice(stay, shortest, saves)
        return Slice(
            trainings.league.for_job(*job),
            job,
            trainings.game,
            ledger.inputs(job),
            ledger.checkpoint(job),
            ledger.logged.get(job, 0),
            shortest if trainings.stays else self._between_checkpoints,
            trainings.stays,
        )

    def fail(self, error: str) -> None:
        self._ledger.fail(self._job, error)

    def receive(self, result: Delivery | DamagedCheckpoint | Evicted) -> list[dispatch.Work]:
        if isinstance(result, Evicted):
            return [self]
        if isinstance(result, DamagedCheckpoint):
            return self._start_again(result.error)
        received = time.monotonic()
        self._ledger.record(self._job, result)
        if result.checkpoint is not None:
            self._pace(result.overhead_seconds + time.monotonic() - received)
            if result.games > self._saved_games:
                self._saved_games, self.losses = result.games, 0
        for watcher in self._trainings.watchers:
            watcher(self._job, result)
        self._stay = result.stay
        return self._trainings.after(self._job) if result.agents else [self]

    def _pace(self, overhead: float) -> None:
        wanted = _TRAINING_PER_OVERHEAD * overhead
        if not self._trainings.stays:
            wanted = min(wanted, _FASTEST_GROWTH * self._between_checkpoints)
        wanted = max(dispatch.SHORTEST_SLICE, wanted)
        self._between_checkpoints = min(dispatch.LONGEST_SLICE, wanted)
        self._saved_at = time.monotonic()

    def _start_again(self, error: str) -> list[dispatch.Work]:
        # Only a checkpoint of an earlier process is dropped, or a job could start again for ever.
        if self._saved_games:
            self.fail(error)
            return []
        note(f"{error}, so that seed starts again.")
        self._ledger.drop_checkpoint(self._job)
        return [self]
