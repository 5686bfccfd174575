"""The rollout and the replay buffer, which need no PyTorch."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfplay.algorithms.neural.replay import Column, Replay
from selfplay.algorithms.neural.rollout import ENDED, UNKNOWN, Rollout
from selfplay.algorithms.neural.situations import Situations
from selfplay.errors import LimitError, StorageError
from selfplay.games.flat import View
from selfplay.options import Limits


def view_of(keys):
    rows, keys = len(keys), np.array(keys, np.int64)
    return View(np.sign(keys)[:, None], np.ones((rows, 2), bool), keys % 2, keys)


def rollout_of(keys, **columns):
    rollout, rows = Rollout(1, 2, 2, 1), len(keys)
    rollout._grow()
    rollout.count, rollout.situation[:rows] = rows, rollout.situations.file(view_of(keys))
    rollout.following[:] = ENDED
    for name, column in columns.items():
        getattr(rollout, name)[:rows] = column
    return rollout


def test_returns_follow_each_seats_own_turns():
    # Rows 0 and 2 are a finished game. Rows 1 and 3 are one that goes on.
    following, reward, value = [2, 3, ENDED, UNKNOWN], [1, 10, 2, 0], [9, 9, 4, 6]
    rollout = rollout_of(range(4), following=following, reward=reward, value=value)
    assert rollout.complete_rows().tolist() == [0, 1, 2]
    assert rollout.returns(0.5, 1).tolist() == [2, 13, 2, 6]
    assert rollout.returns(0.5, 0).tolist() == [3, 13, 2, 6]
    assert rollout.returns(1, 0.25).tolist() == [4.5, 16, 2, 6]


@given(st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=40))
def test_a_situation_is_filed_once_and_judged_until_the_next_update(keys):
    situations = Situations(1, 2, 2)
    rows = situations.file(view_of(keys))
    assert situations.count == len(set(keys)) and not situations.is_judged[rows].any()
    situations.judge(rows, 0, 0)
    assert situations.is_judged[situations.file(view_of(keys[::-1]))].all()
    kept = situations.keep(rows[::2])
    np.testing.assert_equal(situations.view(kept), view_of(keys[::2]))
    assert situations.count == len(set(keys[::2])) and not situations.is_judged[kept].any()


@pytest.mark.parametrize(
    ("name", "value"), [("following", 0), ("following", 2), ("action", 2), ("situation", 2)]
)
def test_a_damaged_rollout_is_refused(name, value):
    arrays = rollout_of([1, 2]).export()
    arrays[name][0] = value
    with pytest.raises(StorageError, match="damaged"):
        Rollout(1, 2, 2, 1).restore(arrays)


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
