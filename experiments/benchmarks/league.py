"""The `selfplay` command by the wall clock: start-up, the default league, and how it scales."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import psutil

from experiments.benchmarks.figures import Figure


class Cost(NamedTuple):
    seconds: float
    parent_mb: float
    worker_mb: float


def cost(*arguments: str, cache: str | None = None) -> Cost:
    environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    peaks: dict[int, int] = {}
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        parent = psutil.Popen(
            [sys.executable, "-m", "selfplay", *arguments],
            cwd=folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while parent.poll() is None:
            with contextlib.suppress(psutil.Error, psutil.TimeoutExpired):
                for process in (parent, *parent.children()):
                    peaks[process.pid] = max(peaks.get(process.pid, 0), process.memory_info().rss)
                parent.wait(timeout=0.2)
        seconds = time.perf_counter() - started
    if parent.wait():
        raise RuntimeError(f"selfplay {' '.join(arguments)} failed")
    return Cost(seconds, peaks.pop(parent.pid) / 1e6, max(peaks.values(), default=0) / 1e6)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as cache:
        cold = cost("run", "--jobs", "2", cache=cache)
        default = sorted(cost("run", "--jobs", "2", cache=cache) for _ in range(3))[1]
        games = cost("run", "--jobs", "2", "--games", "4e6", cache=cache)
        seeds = cost("run", "--jobs", "2", "--seeds", "300", cache=cache)
        alone = cost("run", "--jobs", "1", cache=cache)
        games_alone = cost("run", "--jobs", "1", "--games", "4e6", cache=cache)
    help_seconds = statistics.median(cost("--help").seconds for _ in range(5))
    return [
        Figure("selfplay --help", help_seconds, "s", "0.5"),
        Figure("default league, report included", default.seconds, "s", "25; 20 without a report"),
        Figure("its parent process", default.parent_mb, "MB", "500"),
        Figure("its largest worker", default.worker_mb, "MB", "500"),
        Figure("first-time compilation adds", cold.seconds - default.seconds, "s", "40"),
        Figure(
            "two jobs over one, default league", alone.seconds / default.seconds, "times", "1.7"
        ),
        Figure(
            "the same at ten times the games", games_alone.seconds / games.seconds, "times", "1.7"
        ),
        Figure("ten times the games take", games.seconds / default.seconds, "times as long", "10"),
        Figure("their largest worker", games.worker_mb, "MB", "flat"),
        Figure("ten times the seeds take", seeds.seconds / default.seconds, "times as long", "10"),
        Figure("their largest worker", seeds.worker_mb, "MB", "flat"),
    ]
