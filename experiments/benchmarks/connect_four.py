"""Connect Four: the speed of its rules and of n-tuple training, and the memory of a pool."""

import tracemalloc
from collections.abc import Callable

import numpy as np
import pettingzoo

from experiments.benchmarks.figures import Figure, rates
from selfplay.algorithms.tabular.td import TDLearner, TDOptions
from selfplay.arena.selection import arena_for
from selfplay.games.built_in import built_in_game
from selfplay.games.random import Random
from selfplay.options import Limits
from selfplay.players.policy import Actor
from selfplay.players.uniform import Uniform

GAME = built_in_game("selfplay/connect_four-v0", {}, Limits())
SNAPSHOTS = 20


def _self_play(actor: Actor, games: int) -> Callable[[], float]:
    arena = arena_for(GAME, actor, [actor], 0, Random(0))

    def play() -> float:
        arena.play(games)
        return games

    return play


def _random_games() -> list[Figure]:
    env, random = pettingzoo.make("aec", "classic/connect_four-v3"), np.random.default_rng(0)

    def theirs(games: int = 200) -> float:
        for _ in range(games):
            env.reset()
            for _ in env.agent_iter():
                observation, _, over, _, _ = env.last()
                legal = np.flatnonzero(observation["action_mask"])
                env.step(None if over else legal[random.integers(len(legal))])
        return games

    own, peer = rates(_self_play(Uniform(), 400_000), theirs)
    return [
        Figure("random games", own, "games/s"),
        Figure("random games in classic/connect_four-v3", peer, "games/s"),
        Figure("random games over classic/connect_four-v3", own / peer, "times", "at least 2,000"),
    ]


def _ntuples() -> list[Figure]:
    options = TDOptions.check({"value": "ntuple", "symmetry": True, "trace_decay": 0.7})
    learner = TDLearner(GAME, options, Random(0))
    [rate] = rates(_self_play(learner, 10_000))
    tracemalloc.start()
    pool = [learner.thaw(learner.freeze()) for _ in range(SNAPSHOTS)]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return [
        Figure("td self-play, 70 mirrored tuples of 8 cells", rate, "games/s"),
        Figure(f"a pool of {len(pool)} snapshots of it", held / 2**20, "MB", "under 2,048"),
    ]


def measure() -> list[Figure]:
    return _random_games() + _ntuples()
