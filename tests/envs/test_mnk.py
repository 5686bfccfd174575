"""m,n,k against two independent implementations."""

import numpy as np
import pettingzoo
import pyspiel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay_envs.board import winning_lines
from selfplay_envs.catalog import make_env
from selfplay_envs.mnk import MNK


def test_tictactoe_matches_pettingzoos_after_every_move_in_every_position():
    ours = pettingzoo.make("aec", "selfplay/tictactoe-v0")
    theirs = pettingzoo.make("aec", "classic/tictactoe-v3").unwrapped
    ours.reset()
    theirs.reset()
    boards, finals = {tuple(theirs.board.squares)}, 0
    waiting = [[]]
    while waiting:
        actions = waiting.pop()
        replay(actions, ours, theirs)
        for action in np.flatnonzero(ours.last()[0]["action_mask"]).tolist():
            replay([*actions, action], ours, theirs)
            assert told(ours) == told(theirs)
            if (board := tuple(theirs.board.squares)) not in boards:
                boards.add(board)
                waiting.append([*actions, action])
                finals += ours.last()[2]
    assert (len(boards), finals) == (5478, 958)


def replay(actions, *envs):
    for env in envs:
        env.reset()
        for action in actions:
            env.step(action)


def told(env):
    """Everything but the mask of a finished game, which PettingZoo's leaves set."""
    observation, reward, terminated, truncated, _ = env.last()
    return (
        env.possible_agents.index(env.agent_selection),
        (reward, terminated, truncated),
        terminated or observation["action_mask"].tolist(),
        [(env.observe(who)["observation"].tolist(), env.rewards[who]) for who in env.agents],
    )


def test_tictactoe_has_pettingzoos_spaces():
    ours, theirs = make_env("selfplay/tictactoe-v0"), pettingzoo.make("aec", "classic/tictactoe-v3")
    assert ours.observation_space("player_0") == theirs.observation_space("player_1")
    assert ours.action_space("player_0") == theirs.action_space("player_1")


@settings(max_examples=80, deadline=None, derandomize=True)
@given(m=st.integers(1, 12), n=st.integers(1, 12), k=st.integers(1, 6), seed=st.integers(0, 999))
def test_random_games_match_openspiels(m, n, k, seed):
    k, rng = min(k, max(m, n)), np.random.default_rng(seed)
    env = make_env("selfplay/mnk-v0", m=m, n=n, k=k)
    # OpenSpiel's m counts columns.
    state = pyspiel.load_game("mnk", {"m": n, "n": m, "k": k}).new_initial_state()
    while not state.is_terminal():
        assert env.agent_selection == f"player_{state.current_player()}"
        assert np.flatnonzero(env.last()[0]["action_mask"]).tolist() == state.legal_actions()
        action = rng.choice(state.legal_actions())
        env.step(action)
        state.apply_action(action)
    assert all(env.terminations.values())
    assert list(env.rewards.values()) == state.returns()


@pytest.mark.parametrize(
    ("board", "count"), [((3, 3, 3), 8), ((6, 7, 4), 69), ((15, 15, 5), 572), ((2, 3, 1), 6)]
)
def test_each_line_is_listed_once(board, count):
    assert len(winning_lines(*board)) == count


def test_keys_never_change_since_saved_agents_hold_them():
    model = MNK()
    position = model.position()
    model.play(position, 4)
    assert [model.key(position.state, seat) for seat in (0, 1)] == [
        -1538055654692494747,
        -7382174592714247413,
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"m": 0}, "m must be a whole number"),
        ({"n": 2.5}, "n must be a whole number"),
        ({"k": True}, "k must be a whole number"),
        ({"k": 4}, "lower k"),
        ({"m": 10**9, "n": 10**9}, "raise max_cells"),
    ],
)
def test_bad_boards_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        MNK(**options)
