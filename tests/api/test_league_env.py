from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import selfplay
from selfplay import LeagueEnv, SelfplayError
from tests import toys
from tests.trainers.games import Relay

TICTACTOE = "selfplay/tictactoe-v0"
RESULTS = ["wins", "draws", "losses"]


def first(observation, mask):
    return np.flatnonzero(mask)[0]


def last(observation, mask):
    return np.flatnonzero(mask)[-1]


def play(env, games, choose=first):
    """Each episode's return."""
    returns = []
    for _ in range(games):
        observation, _ = env.reset()
        returns.append(0.0)
        over = False
        while not over:
            observation, reward, *ends, _ = env.step(choose(observation, env.action_masks()))
            returns[-1] += reward
            over = any(ends)
    return returns


def reply(env):
    """The cell in which the opponent opens."""
    return np.flatnonzero(env.reset()[1]["action_mask"] == 0).item()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seat", ["random", "alternate", 1])
@pytest.mark.parametrize("game", [TICTACTOE, "selfplay/leduc_poker-v0", "classic/rps-v2", Relay])
def test_gymnasium_accepts_it(game, seat):
    check_env(LeagueEnv(game, ["random", "past"], seat=seat), skip_render_check=True)


def test_rewards_are_its_own_up_to_its_next_turn():
    env = LeagueEnv(Relay, seat=1)
    observation, info = env.reset()
    assert observation.tolist() == [0, 1, 0, 0, 0, 1, 0]
    assert (info["seat"], info["action_mask"].tolist()) == (1, [0, 1, 1])
    assert env.step(2)[1:4] == (10 + 2, False, False)
    assert env.step(1)[1:4] == (1 + 10, False, True)
    assert not env.action_masks().any()
    with pytest.raises(SelfplayError, match="call reset"):
        env.step(1)


@pytest.mark.parametrize("game", [TICTACTOE, "classic/tictactoe-v3"])
@pytest.mark.parametrize("action", [0, 9, -1])
def test_an_illegal_action_forfeits(game, action):
    env = LeagueEnv(game, seat=0)
    env.reset()
    env.step(0)
    assert env.step(action)[1:4] == (-1, True, False)
    assert env.training[RESULTS].to_numpy().tolist() == [[0, 0, 1]]


def test_a_forfeit_loses_even_when_ahead():
    env = LeagueEnv(partial(Relay, "aaab"), seat=1)
    env.reset()
    env.step(0)
    assert env.training["losses"].tolist() == [1]


def test_games_that_end_before_its_turn_are_logged_and_skipped():
    env = LeagueEnv("classic/leduc_holdem-v4", seed=0)
    play(env, 30)
    assert env.training[RESULTS].to_numpy().sum() > 30
    with pytest.raises(SelfplayError, match="ended before the agent's first turn"):
        LeagueEnv(partial(Relay, "a"), seat=1).reset()


def test_logs_are_those_of_a_run(train):
    env = LeagueEnv(TICTACTOE, ["random(weight=3)", "perfect", "rival(learner=q)"], seed=1)
    run = train({"a": {"games": 10, "opponents": "random"}}, env="selfplay/kuhn_poker-v0")
    assert env.training.dtypes.equals(run.training.dtypes)
    returns = play(env, 400)
    log = env.training.assign(played=lambda log: log[RESULTS].sum(axis=1))
    assert log.dtypes[:-1].equals(run.training.dtypes)
    assert log[RESULTS].sum().tolist() == [returns.count(value) for value in (1, 0, -1)]
    by_opponent = log.groupby("opponent")[["played", "wins"]].sum()
    assert by_opponent["played"]["random"] == pytest.approx(240, abs=35)
    assert by_opponent["wins"]["perfect"] == 0
    assert set(log["seat"]) == {0, 1}


def test_a_rival_learns():
    env = LeagueEnv(TICTACTOE, "rival(learner=afterstate(epsilon=0))", seat=0, seed=0)
    returns = play(env, 100)
    assert 1 in returns[:10]
    assert 1 not in returns[50:]


def test_a_seed_repeats_the_games_and_no_seed_does_not():
    seeded, unseeded = LeagueEnv(), LeagueEnv(seed=5)
    seeded.reset(seed=5)
    unseeded.reset()
    assert play(seeded, 30) == play(unseeded, 30)
    assert play(LeagueEnv(), 60) != play(LeagueEnv(), 60)


