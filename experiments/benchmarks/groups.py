"""Agents that train together: how their cost grows, and how busy their barriers leave two cores."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import psutil

import selfplay
from experiments.benchmarks.figures import Figure

GAME = {"env": "selfplay/kuhn_poker-v0", "seeds": 1, "cross_play": False}
GAMES_A_ROUND = 2000
LONG_RUN_GAMES = 12_000_000


class Cost(NamedTuple):
    seconds: float
    memory_mb: float
    disk_mb: float


def group(members: int, snapshots: int, games: int) -> dict[str, Any]:
    """Every member plays all the snapshots of all the members."""
    names = [f"member_{number}" for number in range(members)]
    pool = {"name": "past", "of": names, "keep": snapshots, "sampler": "hard"}
    agents = {name: {"learner": "q", "games": games, "opponents": pool} for name in names}
    return GAME | {"rounds": snapshots, "evaluation": {"every": games}, "agents": agents}


def train(league: dict[str, Any], jobs: int, **more: Any) -> float:
    """Gives the size of the run's folder."""
    with tempfile.TemporaryDirectory() as folder:
        run = selfplay.run_league(league, folder, jobs, progress=False, report=False, **more)
        return sum(path.stat().st_size for path in run.path.rglob("*.npz")) / 1e6


def cost(members: int, snapshots: int) -> Cost:
    train(group(2, 2, GAMES_A_ROUND), 1)  # pays for imports and for loading compiled code
    memory, began = psutil.Process().memory_info().rss, time.process_time()
    disk = train(group(members, snapshots, snapshots * GAMES_A_ROUND), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return Cost(time.process_time() - began, (peak - memory) / 1e6, disk)


def busy_share(members: int, games: int = LONG_RUN_GAMES) -> float:
    """Of two cores, by the workers' processor time, between a run's first row and its last."""
    samples = []

    def sample(row: object) -> None:
        if not samples or time.monotonic() > samples[-1][0] + 0.1:
            workers = psutil.Process().children()
            samples.append((time.monotonic(), sum(sum(w.cpu_times()[:2]) for w in workers)))

    league = group(members, 20, games)
    train(league | {"rounds": 40, "evaluation": {}}, 2, callback=sample)
    (began, before), (ended, after) = samples[0], samples[-1]
    return 100 * (after - before) / (ended - began) / 2


def measure() -> list[Figure]:
    spawning = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawning, max_tasks_per_child=1) as fresh:
        small, large = fresh.map(cost, (10, 20), (25, 50))
    return [
        Figure("20 members with 50 snapshots each", large.seconds, "s"),
        Figure("over 10 with 25, in time", large.seconds / small.seconds, "times", "4"),
        Figure("the memory that they add", large.memory_mb, "MB"),
        Figure("their files", large.disk_mb, "MB"),
        Figure("over 10 with 25, on disk", large.disk_mb / small.disk_mb, "times", "4"),
        *(Figure(f"two cores busy, {n} members", busy_share(n), "%", "80") for n in (2, 3, 4, 20)),
        Figure("the last, with rounds a tenth as long", busy_share(20, LONG_RUN_GAMES // 10), "%"),
    ]
