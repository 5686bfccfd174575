"""Hands work of any kind to workers, a task at a time, and hands back what comes of it."""

import heapq
import itertools
from collections.abc import Iterable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from typing import Any

from selfplay.runtime.jobs.task import Failure, Parcel, Task, describe_error
from selfplay.runtime.jobs.workers import Workers

SHORTEST_SLICE = 2.0
# The most seconds between a job's checkpoints. At 0 it is rebuilt from one for every slice.
LONGEST_SLICE = 300.0
ATTEMPTS = 3


class Work:
    """The parent's side of something that takes one task, or several in a row."""

    rank: tuple[int, ...] = ()  # the lowest starts first
    losses = 0  # of its worker; a subclass clears them when it has safely got further
    parcels: Sequence[Parcel] = ()  # that its latest task reads
    last: Future[Any] | None = None  # its next task goes where this one ran, if that is free

    def task(self) -> Task:
        """The next. It is also asked for after a worker was lost."""
        raise NotImplementedError

    def receive(self, result: Any) -> Iterable["Work"]:
        """Take a task's result, and give what can now start: itself too, if it has more to do."""
        raise NotImplementedError

    def fail(self, error: str) -> None:
        raise NotImplementedError


class Dispatcher:
    """Whoever made the workers closes them, so that they can serve several rounds of work."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._running: dict[Future[Any], Work] = {}
        self._ready: list[tuple[tuple[int, ...], int, Work]] = []
        self._arrivals = itertools.count()

    def run(self, works: Iterable[Work]) -> None:
        self._offer(works)
        try:
            while self._ready or self._running:
                while self._ready and len(self._running) < self._workers.capacity:
                    self._submit(heapq.heappop(self._ready)[2])
                for future in self._workers.wait(self._running):
                    self._receive(self._running.pop(future), future)
        finally:
            self._workers.cancel(self._running)

    def _offer(self, works: Iterable[Work]) -> None:
        for work in works:
            heapq.heappush(self._ready, (work.rank, next(self._arrivals), work))

    def _submit(self, work: Work) -> None:
        try:
            task = work.task()
            work.last = self._workers.submit(task, work.parcels, work.last)
            self._running[work.last] = work
        except BrokenExecutor as error:
            work.fail(f"the executor is broken: {error}")

    def _receive(self, work: Work, future: Future[Any]) -> None:
        try:
            result = future.result()
        except (Exception, CancelledError) as error:
            # `perform` catches a task's own errors, so this one is the worker's or the network's.
            work.losses += 1
            if work.losses < ATTEMPTS:
                self._offer([work])
            else:
                work.fail(f"its worker was lost {ATTEMPTS} times\n{describe_error(error)}")
            return
        if isinstance(result, Failure):
            work.fail(result.error)
            return
        following = list(work.receive(result))
        self._offer(each for each in following if each is not work)
        if work in following:
            self._submit(work)
