"""Where jobs run: in this process, in local workers, or on an executor of the user's."""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from multiprocessing.connection import Connection
from typing import Any

import loky

from selfplay.errors import JobError, SpecError
from selfplay.league.jobs.task import Delivery, Task, perform

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_MOST_IN_FLIGHT = 1024
_QUIET_SECONDS = 5  # with no result for so long, a Dask scheduler is asked whether it is there
_ANSWER_SECONDS = 25


class Workers:
    """As it stands, this process alone."""

    capacity = 1

    def submit(self, task: Task) -> Future[Delivery]:
        future: Future[Delivery] = Future()
        future.set_result(perform(task))
        return future

    def wait(self, running: Iterable[Future[Delivery]]) -> set[Future[Delivery]]:
        """Those that are done, once there is one."""
        return wait(running, return_when=FIRST_COMPLETED).done

    def close(self, unfinished: list[Future[Delivery]]) -> None:
        for future in unfinished:
            future.cancel()


def _follow_parent(lifeline: Connection) -> None:
    """Nothing is sent down this pipe. Any system closes its other end when the parent dies."""

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    # Ctrl-C reaches the whole process group; the parent alone acts on it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _new_pool(lifeline: Connection) -> Any:
    return loky.ProcessPoolExecutor(
        1, initializer=_follow_parent, initargs=(lifeline,), env=_ONE_THREAD
    )


class LocalWorkers(Workers):
    """A pool for each process, so that a worker's death loses only its own task.

    loky, unlike multiprocessing, does not run the user's script again in each worker.
    """

    def __init__(self, processes: int) -> None:
        self.capacity = processes
        self._latest: dict[Any, Future[Delivery]] = {}  # each pool's last task
        self._lifeline, self._held_end = multiprocessing.Pipe(duplex=False)

    def submit(self, task: Task) -> Future[Delivery]:
        idle = (pool for pool, future in self._latest.items() if future.done())
        pool = next(idle, None) or _new_pool(self._lifeline)
        try:
            self._latest[pool] = pool.submit(perform, task)
        except loky.BrokenProcessPool:
            del self._latest[pool]
            return self.submit(task)
        return self._latest[pool]

    def close(self, unfinished: list[Future[Delivery]]) -> None:
        for pool in self._latest:
            pool.shutdown(kill_workers=True)


class BorrowedWorkers(Workers):
    """The user's executor, which is left running."""

    capacity = _MOST_IN_FLIGHT

    def __init__(self, executor: Any) -> None:
        if not isinstance(executor, Executor):
            raise SpecError(f"executor: give a Dask client or an Executor, not {executor!r}")
        self._executor = executor

    def submit(self, task: Task) -> Future[Delivery]:
        return self._executor.submit(perform, task)


class DaskWorkers(BorrowedWorkers):
    """A client that has lost its scheduler leaves its futures pending for ever."""

    def __init__(self, client: Any) -> None:
        super().__init__(client.get_executor(pure=False))
        self._client = client
        self._lost = False

    def _require_scheduler(self) -> None:
        try:
            self._client.nthreads(callback_timeout=_ANSWER_SECONDS)
        except (Exception, asyncio.CancelledError):  # a closed client fails in several ways
            self._lost = True
            raise JobError(
                "the Dask scheduler no longer answers. Finished jobs and checkpoints are saved; "
                "start it again and resume the run"
            ) from None

    def submit(self, task: Task) -> Future[Delivery]:
        if self._client.status != "running":
            self._require_scheduler()
        return super().submit(task)

    def wait(self, running: Iterable[Future[Delivery]]) -> set[Future[Delivery]]:
        while not (done := wait(running, _QUIET_SECONDS, FIRST_COMPLETED).done):
            self._require_scheduler()
        return done

    def close(self, unfinished: list[Future[Delivery]]) -> None:
        if not self._lost:  # cancelling waits for the scheduler
            super().close(unfinished)


def cores() -> int:
    return int(loky.cpu_count())
