"""Hands out jobs in dependency order, a slice of time at once, and files what comes back.

Each slice ends in a checkpoint, so progress, resuming and a cluster all take the same path.
"""

import heapq
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Future

from selfplay.league.jobs.ledger import Ledger
from selfplay.league.jobs.task import Delivery, Task, describe_error
from selfplay.league.jobs.workers import Workers
from selfplay.storage.run_folder import Job
from selfplay.terminal import note

SHORTEST_SLICE = 2.0
LONGEST_SLICE = 45.0
_TRAINING_PER_OVERHEAD = 30
_ATTEMPTS = 3


class Dispatcher:
    def __init__(
        self, ledger: Ledger, workers: Workers, on_progress: Callable[[Job, int], None]
    ) -> None:
        """`on_progress` hears how many of a job's games are behind it."""
        self._ledger, self._workers, self._on_progress = ledger, workers, on_progress
        self._league = league = ledger.plan.league
        self._game_arrays = ledger.plan.game.export()
        self._needs = {name: league.needs(name) for name in league.agents}
        self._needed_by: dict[str, list[str]] = defaultdict(list)
        for name, needs in self._needs.items():
            for needed in needs:
                self._needed_by[needed].append(name)
        self._places = {name: place for place, name in enumerate(league.order)}
        self._seconds: dict[Job, float] = {}
        self._losses: Counter[Job] = Counter()
        self._running: dict[Future[Delivery], Job] = {}
        self._ready: list[tuple[int, int, Job]] = []
        for seed in league.settings.seeds:
            for name in league.agents:
                self._offer(Job(name, seed))

    def _offer(self, job: Job) -> None:
        done = self._ledger.done
        if job not in done and all(Job(name, job.seed) in done for name in self._needs[job.agent]):
            # Lowest seed first, so that a half-finished run has whole seeds to compare.
            heapq.heappush(self._ready, (job.seed, self._places[job.agent], job))

    def run(self) -> None:
        try:
            while self._ready or self._running:
                while self._ready and len(self._running) < self._workers.capacity:
                    self._submit(heapq.heappop(self._ready)[2])
                for future in self._workers.wait(self._running):
                    self._receive(self._running.pop(future), future)
        finally:
            self._workers.close(list(self._running))

    def _submit(self, job: Job) -> None:
        ledger = self._ledger
        task = Task(
            self._league.for_job(*job),
            job,
            ledger.plan.game.description,
            self._game_arrays,
            ledger.inputs(job),
            ledger.checkpoint(job),
            self._seconds.get(job, SHORTEST_SLICE),
        )
        try:
            self._running[self._workers.submit(task)] = job
        except BrokenExecutor as error:
            ledger.record(job, Delivery(error=f"the executor is broken: {error}"))

    def _receive(self, job: Job, future: Future[Delivery]) -> None:
        try:
            delivery = future.result()
        except (Exception, CancelledError) as error:
            # `perform` catches a job's own errors, so this one is the worker's or the network's.
            self._losses[job] += 1
            if self._losses[job] < _ATTEMPTS:
                self._offer(job)
                return
            delivery = Delivery(
                error=f"its worker was lost {_ATTEMPTS} times\n{describe_error(error)}"
            )
        self._losses.pop(job, None)
        # Only one left by an earlier run is dropped, or a job could start again for ever.
        if delivery.checkpoint_is_damaged and job not in self._seconds:
            note(f"{delivery.error}, so that seed starts again.")
            self._ledger.drop_checkpoint(job)
            self._offer(job)
            return
        received = time.monotonic()
        self._ledger.record(job, delivery)
        if delivery.checkpoint is not None:
            overhead = delivery.overhead_seconds + time.monotonic() - received
            wanted = max(SHORTEST_SLICE, _TRAINING_PER_OVERHEAD * overhead)
            self._seconds[job] = min(LONGEST_SLICE, wanted)
            self._on_progress(job, delivery.games)
            self._offer(job)
            return
        self._on_progress(job, self._league.agents[job.agent].games)
        for name in self._needed_by[job.agent]:
            self._offer(Job(name, job.seed))
