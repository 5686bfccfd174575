"""What every game in the catalog offers as a PettingZoo environment."""

import copy
import itertools
import pickle
import sys
from functools import partial
from numbers import Real
from types import SimpleNamespace

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as official
from pettingzoo.utils.conversions import turn_based_aec_to_parallel
from pettingzoo.utils.wrappers import FlattenObservationV1

from selfplay_envs.catalog import GAMES

# The official tests warn of dict observations and of an empty board's zeros.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")

SMALL = {
    "selfplay/hex-v0": {"size": 4},
    "selfplay/othello-v0": {"size": 4},
    "selfplay/pig-v0": {"goal": 12},
    "selfplay/volleyball-v0": {"repeat": 15, "frames": 90},
}


@pytest.fixture(params=GAMES)
def make(request):
    return partial(pettingzoo.make, "aec", request.param, **SMALL.get(request.param, {}))


def move(env, rng):
    observation, _, terminated, truncated, _ = env.last()
    legal = np.flatnonzero(observation["action_mask"])
    env.step(None if terminated or truncated else rng.choice(legal))


def moments(env, games=12):
    """Stops before every step of some random games, dead steps included."""
    rng = np.random.default_rng(0)
    for seed in range(games):
        env.reset(seed=seed)
        for agent in env.agent_iter():
            yield agent
            move(env, rng)


def transcript(env, games=1):
    """All that the agents are told in the rest of this game, and in further unseeded ones."""
    rng, told = np.random.default_rng(0), []
    for game in range(games):
        if game:
            env.reset()
        for agent in env.agent_iter():
            told.append((agent, *env.last(), env.state()))
            move(env, rng)
    return told


def test_official_api_seed_and_render_tests(make):
    official.api_test(make(), num_cycles=50)
    official.seed_test(make, num_cycles=50)
    official.render_test(make)


def test_official_state_and_parallel_tests(make):
    official.state_test(make(), turn_based_aec_to_parallel(make()))
    official.parallel_api_test(turn_based_aec_to_parallel(make()), num_cycles=50)
    official.parallel_seed_test(lambda: turn_based_aec_to_parallel(make()), num_cycles=50)


def test_official_bombardment_test(make):
    official.bombardment_test(FlattenObservationV1(make()), cycles=50)


def test_official_performance_benchmark(make, monkeypatch, capsys):
    # It runs for five seconds by the clock, so give it a clock that gains a tenth at each look.
    clock = SimpleNamespace(time=itertools.count(step=0.1).__next__)
    monkeypatch.setattr(sys.modules[official.performance_benchmark.__module__], "time", clock)
    official.performance_benchmark(make())
    assert "turns per second" in capsys.readouterr().out


def test_player_0_opens_and_player_1_replies(make):
    env = make()
    assert env.possible_agents == ["player_0", "player_1"]
    for seed in range(8):
        env.reset(seed=seed)
        assert env.agent_selection == "player_0"
        move(env, np.random.default_rng(seed))
        assert env.agent_selection == "player_1" or "pig" in str(env)


def test_observations_masks_infos_and_states_have_their_declared_form(make):
    env = make()
    for selected in moments(env):
        assert env.state_space.contains(env.state())
        for agent in env.agents:
            observation = env.observe(agent)
            assert set(observation) == {"observation", "action_mask"}
            assert env.observation_space(agent).contains(observation)
            assert observation["action_mask"].dtype == np.int8
            to_move = agent == selected and not (env.terminations[agent] or env.truncations[agent])
            assert observation["action_mask"].any() == to_move
            assert all(isinstance(value, Real) for value in env.infos[agent].values())


def test_last_gives_each_agent_its_whole_score_and_the_scores_cancel(make):
    env, rng = make(), np.random.default_rng(0)
    for seed in range(30):
        env.reset(seed=seed)
        returns = dict.fromkeys(env.possible_agents, 0.0)
        for agent in env.agent_iter():
            returns[agent] += env.last()[1]
            move(env, rng)
        position = env.unwrapped.position
        assert list(returns.values()) == [position.score(0), position.score(1)]
        assert position.score(0) == -position.score(1)


def test_any_illegal_move_forfeits_the_game_at_the_greatest_cost(make):
    env = make()
    stake = env.unwrapped.model.greatest_return
    for agent in moments(env, games=2):
        mask = env.observe(agent)["action_mask"]
        for action in [-1, len(mask), *np.flatnonzero(mask == 0)[:1]] if mask.any() else []:
            fork = copy.deepcopy(env)
            fork.step(action)
            assert fork.rewards == {who: -stake if who == agent else stake for who in env.agents}
            assert all(fork.terminations.values())


def test_reset_works_at_any_moment_and_tolerates_unknown_options(make):
    env, fresh = make(), make()
    fresh.reset(seed=7)
    expected = transcript(fresh)
    for _ in moments(env, games=1):
        fork = copy.deepcopy(env)
        fork.reset(seed=7, options={"no such option": 1})
        np.testing.assert_equal(transcript(fork), expected)


def test_a_seed_may_be_a_numpy_integer_and_outlasts_plain_resets(make):
    first, second = make(), make()
    first.reset(seed=3)
    second.reset(seed=np.int64(3))
    np.testing.assert_equal(transcript(first, games=6), transcript(second, games=6))


def test_observing_and_rendering_change_nothing(make):
    watched, alone = make(render_mode="ansi"), make()
    for _ in zip(moments(watched, games=3), moments(alone, games=3), strict=True):
        for agent in watched.possible_agents:
            for array in watched.observe(agent).values():
                array[:] = 1
        watched.render()
        watched.state()[:] = 1
        np.testing.assert_equal(watched.last(), alone.last())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("steps", [0, 1, 2, 3])
def test_a_copy_goes_on_identically_and_independently(make, clone, steps):
    env, rng = make(), np.random.default_rng(steps)
    env.reset(seed=steps)
    for _ in range(steps):
        move(env, rng)
    # The copy plays all its games first, so anything shared would show in the original's.
    np.testing.assert_equal(transcript(clone(env), games=4), transcript(env, games=4))


def test_human_mode_prints_after_each_move_only_what_both_players_know(make, capsys):
    env, screens = make(render_mode="human"), set()
    for seed in range(8):
        env.reset(seed=seed)
        env.step(1)
        screens.add(capsys.readouterr().out)
    assert len(screens) == 1
    assert screens.pop().strip()


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_a_rendering_changes_with_each_move_and_a_picture_keeps_its_size(make, mode):
    env = make(render_mode=mode)
    frames = [env.render() for _ in moments(env, games=1) if len(env.agents) == 2]
    frames = frames[:: env.unwrapped.model.moves_per_step]
    assert len({np.shape(frame) for frame in frames}) == 1
    assert not any(np.array_equal(*pair) for pair in itertools.pairwise(frames))


def test_an_unknown_render_mode_is_refused(make):
    with pytest.raises(ValueError, match="render_mode"):
        make(render_mode="svg")
