"""Several processes step one arena's environments."""

import multiprocessing
import os
import random
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest
from gymnasium import spaces

from selfplay.api.players import choose_game
from selfplay.budget import Budget
from selfplay.errors import GameError
from selfplay.games.checks.first_look import vetted
from selfplay.games.live import workers
from selfplay.games.live.following import new_episode
from selfplay.games.live.shared_memory import fetch, memory_of, store, table_layout
from tests import toys


def test_an_observation_comes_through_shared_memory_as_it_was():
    box = spaces.Box(0, 9, (2,), np.float32)
    space = spaces.Dict(seen=box, inner=spaces.Dict(one=box), turn=spaces.Discrete(3))
    table = np.zeros((), table_layout([space, box], actions=3, seats=2, lanes=2, processes=1))
    slot = memory_of(table, 1).slots[0]
    given = {"turn": 2, "seen": np.float32([1, 2]), "inner": {"one": np.float64([3, 4])}, "x": "y"}
    sent = store(given, slot)
    assert sent["seen"] is ...
    assert repr(fetch(sent, slot)) == repr(given)
    assert not memory_of(table, 0).slots[0]["seen"].any()


class Wanderers(toys.Nim):
    """Its length is dealt at random, and it is truncated."""

    truncates = True

    def begin(self):
        self.left = int(self.random.integers(3, 9))

    def state(self):
        return np.array([self.left, len(self.past)])


def sight(episode):
    position = episode.position
    seen = [episode.playing, position.in_round, position.returns(), episode.central]
    for seat in [position.mover] if episode.playing else range(2):
        if episode.playing or episode.read_last_view(seat):
            seen += [position.key, position.legal[: position.count], episode.views[seat][0]]
    return repr(seen)


@pytest.mark.parametrize(
    "state", [spaces.Box(0, 99, (2,), int), pytest.param(None, marks=pytest.mark.slow)]
)
def test_a_lane_sees_the_same_in_a_worker_as_in_its_own_process(state):
    game = choose_game(partial(Wanderers, state_space=state), [], {"history": True})
    local, pool = [new_episode(game, env) for env in game.envs(3)], workers.EnvWorkers(game, 3, 2)
    remote = pool.episodes(3)
    for episode in (*local, *remote):
        episode.needs_state = True
    for sweep in range(12):
        requests = [
            (each.position.legal.item(sweep % each.position.count), False)
            if each.playing
            else (3 * sweep + lane, True)
            for lane, each in enumerate(local)
        ]
        pool.play([(each, *request) for each, request in zip(remote, requests, strict=True)])
        for each, request in zip(local, requests, strict=True):
            each.play(*request)
        assert list(map(sight, remote)) == list(map(sight, local))
    processes = [psutil.Process(each.pid) for each in pool._processes]
    del pool
    assert not any(each.is_running() for each in processes)


class SharedLuck(toys.Nim):
    def reset(self, seed=None, options=None):
        random.seed(seed)
        super().reset(seed)


class Locked(toys.Nim):
    def _select(self):
        super()._select()
        self.infos = {
            agent: info | {"lock": threading.Lock()} for agent, info in self.infos.items()
        }


@pytest.mark.parametrize(
    ("env", "words"),
    [
        (SharedLuck, "global random generator"),
        (Locked, "infos cannot be pickled"),
        (partial(toys.Nim, lock=threading.Lock()), "what makes its environments"),
    ],
)
def test_a_game_that_workers_would_change_stays_in_its_own_process(env, words):
    assert words in workers.obstacle_to_workers(choose_game(env, [], {}))


class Leisurely(toys.Gifts):
    def move(self, seat, action):
        time.sleep(0.001)
        return super().move(seat, action)


def test_only_a_long_job_gets_the_idle_cores():
    game = vetted(choose_game(Leisurely, [], {}))
    budgets = [Budget(10), Budget(10**6, "steps"), Budget(5, "minutes")]
    assert [workers.useful_workers(game, 4, budget) for budget in budgets] == [1, 4, 4]


class Doomed(toys.Nim):
    def move(self, seat, action):
        if self.fate == "dies":
            os._exit(7)
        if self.fate == "hangs":
            time.sleep(600)
        raise ZeroDivisionError("the rules broke")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fate", "message"),
    [("dies", "has died, with exit code 7"), ("hangs", "has hung"), ("raises", "the rules broke")],
)
def test_a_failing_worker_gives_a_clear_error(fate, message, monkeypatch):
    pool = workers.EnvWorkers(choose_game(partial(Doomed, fate=fate), [], {}), 2, 2)
    monkeypatch.setattr(workers, "SILENT_SECONDS", 2)
    first, second = pool.episodes(2)
    pool.play([(first, 0, True), (second, 1, True)])
    with pytest.raises(GameError, match=message):
        pool.play([(second, 0, False)])
    assert not any(each.is_alive() for each in pool._processes)


ORPHANING = """
from functools import partial
from selfplay.api.players import choose_game
from selfplay.games.live.workers import EnvWorkers
from tests.games.test_env_workers import Doomed
pool = EnvWorkers(choose_game(partial(Doomed, fate="hangs"), [], {}), 2, 2)
(episode,) = pool.episodes(1)
pool.play([(episode, 0, True)])
print(*(each.pid for each in pool._processes), flush=True)
pool.play([(episode, 0, False)])
"""


@pytest.mark.slow
def test_no_worker_outlives_a_parent_that_is_killed():
    with subprocess.Popen([sys.executable, "-c", ORPHANING], stdout=subprocess.PIPE) as parent:
        children = [psutil.Process(int(pid)) for pid in parent.stdout.readline().split()]
        parent.kill()
    _, alive = psutil.wait_procs(children, timeout=10)
    assert len(children) == 2
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


@pytest.mark.slow
def test_a_league_gives_the_same_agent_with_any_number_of_workers(train, tmp_path):
    pytest.importorskip("torch")
    env = "mpe/simple_speaker_listener-v4(continuous_actions=true, max_cycles=10)"
    agent = {"a": {"learner": "mmd(n_steps=128, lanes=5)", "steps": 400, "opponents": "self"}}
    plan = {"env": env, "evaluation": {"every": 200, "games": 6}}
    one, two = (train(agent, tmp_path / str(n), workers=n, **plan) for n in (1, 2))
    pd.testing.assert_series_equal(one.evaluation["mean_return"], two.evaluation["mean_return"])
    assert not [each for each in multiprocessing.active_children() if each.daemon]
