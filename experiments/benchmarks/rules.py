"""Hex written as `Rules`: its speed beside a hand-written environment, compiling and starting."""

import os
import random
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import selfplay
import selfplay_envs.hex
from experiments import hex_env
from experiments.benchmarks.figures import Figure, rates

_START = "import my_hex; my_hex.Hex(7).env().step(0)"
_MATCH = "import my_hex, selfplay; selfplay.match('random', 'random', my_hex.Hex(7), 2)"


def _by_hand(size: int, games: int) -> int:
    """A bare loop, with nothing of ours in it."""
    env, choose = hex_env.Hex(size), random.Random(0).choice
    for _ in range(games):
        env.reset()
        for _ in env.agent_iter():
            observation, _, over, *_ = env.last()
            env.step(None if over else choose(observation["action_mask"].nonzero()[0].tolist()))
    return games


def _by_rules(rules: selfplay_envs.Rules, games: int) -> int:
    return len(selfplay.match("random", "random", rules, games))


def speeds(kind: type[selfplay_envs.Rules]) -> list[Figure]:
    figures = []
    for size in (5, 7, 11):
        ours, theirs = rates(
            partial(_by_rules, kind(size), 2_000_000 // size**3),
            partial(_by_hand, size, 40_000 // size**3),
        )
        figures += [
            Figure(f"random games of {size}x{size} Hex as Rules", ours, "games/s"),
            Figure("as a hand-written AEC environment", theirs, "games/s"),
            Figure("Rules against that", ours / theirs, "times", "at least 25"),
        ]
    return figures


def _seconds(code: str, folder: str) -> float:
    """The processor time of a new process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True, stderr=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def starts(source: str) -> list[Figure]:
    """Our own kernels are cached by now. A constant that no game has had makes this one new."""
    signature = "def score(self, state"
    body = source.index("\n", source.index(signature)) + 1
    novel = f"{source[:body]}        _ = {int.from_bytes(os.urandom(7))}\n{source[body:]}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "my_hex.py").write_text(novel, encoding="utf-8")
        first = _seconds(_START, folder)
        later, match = (min(_seconds(code, folder) for _ in range(3)) for code in (_START, _MATCH))
    return [
        Figure("a new process that compiles the game and makes a move", first, "s", "under 20"),
        Figure("the same, later", later, "s", "under 3"),
        Figure("a later one that imports selfplay and plays a match", match, "s", "under 3"),
    ]


def measure() -> list[Figure]:
    source = Path(selfplay_envs.hex.__file__).read_text(encoding="utf-8")
    return [*speeds(selfplay_envs.hex.Hex), *starts(source)]
