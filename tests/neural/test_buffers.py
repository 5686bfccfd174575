"""Trajectories, the rollout and the replay buffer."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfplay.algorithms.neural.replay import Column, Replay
from selfplay.algorithms.neural.trajectories import OPEN, TERMINATED, Trajectories
from selfplay.errors import LimitError, StorageError
from selfplay.options import Limits
from tests.learners.test_truncation import wages
from tests.learners.training import game_of, make_learner, play


def trajectories_of(following, reward=(), value=()):
    reward, value = np.float32(reward), np.float32(value)
    return Trajectories(None, None, value, None, None, reward, np.array(following))


def test_returns_follow_each_seats_own_turns():
    # Steps 0 and 2 are a finished game. Steps 1 and 3 are one that goes on.
    steps = trajectories_of([2, 3, TERMINATED, OPEN], reward=[1, 10, 2, 0], value=[9, 9, 4, 6])
    assert steps.complete.tolist() == [0, 1, 2]
    assert steps.lambda_returns(0.5, 1).tolist() == [2, 13, 2, 6]
    assert steps.lambda_returns(0.5, 0).tolist() == [3, 13, 2, 6]
    assert steps.lambda_returns(1, 0.25).tolist() == [4.5, 16, 2, 6]


def test_a_sequence_never_leaves_its_trajectory():
    steps = trajectories_of([2, 3, 4, 5, TERMINATED, OPEN])
    assert steps.sequences(2).tolist() == [[0, 2], [1, 3], [4, -1]]


def test_a_state_that_repeats_is_stored_once():
    game = game_of("kuhn_poker")
    learner = make_learner("mmd", game, n_steps=1000)
    play(game, learner, learner, 200)
    steps = learner.take_trajectories()
    assert len(steps.states.seat) == 12 and len(steps.state) > 400


def test_a_forced_move_that_is_left_out_passes_its_reward_on():
    """The game pays 1 for each of a seat's three moves, and has one action."""
    game = wages(terminates=True)
    learner = make_learner("mmd", game)
    play(game, learner, learner, 100, engine="aec")
    steps = learner.take_trajectories()
    is_last = steps.following == TERMINATED
    assert len(steps.reward) < 200 and set(steps.reward[is_last]) == {1, 2, 3}
    assert set(steps.lambda_returns(1, 1)) == {1, 2, 3}


@pytest.mark.parametrize(
    ("name", "value"), [("following", 0), ("following", 999), ("action", 2), ("state", 999)]
)
def test_a_damaged_rollout_is_refused(name, value):
    game = game_of("kuhn_poker")
    learner = make_learner("mmd", game)
    play(game, learner, learner, 5)
    arrays = learner.rollout.export()
    arrays[name][0] = value
    with pytest.raises(StorageError, match="damaged"):
        learner.rollout.restore(arrays)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=6))
def test_a_replay_holds_the_latest_rows_through_a_restore(sizes):
    columns, added = {"n": Column(np.int64), "pair": Column(np.float32, (2,))}, 0
    replay = Replay(columns, 7, Limits())
    for size in sizes:
        numbers, added = np.arange(added, added + size), added + size
        replay.add({"n": numbers, "pair": np.column_stack([numbers, -numbers])})
        arrays, replay = replay.export(), Replay(columns, 7, Limits())
        replay.restore(arrays)
    sample = replay.sample(300, np.random.default_rng(0))
    assert set(sample["n"]) == set(range(added)[-7:])
    assert (sample["pair"][:, 1] == -sample["n"]).all()


def test_a_replay_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="8 MB, over the limit of 7; lower buffer_size"):
        Replay({"n": Column(np.int64)}, 2**20, Limits(table_mb=7))


def test_listing_the_learners_imports_no_pytorch():
    code = "import sys; from selfplay.algorithms.registry import LEARNERS; dict(LEARNERS); "
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)
