"""The published slime volleyball, from the PyPI package `slimevolleygym`, as an outside judge.

    selfplay run experiments/volleyball.toml --out runs/volleyball
    python -m experiments.slime_volleyball runs/volleyball

Install the package with `pip install --no-deps slimevolleygym`. It imports the old `gym` and `cv2`,
of which its game and its baseline player use nothing, so stand-ins take their place.
"""

import argparse
import sys
from functools import cache
from importlib import import_module
from types import ModuleType
from unittest.mock import MagicMock, patch

import numpy as np

import selfplay
from selfplay.games.flat import View

FRAMES = 3000  # of a match, unless a player loses its five lives first
_UNUSED = ("gym", "gym.utils", "gym.envs.registration", "cv2")


@cache
def published() -> ModuleType:
    stand_ins = {name: MagicMock(Env=object) for name in _UNUSED}
    with patch.dict(sys.modules, stand_ins), np.printoptions():  # it would change them for good
        return import_module("slimevolleygym.slimevolley")


def buttons(action: int) -> list[bool]:
    """One of our actions as its forward, back and jump buttons."""
    jumps, run = divmod(action, 3)
    return [run == 1, run == 2, jumps == 1]


class _Match:
    """In the published game. We play on the right, and its baseline decides at every frame."""

    def __init__(self, random: np.random.Generator) -> None:
        self.game, self.baseline = published().Game(random), published().BaselinePolicy()
        self.ours, self.theirs, self.frames = self.game.agent_right, self.game.agent_left, 0

    @property
    def is_over(self) -> bool:
        return self.frames == FRAMES or min(self.ours.life, self.theirs.life) == 0

    def play(self, action: int, frames: int) -> None:
        self.ours.setAction(buttons(action))
        for _ in range(frames):
            if not self.is_over:
                self.theirs.setAction(self.baseline.predict(self.theirs.getObservation()))
                self.game.step()
                self.frames += 1


def points_against_baseline(
    agent: selfplay.Player, matches: int = 300, seed: int = 0
) -> np.ndarray:
    """[match]: the points won less those lost, by a network of `selfplay/volleyball-v0`.

    It must have no memory. It takes its likeliest action, for as many frames as it did in training.
    """
    every = [_Match(np.random.default_rng([seed, number])) for number in range(matches)]
    while playing := [match for match in every if not match.is_over]:
        seen = np.array([match.ours.getObservation() for match in playing], np.float32)
        legal, seats = np.ones((len(seen), agent.game.actions), bool), np.zeros(len(seen), np.int64)
        actions = agent.policy.probabilities(View(seen, legal, seats, None)).argmax(axis=1)
        for match, action in zip(playing, actions.tolist(), strict=True):
            match.play(action, agent.game.model.rules.repeat)
    return np.array([match.ours.life - match.theirs.life for match in every])


def main() -> None:
    parser = argparse.ArgumentParser(description="Judge a run's agents by the published baseline.")
    parser.add_argument("run", help="the folder of a run of selfplay/volleyball-v0")
    parser.add_argument("--matches", type=int, default=300, help="for each agent and seed")
    arguments = parser.parse_args()
    run = selfplay.load_run(arguments.run)
    for name, jobs in run.final.groupby("agent", sort=False, observed=True):
        means = []
        for seed in jobs["seed"].tolist():
            points = points_against_baseline(run.agent(name, seed), arguments.matches, seed)
            means.append(points.mean())
            error = points.std(ddof=1) / len(points) ** 0.5
            print(
                f"{name}, seed {seed}: {means[-1]:.3f} points a match (standard error {error:.3f})"
            )
        print(f"{name}, mean of {len(means)} seeds: {np.mean(means):.3f}")


if __name__ == "__main__":
    main()
