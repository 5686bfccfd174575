"""`selfplay/volleyball-v0`, with the published game as the oracle."""

from importlib.util import find_spec

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test
from pettingzoo.utils import aec_to_parallel

from experiments.slime_volleyball import buttons, published
from selfplay_envs import volleyball
from selfplay_envs.catalog import make_env

GAME = "selfplay/volleyball-v0"


def seen(env, seat):
    return env.observe(f"player_{seat}")["observation"]


def our_action(pressed):
    forward, back, jump = pressed
    return 3 * jump + (0 if forward == back else 1 if forward else 2)


def align(state, game):
    """Give our state the published game's bodies, since rounding grows at every bounce."""
    for start, body in ((0, game.agent_right), (4, game.agent_left), (8, game.ball)):
        state[start : start + 4] = body.x, body.y, body.vx, body.vy


@pytest.mark.skipif(not find_spec("slimevolleygym"), reason="needs slimevolleygym")
@pytest.mark.parametrize("repeat", [1, 3])
@pytest.mark.slow
def test_every_round_goes_as_in_the_published_game(repeat):
    """Its baseline player keeps rallies going, and random moves end them in every way."""
    module, random = published(), np.random.default_rng(0)
    env = make_env(GAME, repeat=repeat, lives=100, frames=100_000)
    game, players = module.Game(random), [module.BaselinePolicy() for _ in range(2)]
    slimes, state, points = (game.agent_right, game.agent_left), env.position.state.view(float), 0
    env.reset(seed=0)
    for step in range(6000 // repeat):
        align(state, game)
        for seat, slime in enumerate(slimes):
            slime.updateState(game.ball, slimes[1 - seat])
            assert np.abs(seen(env, seat) - slime.getObservation()).max() < 1e-6
            action = our_action(players[seat].predict(slime.getObservation()))
            action = random.integers(6) if step * repeat // 300 % 2 else action
            slime.setAction(buttons(action))
            env.step(action)
        point = next(filter(None, (game.step() for _ in range(repeat))), 0)
        assert env.rewards == {"player_0": point, "player_1": -point}
        theirs = state.copy()
        align(theirs, game)
        compared = volleyball.BALL + (volleyball.VX if point else 4)  # a new serve is drawn
        assert np.abs(state - theirs)[:compared].max() < 1e-9
        points += abs(point)
    assert points > 20


def test_serves_cover_the_published_ranges_evenly():
    env, serves = make_env(GAME), []
    for seed in range(2000):
        env.reset(seed=seed)
        serves.append(10 * seen(env, 0)[6:8])
    quartiles = np.quantile(serves, [0, 0.25, 0.5, 0.75, 1], axis=0)
    assert quartiles == pytest.approx(np.linspace([-20, 10], [20, 25], 5), abs=1.2)


def test_no_seat_sees_the_others_action_of_the_same_round():
    env, views = make_env(GAME, render_mode="rgb_array"), set()
    for action in range(6):
        env.reset(seed=0)
        env.step(action)
        views.add((seen(env, 1).tobytes(), env.render().tobytes(), env.last()[0].state))
    assert len(views) == 1


@pytest.mark.parametrize(("options", "is_cut_short"), [({}, False), ({"frames": 30}, True)])
def test_a_match_ends_with_the_lives_or_is_cut_short(options, is_cut_short):
    env, rounds, points = aec_to_parallel(make_env(GAME, **options)), 0, []
    env.reset(seed=0)
    while env.agents:
        _, rewards, ended, cut_short, _ = env.step(dict.fromkeys(env.agents, 0))
        rounds += 1
        points.append(rewards["player_0"])
    assert (cut_short["player_0"], ended["player_0"]) == (is_cut_short, not is_cut_short)
    assert rounds == 10 if is_cut_short else max(points.count(1), points.count(-1)) == 5


def test_it_is_compiled_and_passes_the_test_of_parallel_environments():
    env = make_env(GAME)
    assert env.model.entry
    parallel_api_test(aec_to_parallel(env), 200)
