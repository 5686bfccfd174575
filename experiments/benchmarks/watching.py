"""What it costs to watch a run and to be able to extend it, and its memory as it grows."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import selfplay
from experiments.benchmarks.figures import Figure
from selfplay.api.progress import TrainingDisplay
from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.tracking import NewRows
from selfplay.training.loop import Training

NETWORKS = {
    "env": "selfplay/connect_four-v0",
    "seeds": 1,
    "agents": {"a": {"learner": "mmd", "games": 60_000, "opponents": ["self", "past"]}},
}
# Shares are of one run's own time, since two runs differ by more than what is measured.
WATCHING = [(TrainingDisplay, "hear"), (NewRows, "hear")]
SAVING = [(Training, "take_logs"), (Training, "checkpoint"), (Ledger, "record")]


@contextlib.contextmanager
def timing(methods: list[tuple[type, str]]) -> Iterator[list[float]]:
    seconds: list[float] = []

    def timed(method):
        def call(*arguments):
            started = time.process_time()
            result = method(*arguments)
            seconds.append(time.process_time() - started)
            return result

        return call

    with contextlib.ExitStack() as stack:
        for owner, name in methods:
            stack.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name))))
        yield seconds


def shares(name: str, league: dict | None) -> list[Figure]:
    keys = {"jobs": 1, "report": False, "tensorboard": True, "callback": lambda row: None}
    with tempfile.TemporaryDirectory() as out:
        selfplay.run_league(league, Path(out, "warm"), seeds=1, games=100, **keys)
        with timing(WATCHING) as watching, timing(SAVING) as saving:
            started = time.process_time()
            run = selfplay.run_league(league, Path(out, "run"), **keys)
            whole = time.process_time() - started
        sizes = {path: path.stat().st_size for path in run.path.rglob("*.*") if path.is_file()}
    states = sum(size for path, size in sizes.items() if "states" in path.parts)
    return [
        Figure(f"{name}: the whole run", whole, "s"),
        Figure("  the display, TensorBoard and a callback", 100 * sum(watching) / whole, "%", "5"),
        Figure("  checkpoints and writing files", 100 * sum(saving) / whole, "%"),
        Figure("  stored states, of the folder", 100 * states / sum(sizes.values()), "%"),
    ]


def peak_mb(games: int, seeds: int, log_games: bool) -> float:
    agents = {"a": {"games": games, "opponents": "rival"}}
    league = {"seeds": seeds, "log_games": log_games, "agents": agents}
    script = (
        f"import resource, sys, selfplay; selfplay.run_league({league}, sys.argv[1], 1, "
        "progress=False, report=False); print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    with tempfile.TemporaryDirectory() as out:
        peak = int(subprocess.check_output([sys.executable, "-c", script, out]))
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure() -> list[Figure]:
    sizes = [(500_000, 1, True), (8_000_000, 1, True), (500_000, 16, True)]
    sizes += [(400, 30, False), (400, 300, False)]
    # First, while this process is small: a child's peak starts at its parent's size.
    memory = [
        Figure(f"{games:,} games, {seeds} seeds, log_games={log}", peak_mb(games, seeds, log), "MB")
        for games, seeds, log in sizes
    ]
    return [*memory, *shares("the default league", None), *shares("mmd with a pool", NETWORKS)]
