"""Where jobs run: in this process, in local workers, or on an executor of the user's."""

import asyncio
import multiprocessing
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import loky

from selfplay.errors import JobError, SpecError
from selfplay.league.file.league import League
from selfplay.processes import ONE_THREAD
from selfplay.runtime.jobs.starting import start_worker
from selfplay.runtime.jobs.task import Parcel, Task, perform, resident
from selfplay.specs.imports import names_code

# loky would take a growing job for a leak, and restart the worker that holds it.
_NO_LEAK_GUARD = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
_MOST_IN_FLIGHT = 1024
_QUIET_SECONDS = 5  # with no result for so long, a Dask scheduler is asked whether it is there
_ANSWER_SECONDS = 25


def _unsent(parcels: Sequence[Parcel], sent: WeakSet[Parcel]) -> tuple[dict[str, bytes], list[str]]:
    """The arguments of `perform` for a worker. The parcels join those that it has been `sent`."""
    new = {parcel.key: parcel.content for parcel in parcels if parcel not in sent}
    sent.update(parcels)
    return new, [parcel.key for parcel in sent]


class Workers:
    """This base class runs every task in this process."""

    capacity = 1
    keep_residents = True  # a task can be sent to where an earlier one ran

    def __init__(self) -> None:
        self._sent: WeakSet[Parcel] = WeakSet()

    def start(self) -> None:
        """Get ready for tasks, without waiting."""

    def submit(
        self, task: Task, parcels: Sequence[Parcel] = (), after: Future[Any] | None = None
    ) -> Future[Any]:
        """If it can, to the worker that has just done `after`."""
        future: Future[Any] = Future()
        future.set_result(perform(task, *_unsent(parcels, self._sent)))
        return future

    def wait(self, running: Iterable[Future[Any]]) -> set[Future[Any]]:
        """Those that are done, once there is one."""
        return wait(running, return_when=FIRST_COMPLETED).done

    def cancel(self, unfinished: Iterable[Future[Any]]) -> None:
        for future in unfinished:
            future.cancel()

    def close(self) -> None:
        resident.clear()


class LocalWorkers(Workers):
    """A pool for each process, so that a worker's death loses only its own task.

    loky, unlike multiprocessing, does not run the user's script again in each worker.
    """

    def __init__(self, processes: int) -> None:
        self.capacity = processes
        self._latest: dict[Any, Future[Any]] = {}  # each pool's last task
        self._received: set[Future[Any]] = set()
        self._sent_to: dict[Any, WeakSet[Parcel]] = {}
        self._lifeline, self._held_end = multiprocessing.Pipe(duplex=False)

    def _new_pool(self) -> Any:
        return loky.ProcessPoolExecutor(
            1,
            initializer=start_worker,
            initargs=(self._lifeline,),
            env=ONE_THREAD | _NO_LEAK_GUARD,
        )

    def start(self) -> None:
        for pool in (self._new_pool() for _ in range(self.capacity)):
            self._latest[pool] = pool.submit(int)  # loky starts a process for its first task
        self._received |= set(self._latest.values())

    def submit(
        self, task: Task, parcels: Sequence[Parcel] = (), after: Future[Any] | None = None
    ) -> Future[Any]:
        # One whose result is not yet received may hold a job that will go on there.
        idle = [pool for pool, future in self._latest.items() if future in self._received]
        same = [pool for pool in idle if self._latest[pool] is after]
        pool = next(iter(same + idle), None) or self._new_pool()
        if idle:
            self._received.remove(self._latest[pool])
        try:
            sent = self._sent_to.setdefault(pool, WeakSet())
            self._latest[pool] = pool.submit(perform, task, *_unsent(parcels, sent))
        except loky.BrokenProcessPool:
            del self._latest[pool], self._sent_to[pool]
            return self.submit(task, parcels)
        return self._latest[pool]

    def wait(self, running: Iterable[Future[Any]]) -> set[Future[Any]]:
        done = super().wait(running)
        self._received |= done
        return done

    def close(self) -> None:
        for pool in self._latest:
            pool.shutdown(kill_workers=True)


class BorrowedWorkers(Workers):
    """The user's executor, which is left running."""

    capacity = _MOST_IN_FLIGHT
    keep_residents = False

    def __init__(self, executor: Any) -> None:
        if not isinstance(executor, Executor):
            raise SpecError(f"executor: give a Dask client or an Executor, not {executor!r}")
        super().__init__()
        self._executor = executor

    def submit(
        self, task: Task, parcels: Sequence[Parcel] = (), after: Future[Any] | None = None
    ) -> Future[Any]:
        # The task may go to any worker, so it takes all its parcels along.
        contents = {parcel.key: parcel.content for parcel in parcels}
        alive = _unsent(parcels, self._sent)[1]
        return self._executor.submit(partial(perform, parcels=contents, alive=alive), task)


class DaskWorkers(BorrowedWorkers):
    """A client that has lost its scheduler leaves its futures pending for ever."""

    def __init__(self, client: Any) -> None:
        super().__init__(client.get_executor(pure=False))
        self._client = client
        self._lost = False
        self._uploaded: WeakKeyDictionary[Parcel, Any] = WeakKeyDictionary()

    def _upload(self, parcel: Parcel) -> Any:
        """A future, which Dask copies once to each worker that needs it."""
        if parcel not in self._uploaded:
            self._uploaded[parcel] = self._client.submit(bytes, parcel.content, key=parcel.key)
        return self._uploaded[parcel]

    def _require_scheduler(self) -> None:
        try:
            self._client.nthreads(callback_timeout=_ANSWER_SECONDS)
        except (Exception, asyncio.CancelledError):  # a closed client fails in several ways
            self._lost = True
            raise JobError(
                "the Dask scheduler no longer answers. Finished jobs and checkpoints are saved; "
                "start it again and resume the run"
            ) from None

    def submit(
        self, task: Task, parcels: Sequence[Parcel] = (), after: Future[Any] | None = None
    ) -> Future[Any]:
        if self._client.status != "running":
            self._require_scheduler()
        futures = {parcel.key: self._upload(parcel) for parcel in parcels}
        return self._executor.submit(perform, task, futures, _unsent(parcels, self._sent)[1])

    def wait(self, running: Iterable[Future[Any]]) -> set[Future[Any]]:
        while not (done := wait(running, _QUIET_SECONDS, FIRST_COMPLETED).done):
            self._require_scheduler()
        return done

    def cancel(self, unfinished: Iterable[Future[Any]]) -> None:
        if not self._lost:  # cancelling waits for the scheduler
            super().cancel(unfinished)


def cores() -> int:
    return int(loky.cpu_count())


def cores_a_job(league: League, workers: Workers) -> int:
    """For its environments. Members that share a process would start theirs again every round."""
    members = sum(map(len, league.groups)) * len(league.settings.seeds)
    if not workers.keep_residents or members > workers.capacity:
        return 1
    return max(1, cores() // workers.capacity)


def threads_a_job(league: League) -> int:
    """The most that a learner asks for. They change its results, so the jobs give way."""
    built_in = (spec for spec in league.learner_specs() if not names_code(spec))
    return max((int(spec.options.get("threads", 1)) for spec in built_in), default=1)
