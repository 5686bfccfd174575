import numpy as np
import pettingzoo
import pytest

from selfplay import LeagueEnv, SelfplayError
from selfplay_envs.catalog import GAMES
from tests.trainers.games import Relay

pytestmark = pytest.mark.trainers


@pytest.mark.parametrize("game", ["selfplay/tictactoe-v0", "classic/leduc_holdem-v4", Relay])
def test_stable_baselines_accepts_league_env(game):
    from stable_baselines3.common.env_checker import check_env

    check_env(LeagueEnv(game, ["random", "past"]))


def openings(env):
    return {np.flatnonzero(env.reset()[1]["action_mask"] == 0).item() for _ in range(20)}


@pytest.mark.parametrize("name", ["sb3_contrib.MaskablePPO", "stable_baselines3.PPO"])
def test_a_snapshot_does_not_follow_the_live_model(name):
    from pkgutil import resolve_name

    env = LeagueEnv(opponents="past(sampler=latest)", seat=1)
    model = resolve_name(name)("MlpPolicy", env, n_steps=16, batch_size=16, n_epochs=1).learn(16)
    bias = model.policy.action_net.bias.data
    bias[3] = 50
    env.add_snapshot(model)
    bias[5] = 100
    assert openings(env) == {3}
    env.add_snapshot(model)
    assert openings(env) == {5}
    model.learn(16)


def test_a_model_without_probabilities_is_refused():
    from stable_baselines3 import DQN

    env = LeagueEnv(opponents="past")
    with pytest.raises(SelfplayError, match="give a function"):
        env.add_snapshot(DQN("MlpPolicy", env, buffer_size=10))


def test_a_snapshot_keeps_the_normalisation_of_its_moment():
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    envs = VecNormalize(DummyVecEnv([LeagueEnv]))
    model = MaskablePPO("MlpPolicy", envs, n_steps=32, batch_size=32, n_epochs=1).learn(32)
    model.policy.action_net.weight.data *= 100
    observation, info = LeagueEnv(seat=1, seed=0).reset()
    inputs = model.policy.obs_to_tensor(envs.normalize_obs(observation))[0]
    mask = info["action_mask"].astype(bool)
    wanted = model.policy.get_distribution(inputs, mask).distribution.probs.detach().numpy()[0]
    frozen = LeagueEnv.freeze(model)
    model.learn(32)
    assert frozen(observation, mask) == pytest.approx(wanted, abs=1e-5)


def test_a_model_that_sees_what_a_snapshot_would_not_is_refused():
    from gymnasium.wrappers import NormalizeObservation
    from sb3_contrib import RecurrentPPO
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

    env = LeagueEnv(opponents="past")
    for model, cause in (
        (RecurrentPPO("MlpLstmPolicy", env), "remembers earlier turns"),
        (PPO("MlpPolicy", NormalizeObservation(env)), "through a Gymnasium wrapper"),
        (PPO("MlpPolicy", VecFrameStack(DummyVecEnv([LeagueEnv]), 2)), "observations of shape"),
    ):
        with pytest.raises(SelfplayError, match=cause):
            env.add_snapshot(model)


def test_maskable_ppo_trains_in_subprocesses():
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv

    envs = make_vec_env(
        lambda: LeagueEnv(opponents="past"),
        n_envs=2,
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": "fork"},
    )
    model = MaskablePPO("MlpPolicy", envs, n_steps=32, n_epochs=1, seed=0).learn(64)
    envs.env_method("add_snapshot", LeagueEnv.freeze(model))
    model.learn(64)
    logs = envs.get_attr("training")
    envs.close()
    assert [log["snapshot"].nunique() for log in logs] == [1, 1]


@pytest.mark.parametrize("name", GAMES)
def test_tianshou_collects_whole_games(name):
    from tianshou.algorithm import MARLRandomDiscreteMaskedOffPolicyAlgorithm as RandomPlayer
    from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
    from tianshou.data import Collector
    from tianshou.env import DummyVectorEnv, PettingZooEnv

    env = PettingZooEnv(pettingzoo.make("aec", name))
    players = [RandomPlayer(env.action_space) for _ in range(2)]
    both = MultiAgentOffPolicyAlgorithm(algorithms=players, env=env)
    stats = Collector(both, DummyVectorEnv([lambda: env])).collect(
        n_episode=10, reset_before_collect=True
    )
    assert stats.returns.any()
    assert stats.returns.sum(axis=1).tolist() == [0] * 10


@pytest.mark.parametrize("name", GAMES)
def test_torchrl_rolls_out_a_whole_game(name):
    from torchrl.envs import PettingZooWrapper, check_env_specs

    env = PettingZooWrapper(pettingzoo.make("aec", name), use_mask=True, seed=0)
    # It draws an action after three moves, and a hand of poker that is over has none.
    if "poker" not in name:
        check_env_specs(env)
    after = env.rollout(4000)["next"]
    assert after["done"][-1]
    assert after["player_0", "reward"].sum() == -after["player_1", "reward"].sum()


def test_a_league_env_with_a_snapshot_goes_on_alike_in_a_subprocess():
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    def course(envs):
        told = [envs.reset().tolist()]
        for _ in range(30):
            observation, reward, *_ = envs.step([envs.env_method("action_masks")[0].argmax()])
            told.append((observation.tolist(), reward.tolist()))
        envs.close()
        return told

    env = LeagueEnv(opponents=["past", "perfect"], seed=0)
    env.add_snapshot(MaskablePPO("MlpPolicy", env, n_steps=16, batch_size=16).learn(16))
    course(DummyVecEnv([lambda: env]))
    assert course(SubprocVecEnv([lambda: env], "spawn")) == course(DummyVecEnv([lambda: env]))
