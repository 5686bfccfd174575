"""Where jobs run: in this process, in local workers, or on an executor of the user's."""

import os
import signal
import threading
import time
from concurrent.futures import Executor, Future
from typing import Any

import loky

from selfplay.errors import SpecError
from selfplay.league.jobs import Outcome, Task, perform

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_MOST_IN_FLIGHT = 1024


class Workers:
    """As it stands, this process alone."""

    capacity = 1

    def submit(self, task: Task) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(perform(task))
        return future

    def close(self, unfinished: list[Future[Outcome]]) -> None:
        for future in unfinished:
            future.cancel()


def _follow_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    # Ctrl-C reaches the whole process group; the parent alone acts on it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _new_pool() -> Any:
    return loky.ProcessPoolExecutor(
        1, initializer=_follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD
    )


class LocalWorkers(Workers):
    """A pool for each process, so that a worker's death loses only its own task.

    loky, unlike multiprocessing, does not run the user's script again in each worker.
    """

    def __init__(self, processes: int) -> None:
        self.capacity = processes
        self._latest: dict[Any, Future[Outcome]] = {}  # each pool's last task

    def submit(self, task: Task) -> Future[Outcome]:
        idle = (pool for pool, future in self._latest.items() if future.done())
        pool = next(idle, None) or _new_pool()
        try:
            self._latest[pool] = pool.submit(perform, task)
        except loky.BrokenProcessPool:
            del self._latest[pool]
            return self.submit(task)
        return self._latest[pool]

    def close(self, unfinished: list[Future[Outcome]]) -> None:
        for pool in self._latest:
            pool.shutdown(kill_workers=True)


class BorrowedWorkers(Workers):
    """The user's executor or Dask client, which is left running."""

    capacity = _MOST_IN_FLIGHT

    def __init__(self, executor: Any) -> None:
        if hasattr(executor, "get_executor"):
            executor = executor.get_executor(pure=False)
        if not isinstance(executor, Executor):
            raise SpecError(f"executor: give a Dask client or an Executor, not {executor!r}")
        self._executor = executor

    def submit(self, task: Task) -> Future[Outcome]:
        return self._executor.submit(perform, task)


def cores() -> int:
    return int(loky.cpu_count())
