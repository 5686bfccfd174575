"""Naming other people's environments, and leagues in them."""

import sys
from functools import partial

import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces

import selfplay
from selfplay.errors import GameError, JobError, SpecError
from tests import toys


def train(folder, env, games, jobs=1, learner="q", opponents="random", **settings):
    agents = {"a": {"learner": learner, "games": games, "opponents": opponents}}
    league = {"env": env, "seeds": 1, "agents": agents, "evaluation": {"every": games, "games": 20}}
    return selfplay.run_league(league | settings, folder, jobs, report=False, progress=False)


@pytest.mark.parametrize(
    ("env", "games"), [("classic/tictactoe-v3", 3000), ("classic/leduc_holdem-v4", 1500)]
)
def test_an_agent_beats_random(tmp_path, env, games):
    agent = train(tmp_path, env, games).agent("a", seed=0)
    result = selfplay.evaluate(agent, games=600)
    assert (result.table["mean_return_low"] > 0).all()
    assert 0 <= result.unseen < 0.5


@pytest.mark.parametrize(
    "env",
    [
        "classic/connect_four-v3",
        "classic/rps-v2",
        "classic/texas_holdem-v4",
        "classic/go-v6(board_size=3)",
    ],
)
def test_every_kind_of_live_opponent_plays(tmp_path, env):
    opponents = ["random", "self", "rival", "past(every=5)", "exploiter(games=3, every=20)"]
    run = train(tmp_path, env, 30, learner="afterstate", opponents=opponents)
    assert run.training[["wins", "draws", "losses"]].to_numpy().sum() == 30
    assert run.training["opponent"].nunique() == len(opponents)
    assert np.isnan(run.final["exploitability"][0])


def test_an_agent_learns_from_its_own_rewards_alone(tmp_path):
    agent = train(tmp_path, toys.Gifts, 1000).agent("a", seed=0)
    assert agent.act(np.array([1.0]), seat=0) == agent.act(np.array([11.0]), seat=1) == 0


def test_act_answers_in_the_environments_own_numbers(tmp_path):
    agent = train(tmp_path, toys.Offset, 500).agent("a", seed=0)
    assert agent.act(np.array([9.0]), seat=0) == 1
    assert agent.act(np.array([0.0]), seat=1) == 6
    assert agent.probabilities(np.array([-1.0]), seat=1).tolist() == [1, 0, 0]


def test_act_takes_a_seat_by_its_agents_name(tmp_path):
    run, env = train(tmp_path, toys.Offset, 500), toys.Offset()
    first, second = env.possible_agents
    assert run.agent("a", seed=0).act(np.array([9.0]), seat=first, env=env) == 1
    agent = selfplay.player(run.path / "agents/a/seed-0.npz", toys.Offset)
    assert agent.act(np.array([0.0]), seat=second) == 6
    with pytest.raises(selfplay.SelfplayError, match="unknown agent 'nobody'"):
        agent.act(np.array([0.0]), seat="nobody")


def test_history_lets_an_agent_remember(tmp_path):
    runs = [train(tmp_path / str(flag), toys.Recall, 600, history=flag) for flag in (False, True)]
    forgetful, mindful = (
        selfplay.match(run.agent("a", seed=0), "random", toys.Recall, 200, seat=0)["reward"].mean()
        for run in runs
    )
    assert abs(forgetful) < 0.3
    assert mindful == 1


@pytest.mark.slow
def test_workers_get_a_registered_environment_and_the_cap(tmp_path, monkeypatch):
    monkeypatch.setitem(pettingzoo.aec_registry, "toys/endless-v0", None)
    del pettingzoo.aec_registry["toys/endless-v0"]
    pettingzoo.register("aec", "toys/endless-v0", entry_point=toys.Endless)
    run = train(tmp_path, "toys/endless-v0", 5, jobs=2, seeds=2, max_moves=4)
    assert run.final["mean_return"].tolist() == [2, 2]


def test_the_cap_makes_no_other_game(tmp_path):
    train(tmp_path / "first", toys.Endless, 5, max_moves=4)
    saved = str(tmp_path / "first/agents/a/seed-0.npz")
    opponents = [{"name": saved, "learning": True}]
    run = train(tmp_path / "second", toys.Endless, 5, opponents=opponents, max_moves=6)
    assert run.final["mean_return"][0] == 3


def test_a_failed_job_reports_the_seed_and_moves(tmp_path, monkeypatch):
    monkeypatch.setattr("selfplay.runtime.jobs.plan.vetted", lambda game: game)
    with pytest.raises(JobError, match=r"(?s)seed=\d+\) and the moves \[1, 0\].*the rules broke"):
        train(tmp_path, toys.Faulty, 100, workers=1)


def test_a_player_needs_a_seat_only_if_it_looks_something_up(tmp_path):
    assert selfplay.player("random", toys.Nim).act(np.ones(1), {"action_mask": [1, 0]}) == 0
    with pytest.raises(GameError, match="pass seat"):
        train(tmp_path, toys.Nim, 1).agent("a", seed=0).act(np.ones(1))


def test_an_agent_is_refused_where_it_does_not_fit(tmp_path):
    agent = train(tmp_path, toys.Nim, 1).agent("a", seed=0)
    for env in (toys.Offset, "classic/tictactoe-v3", "selfplay/kuhn_poker-v0"):
        with pytest.raises(GameError, match="does not fit"):
            selfplay.evaluate(agent, env)
    assert selfplay.evaluate(agent, toys.Endless, games=2, max_moves=2).unseen == 1


def broken_factory():
    raise RuntimeError("no board")


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (partial(toys.Nim, possible_agents=[]), {}, "1 to 32 players.* has 0"),
        (partial(toys.Nim, action_spaces=[spaces.Text(3)] * 2), {}, "needs Discrete, "),
        (lambda: 3, {}, "must give a PettingZoo AECEnv or ParallelEnv, not int"),
        (partial(pettingzoo.make, "parallel", "classic/rps-v2"), {"mapped": True}, "move at once"),
        (broken_factory, {}, r"(?s)Traceback.*in broken_factory.*no board"),
        (pettingzoo.AECEnv, {}, "must give its possible_agents"),
        ({"name": broken_factory, "size": 3}, {}, "unexpected keyword argument 'size'$"),
        ("classic/rps-v2(rounds=3)", {}, "^cannot make .*'rounds'; check its options$"),
        ("classic/rps-v2(num_actions=4)", {}, "^cannot make .*odd number"),
        ("classic/tictacto", {}, "did you mean 'classic/tictactoe-v3'"),
        (toys.Nim, {"mapped": True, "history": True}, "Leave out history"),
        ("selfplay/tictactoe-v0", {"history": True}, "Leave out history"),
        ("selfplay/tictactoe-v0", {"max_moves": 8}, "always ends within 9 moves"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(env, options, message):
    with pytest.raises((SpecError, GameError), match=message):
        selfplay.player("random", env, **options)


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "multi_agent_ale_py", None)
    with pytest.raises(SpecError, match=r"multi_agent_ale_py; pip install 'pettingzoo\[atari\]'$"):
        selfplay.player("random", "atari/pong-v3")


def test_our_own_game_takes_options_that_change_nothing():
    assert selfplay.evaluate("perfect", mapped=True, max_moves=9).exploitability == 0


def test_a_player_that_needs_a_model_is_told_of_mapping():
    with pytest.raises(GameError, match="mapped = true"):
        selfplay.player("perfect", toys.Nim)
