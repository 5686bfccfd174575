"""The games of experiments/leagues, on which the manual's choice of opponents rests."""

import numpy as np
import pytest

from experiments.leagues import tag
from experiments.leagues.levers import Levers


@pytest.mark.parametrize(("levers", "paid"), [((2, 2), 1), ((0, 1), 0)])
def test_levers_pay_only_for_matches(levers, paid):
    rules, state = Levers(), np.zeros(5, np.int64)
    for lever in levers * 10:
        rules.play(state, lever)
    assert rules.score(state, 0) == rules.score(state, 1) == paid


def test_compiled_tag_plays_as_simple_tag_does():
    env = pytest.importorskip("mpe2.simple_tag.simple_tag").parallel_env()
    rules, random, touches = tag.Tag(), np.random.default_rng(0), 0
    for seed in range(20):
        env.reset(seed=seed)
        state, returns = np.zeros(tag.DRAWN + 1), np.zeros(tag.SEATS)
        places = np.ravel([body.state.p_pos for body in env.unwrapped.world.entities])
        state[: len(places)], state[tag.DRAWN] = places, len(places)
        while env.agents:
            actions = {name: random.integers(5) for name in env.agents}
            observations, rewards, *_ = env.step(actions)
            for action in actions.values():
                rules.play(state, action)
            returns += [rewards[name] for name in actions]
            for seat, name in enumerate(actions):
                seen, expected = np.zeros(16), observations[name]
                rules.observe(state, seat, seen)
                assert seen[: len(expected)] == pytest.approx(expected, abs=1e-4)
                assert rules.score(state, seat) == pytest.approx(returns[seat], abs=1e-4)
        touches += returns[0] / 10
    assert touches > 0
