"""A game that is cut short has not ended: its last view is still worth something."""

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from pettingzoo import AECEnv

from selfplay.algorithms.discount import default_gamma
from selfplay.algorithms.python import PythonLearner
from selfplay.api.players import choose_game
from selfplay.arena.selection import arena_for
from selfplay.games.checks.first_look import vetted
from selfplay.games.random import Random
from tests.learners.training import make_learner
from tests.own_learners import TableQ

LEARNERS = ["q", "sarsa", "expected_sarsa", "monte_carlo", "afterstate_q", "td"]


class Wages(AECEnv):
    """Both seats are paid 1 for each round, until a time limit. Only a `clock` shows that come."""

    metadata = {"name": "wages"}  # noqa: RUF012
    possible_agents = ("a", "b")

    def __init__(self, clock=False, blocks=False, terminates=False):
        self.clock, self.blocks, self.terminates = clock, blocks, terminates

    def observation_space(self, agent):
        return Discrete(7)

    def action_space(self, agent):
        return Discrete(1)

    def observe(self, agent):
        return self.moves * self.clock

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.moves = list(self.possible_agents), "a", 0
        self.rewards, self._cumulative_rewards = (dict.fromkeys("ab", 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys("ab", False) for _ in range(2))
        self.infos = {agent: {"action_mask": np.int8([1])} for agent in "ab"}

    def step(self, action):
        if self.moves == 6:
            return self._was_dead_step(action)
        self._cumulative_rewards[self.agent_selection] = 0
        self.moves += 1
        self.agent_selection, self.rewards = (
            "ab"[self.moves % 2],
            dict.fromkeys("ab", 1 - self.moves % 2),
        )
        self._accumulate_rewards()
        if self.moves == 6:
            (self.terminations if self.terminates else self.truncations).update(a=True, b=True)
            self.infos = {agent: {"action_mask": np.int8([not self.blocks])} for agent in "ab"}
        return None


def wages(keys=None, **options):
    return vetted(choose_game({"name": Wages, **options}, [], {"sides": "together"} | (keys or {})))


def trained(learner, game, games=150):
    arena_for(game, learner, [learner], 0, Random(0)).play(games)
    return learner.export()


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("blocks", [False, True])
def test_wages_for_ever_are_worth_their_discounted_sum(name, blocks):
    game = wages(blocks=blocks)
    values = trained(make_learner(name, game, gamma=0.75, alpha=0.5), game)["values"]
    assert values.ravel() == pytest.approx([4, 4])


@pytest.mark.parametrize("blocks", [False, True])
def test_afterstate_discounts_the_wage_too(blocks):
    game = wages(blocks=blocks)
    values = trained(make_learner("afterstate", game, gamma=0.75, alpha=0.5), game)["values"]
    assert values.ravel() == pytest.approx([3, 3])


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("terminates", [False, True])
def test_with_a_clock_the_last_wage_is_the_last(name, terminates):
    game = wages(clock=True, terminates=terminates)
    values = trained(make_learner(name, game, gamma=0.5, alpha=0.5), game)["values"]
    assert values.ravel() == pytest.approx([1.75, 1.75, 1.5, 1.5, 1, 1])


@pytest.mark.parametrize("name", ["q", "afterstate_q", "td"])
def test_a_copied_game_is_no_different(name):
    game = wages({"model": "copy"})
    values = trained(make_learner(name, game, gamma=0.75, alpha=0.5), game)["values"]
    assert values.max() == pytest.approx(4)


def test_only_a_time_limit_brings_a_discount():
    assert default_gamma(wages(terminates=True)) == 1
    game = wages()
    values = trained(make_learner("q", game, alpha=1), game)["values"]
    assert values.ravel() == pytest.approx([1 / (1 - default_gamma(game))] * 2)


def test_smooth_uct_bootstraps_its_mean_returns():
    game = wages()
    values = trained(make_learner("smooth_uct", game, discount=0.5), game, 300)["values"]
    assert values[:, 1] == pytest.approx([2, 2], abs=0.05)  # as an ending it would be 1.42


class Discounting(TableQ):
    def learn(self, view, action, reward, next_view):
        later = 0 if next_view is None else 0.75 * self.values(next_view).max()
        super().learn(view, action, reward + later, None)


class Bootstrapping(Discounting):
    learn_truncated = Discounting.learn


@pytest.mark.parametrize("blocks", [False, True])
def test_a_user_s_learner_bootstraps_if_it_has_the_method(blocks):
    game = wages(blocks=blocks)
    plain, able = (
        PythonLearner(game, kind, {}, Random(0)) for kind in (Discounting, Bootstrapping)
    )
    assert trained(plain, game)["rows"].max() < 2.5
    assert trained(able, game)["rows"].ravel() == pytest.approx([4, 4])


@pytest.mark.parametrize("name", [*LEARNERS, "afterstate"])
def test_a_stop_in_training_teaches_nothing_false(name):
    game = wages()
    learner = make_learner(name, game, gamma=0.75, alpha=0.5)
    before = trained(learner, game)["values"]
    arena = arena_for(game, learner, [learner], 0, Random(0))
    arena.allow(1)
    arena.last_step = 4
    arena.settle()
    assert not arena.is_drained
    arena.cut(0)
    assert learner.export()["values"] == pytest.approx(before)
