"""`simple_spread`: our speed with one worker and two, beside Stable-Baselines3 with SuperSuit.

`multiwalker` shows what workers gain in a slower game. For the time to a return of -19 at
`simple_spread`, run it in full, with a Python that has BenchMARL and mpe2:

    python -m experiments.benchmarks.real_time --benchmarl PYTHON

Times are of the wall clock, so run it on an idle machine.
"""

import argparse
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from experiments.benchmarks.figures import Figure, print_figure
from experiments.benchmarks.logged_spread import (
    GOAL,
    ROUNDS_A_GAME,
    LoggedSpread,
    rounds_a_second,
    seconds_to_goal,
)
from experiments.common import self_play

BARE_ROUNDS, RACE_ROUNDS = 5000, 100_000  # with fewer than the second, nobody gets there


def _bare_loop(log: str, rounds: int) -> None:
    """The environment alone, without even PettingZoo's checking wrappers."""
    env, choose = LoggedSpread(log), random.Random(0).randrange
    for seed in range(rounds // ROUNDS_A_GAME):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            _, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else choose(5))


def _train(env: Any, unit: str, budget: float, workers: int) -> float:
    """With the lanes and batches of a whole run, however short it is. Gives its rounds a second."""
    settings = {"sides": "together", "workers": workers, "cross_play": False}
    settings["evaluation"] = {"every": budget, "games": 2}
    final = self_play(env, "mmd(anneal_games=12_000)", budget, unit=unit, **settings).final
    return final["steps"] / final["seconds"]


def _ours(log: str, rounds: int, workers: int) -> None:
    env = {"name": "experiments.benchmarks.logged_spread:LoggedSpread", "log": log}
    _train(env, "steps", rounds, workers)


def _stable_baselines(log: str, rounds: int) -> None:
    """As in PettingZoo's tutorials: one policy for all, eight environments, batches of 256."""
    import supersuit
    import torch
    from pettingzoo.utils import aec_to_parallel
    from stable_baselines3 import PPO

    torch.set_num_threads(1)
    env = supersuit.pettingzoo_env_to_vec_env_v1(aec_to_parallel(LoggedSpread(log)))
    env = supersuit.concat_vec_envs_v1(env, 8, base_class="stable_baselines3")
    PPO("MlpPolicy", env, learning_rate=1e-3, n_steps=256, batch_size=256).learn(3 * rounds)


def _mappo(log: str, rounds: int, python: str) -> None:
    command = [python, "-m", "experiments.benchmarks.mappo", log, str(rounds)]
    subprocess.run(command, check=True, capture_output=True)


def _race(train: Callable[[str, int], None], rounds: int) -> tuple[float, float]:
    """Its rounds a second once under way, and the seconds until it reached the goal, or NaN."""
    with tempfile.TemporaryDirectory() as folder:
        train(log := str(Path(folder, "log")), rounds)
        return rounds_a_second(log), seconds_to_goal(log)


def measure(rounds: int = 25_000, benchmarl: str | None = None) -> Iterator[Figure]:
    contenders = {
        "ours, one worker": partial(_ours, workers=1),
        "ours, two workers": partial(_ours, workers=2),
        "Stable-Baselines3 with SuperSuit": _stable_baselines,
    }
    if benchmarl:
        contenders["BenchMARL's MAPPO"] = partial(_mappo, python=benchmarl)
    _race(contenders["ours, one worker"], BARE_ROUNDS)  # so that imports and kernels are loaded
    bare, _ = _race(_bare_loop, BARE_ROUNDS)
    yield Figure("random play in a bare loop", bare, "rounds/s")
    speeds = []
    for name, train in contenders.items():
        speed, seconds = _race(train, rounds)
        speeds.append(speed)
        yield Figure(name, speed, "rounds/s")
        if rounds >= RACE_ROUNDS:
            yield Figure(f"{name}, to a return of {GOAL} (nan: never)", seconds, "s")
    one, two, peer = speeds[:3]
    yield Figure("the game's own share of one worker's time", 100 * one / bare, "%", "at least 70")
    yield Figure("one worker against Stable-Baselines3", one / peer, "times", "about 1.6")
    yield Figure("two workers against one", two / one, "times", "at least 1.5")
    one, two = (_train("sisl/multiwalker-v10", "minutes", 0.5, workers) for workers in (1, 2))
    yield Figure("multiwalker, one worker", one, "rounds/s")
    yield Figure("two workers against one", two / one, "times", "at least 1.5")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300_000)
    parser.add_argument("--benchmarl", metavar="PYTHON")
    for figure in measure(**vars(parser.parse_args())):
        print_figure(figure)