def test_snapshots_replace_the_stand_in_and_the_oldest_leaves():
    env = LeagueEnv(TICTACTOE, "past(keep=2)", seat=1, seed=0)
    assert len({reply(env) for _ in range(30)}) > 3
    env.add_snapshot(first)
    assert {reply(env) for _ in range(30)} == {0}
    env.add_snapshot(last)
    assert {reply(env) for _ in range(30)} == {0, 8}
    env.add_snapshot(lambda observation: 4)
    assert {reply(env) for _ in range(30)} == {4, 8}


def test_a_snapshot_added_during_a_game_waits_for_the_next():
    env = LeagueEnv(TICTACTOE, "past(keep=1)", seat=0)
    env.add_snapshot(last)
    play(env, 2)
    env.reset()
    env.add_snapshot(selfplay.player("perfect"))
    assert env.step(0)[4]["action_mask"][8] == 0
    env.step(1)
    assert env.step(2)[1] == 1
    play(env, 1)
    assert env.training[["snapshot", "wins"]].to_numpy().tolist() == [[0, 3], [2, 0]]


@pytest.mark.parametrize("sampler", ["hard", "nash"])
def test_samplers_find_the_stronger_snapshot(sampler):
    env = LeagueEnv(TICTACTOE, f"past(sampler={sampler})", seat=0, seed=0)
    env.add_snapshot(last)
    play(env, 1)
    env.add_snapshot("perfect")
    play(env, 1000)
    play(env, 30)
    assert env.training.query("games > 1000 and snapshot == 0")["wins"].sum() <= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"opponents": "self"}, "self needs the agent's current policy"),
        ({"opponents": ["random", "best_response"]}, "opponents.1: best_response needs"),
        ({"opponents": "exploiter(games=5)"}, "exploiter needs the agent's current policy"),
        ({"opponents": "rival"}, r"rival\(learner=q\)"),
        ({"opponents": "past(every=5)"}, "call add_snapshot"),
        ({"opponents": "randon"}, "did you mean 'random'"),
        ({"opponents": []}, "give at least one"),
        ({"seat": 2}, "seat: .*seats 0 to 1"),
        ({"maped": True}, "did you mean 'mapped'"),
    ],
)
def test_what_cannot_work_is_refused(arguments, message):
    with pytest.raises(SelfplayError, match=message):
        LeagueEnv(TICTACTOE, **arguments)


def test_a_snapshot_needs_a_pool():
    with pytest.raises(SelfplayError, match="put 'past' among the opponents"):
        LeagueEnv().add_snapshot(first)


def vector_rewards(kind):
    envs = kind([partial(LeagueEnv, TICTACTOE, ["random", "past"])] * 2)
    envs.call("add_snapshot", last)
    _, info = envs.reset(seed=3)
    rewards = []
    for _ in range(60):
        _, reward, _, _, info = envs.step(info["action_mask"].argmax(axis=1))
        rewards.append(reward)
    logs = envs.get_attr("training")
    envs.close()
    assert [log["wins"].sum() for log in logs] == (np.array(rewards) == 1).sum(axis=0).tolist()
    return np.array(rewards)


def test_vector_environments_agree_in_and_out_of_process():
    here = vector_rewards(gymnasium.vector.SyncVectorEnv)
    assert not np.array_equal(*here.T)
    assert np.array_equal(here, vector_rewards(gymnasium.vector.AsyncVectorEnv))


@pytest.mark.parametrize("length", [0, 2])
def test_an_observation_of_another_size_is_refused(length):
    env = LeagueEnv(lambda: toys.Nim(observe=lambda agent: np.zeros(length)))
    with pytest.raises(SelfplayError, match="does not fit the observation_space"):
        env.reset()


def test_it_draws_the_game_in_its_render_mode():
    env = LeagueEnv(TICTACTOE, seat=0, render_mode="ansi")
    env.reset()
    empty = env.render()
    env.step(4)
    assert "X" in env.render() != empty
    assert LeagueEnv(TICTACTOE).render() is None
    with pytest.raises(SelfplayError, match="choose from ansi"):
        LeagueEnv(TICTACTOE, render_mode="rgb")


def test_registered_with_gymnasium_it_takes_a_mode_that_the_game_lacks():
    spec = gymnasium.envs.registration.EnvSpec("Nim-v0", LeagueEnv, kwargs={"env": toys.Nim})
    with pytest.warns(UserWarning, match="takes no render_mode"):
        env = gymnasium.make(spec, render_mode="rgb_array")
    assert (env.render_mode, env.reset(seed=0)[1]["action_mask"].tolist()) == (None, [1, 1])
