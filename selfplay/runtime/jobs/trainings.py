"""A league's jobs as work: in dependency order, a slice of time at once.

A job stays in a worker that can keep it. It then reports after every slice, and saves a checkpoint
only as often as is cheap. Anywhere else each slice is built from the last one's checkpoint.
A member of a group gives up its worker at each barrier, and so always saves one there.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from selfplay.games.live.workers import useful_workers
from selfplay.runtime.jobs import dispatch
from selfplay.runtime.jobs.exchange import Exchange
from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.slices import DamagedCheckpoint, Delivery, Evicted, NextSlice, Slice
from selfplay.runtime.jobs.task import PackedGame
from selfplay.runtime.storage.run_folder import Job
from selfplay.terminal import note

Watcher = Callable[[Job, Delivery], None]  # hears of a delivery once it is on disk

_TRAINING_PER_OVERHEAD = 40
_FASTEST_GROWTH = 4  # so that compiling, which happens once, does not pass for overhead


class Trainings:
    def __init__(
        self, ledger: Ledger, can_stay: bool, watchers: Sequence[Watcher], idle_cores: int = 1
    ) -> None:
        """`idle_cores` is how many each job may use for its environments."""
        self.ledger, self.watchers, self.exchange = ledger, watchers, Exchange(ledger)
        self._idle_cores = idle_cores
        self.waiting: dict[Job, _JobWork] = {}  # at a barrier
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

    def env_workers(self, agent: str) -> int:
        plan, budget = self.ledger.plan, self.league.agents[agent].budget
        return self.league.settings.workers or useful_workers(plan.game, self._idle_cores, budget)

    def has_failed(self, job: Job) -> bool:
        """Whether another member of its group has."""
        group = self.league.ties(job.agent).group
        return any(Job(name, job.seed) in self.ledger.errors for name in group)

    def released(self, job: Job) -> list[dispatch.Work]:
        """The members of its group that need wait no longer."""
        members = (Job(name, job.seed) for name in self.league.ties(job.agent).group)
        ready = [each for each in members if each in self.waiting and self.exchange.is_ready(each)]
        return [] if self.has_failed(job) else [self.waiting.pop(each) for each in ready]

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
        league = trainings.league
        self._number = league.settings.seeds.index(job.seed) * len(league.agents) + self.rank[1]
        self._stay: str | None = None
        self._is_waiting = False
        self._saves = False  # whether the latest task was asked for a checkpoint that has not come
        self._between_checkpoints = dispatch.SHORTEST_SLICE
        self._saved_at = 0.0
        self._saved_until = 0  # the furthest position that a checkpoint of this process has held

    def task(self) -> Slice | NextSlice:
        trainings, ledger, job = self._trainings, self._ledger, self._job
        shortest, snapshots = dispatch.SHORTEST_SLICE, None
        stay, self._stay = self._stay, None
        if self._is_waiting or not stay:
            snapshots, self.parcels = trainings.exchange.snapshots(job)
        if stay:
            # An overdue checkpoint is taken at the first drain, since the next may be far off.
            seconds = 0 if self._saves else shortest
            self._saves = time.monotonic() + shortest >= self._saved_at + self._between_checkpoints
            return NextSlice(stay, self._number, snapshots, seconds, self._saves)
        self._saves = True
        return Slice(
            trainings.league.for_job(*job),
            job,
            self._number,
            trainings.game,
            ledger.inputs(job),
            ledger.checkpoint(job),
            ledger.logged.get(job, 0),
            snapshots,
            shortest if trainings.stays else self._between_checkpoints,
            trainings.stays,
            trainings.env_workers(job.agent),
        )

    def fail(self, error: str) -> None:
        self._ledger.fail(self._job, error)

    def receive(self, result: Delivery | DamagedCheckpoint | Evicted) -> list[dispatch.Work]:
        trainings, job = self._trainings, self._job
        if isinstance(result, Evicted):
            return [self]
        if isinstance(result, DamagedCheckpoint):
            return self._start_again(result.error)
        received = time.monotonic()
        self._ledger.record(job, result)
        trainings.exchange.hear(job, result)
        if result.checkpoint is not None:
            self._saves = False
            self._pace(result.overhead_seconds + time.monotonic() - received)
            if result.until > self._saved_until:
                self._saved_until, self.losses = result.until, 0
        self._saves &= not result.saves_only_at_barriers
        for watcher in trainings.watchers:
            watcher(job, result)
        self._stay, self._is_waiting = result.stay, result.is_waiting
        if result.agents:
            return [*trainings.released(job), *trainings.after(job)]
        if result.is_waiting:
            trainings.waiting[job] = self
            return trainings.released(job)
        return [] if trainings.has_failed(job) else [self]

    def _pace(self, overhead: float) -> None:
        wanted = _TRAINING_PER_OVERHEAD * overhead
        if not self._trainings.stays:
            wanted = min(wanted, _FASTEST_GROWTH * self._between_checkpoints)
        wanted = max(dispatch.SHORTEST_SLICE, wanted)
        self._between_checkpoints = min(dispatch.LONGEST_SLICE, wanted)
        self._saved_at = time.monotonic()

    def _start_again(self, error: str) -> list[dispatch.Work]:
        # Only a checkpoint of an earlier process is dropped, or a job could start again for ever.
        if self._saved_until:
            self.fail(error)
            return []
        note(f"{error}, so that seed starts again.")
        self._ledger.drop_checkpoint(self._job)
        self._trainings.exchange.forget(self._job)
        return [self]
