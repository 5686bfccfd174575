import random

import numpy as np
import pytest
import torch

import selfplay
from selfplay.games.flat import View
from selfplay.players.uniform import Uniform
from selfplay.testing import check_learner
from tests import toys
from tests.learners.training import game_of, make_learner, play
from tests.runs import assert_same_run
from tests.trainers.games import Relay

SMALL = {
    "mmd": "mmd(n_steps=32, batch_size=16, network='tests.neural.modules:dropping')",
    "ppo": "ppo(n_steps=32, batch_size=16, network=mlp(hidden=[8]), learning_rate=0.01)",
    "dqn": "dqn(batch_size=16, buffer_size=90, network=mlp(hidden=[8]), learning_rate=0.01)",
}
FEW = {"evaluation": {"every": 100_000, "games": 40}}
KUHN = {"env": "selfplay/kuhn_poker-v0", **FEW}


def alone(learner, games):
    return {"a": {"learner": learner, "games": games, "opponents": "self"}}


@pytest.mark.parametrize("name", SMALL)
def test_it_conforms_and_resumes_exactly(name):
    check_learner(SMALL[name], "selfplay/kuhn_poker-v0", games=301)


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.slow
def test_every_opponent_kind_gives_one_result_whatever_the_global_state(name, train, monkeypatch):
    def states():
        numpy = np.random.get_state()
        mixed = random.getstate(), numpy[1].tolist(), numpy[2], torch.get_rng_state().tolist()
        return *mixed, torch.get_num_threads(), float("5e-324") * 1 > 0

    kinds = ["self", "rival", "past(keep=2)", "best_response", "exploiter(games=40, every=90)"]
    agents = {
        "a": {"learner": SMALL[name], "games": 50, "opponents": "random"},
        "b": {"learner": SMALL[name], "games": 180, "start_from": "a"}
        | {"opponents": [*kinds, "a", "a(learning=true)"]},
    }
    whole, threads = train(agents, **KUHN), torch.get_num_threads()
    torch.manual_seed(1)
    torch.set_num_threads(3)
    np.random.seed(1)
    before = states()
    for limit in ("SHORTEST_SLICE", "LONGEST_SLICE"):
        monkeypatch.setattr(f"selfplay.runtime.jobs.dispatch.{limit}", 0)
    assert_same_run(whole, train(agents, **KUHN))
    assert states() == before
    torch.set_num_threads(threads)
    assert whole.learning["value_loss"].gt(0).all() and "b" in set(whole.learning["agent"])


def test_both_engines_train_the_same_weights(train):
    runs = [train(alone("mmd", 400), engine=engine, **FEW) for engine in ("compiled", "aec")]
    np.testing.assert_equal(*(run.agent("a").policy.network.export() for run in runs))


@pytest.mark.parametrize(
    "name", ["mmd(deterministic=true)", "ppo(n_steps=64)", "dqn(batch_size=32)"]
)
def test_it_learns_a_game_whose_seats_see_different_spaces(name, train):
    run = train(alone(name, 600), env=Relay, **FEW)
    assert run.final["mean_return"].item() == 24


class Dear(toys.Nim):
    """Nim, with numbers of the size of chips and prices."""

    def shown(self, seat):
        return 5000 + 100 * self.left

    def move(self, seat, action):
        return [1000 * reward for reward in super().move(seat, action)]


def test_mmd_scales_large_observations_and_rewards(train):
    run = train(alone("mmd", 4000), env=Dear, mapped=True, **FEW)
    assert run.final["exploitability"].item() == 0


def test_history_reaches_the_network(train):
    plan = {
        "a": {"learner": "mmd(deterministic=true)", "games": 1500, "opponents": "random", "seat": 0}
    }
    blind, seeing = (train(plan, env=toys.Recall, history=each, **FEW) for each in (False, True))
    assert blind.final["win"].item() < 0.75 and seeing.final["win"].item() == 1


def test_mmd_nears_kuhns_equilibrium_where_uniform_play_is_exploited_by_0_46(train):
    assert train(alone("mmd", 60_000), **KUHN).final["exploitability"].item() < 0.05


def test_dqn_finds_the_values_of_a_best_response():
    """Against random play in Kuhn poker, the best first player earns 0.5."""
    game = game_of("kuhn_poker")
    learner = make_learner("dqn", game, network="mlp(hidden=[32])")
    play(game, learner, Uniform(), 30_000, 0)
    env, rows = game.env, {}
    for seed in range(20):
        env.reset(seed=seed)
        rows[tuple(env.last()[0]["observation"])] = None
    view = View(np.array(list(rows), "f"), np.ones((3, 2), bool), *np.zeros((2, 3), int))
    values = np.sort(learner.policy().appraise(view)[1].ravel())
    assert values == pytest.approx([-0.5, 0.5, 1.5], abs=0.1)


def test_start_from_takes_the_weights_that_played(train):
    agents = alone("mmd(threshold=0)", 600) | {
        "b": alone("dqn(deterministic=false)", 1)["a"] | {"start_from": "a"}
    }
    first, second = train(agents, **KUHN).final["exploitability"]
    assert first == second < 0.45


def test_start_from_brings_its_network_unless_another_is_stated(train):
    agents = alone(SMALL["ppo"], 1) | {"b": alone("mmd", 1)["a"] | {"start_from": "a"}}
    assert train(agents, **KUHN).agent("b").policy.network.width == 8
    agents["b"]["learner"] = "mmd(network=mlp(hidden=[9]))"
    with pytest.raises(selfplay.SelfplayError, match=r"layers \[8\]"):
        train(agents, **KUHN)


def test_the_report_draws_what_each_learner_logs(train):
    from selfplay.report import plots
    from selfplay.report.page import write_report

    run = train(alone(SMALL["dqn"], 200), env=KUHN["env"], evaluation={"every": 100})
    (line,) = plots.losses(run, "value_loss").axes[0].lines
    assert line.get_ydata().tolist() == run.learning["value_loss"].tolist()
    page = write_report(run).read_text()
    assert 'alt="Value loss"' in page and 'alt="Entropy"' not in page


def test_it_can_be_the_rival_of_an_outside_trainer():
    env = selfplay.LeagueEnv(KUHN["env"], opponents="rival(learner=mmd(batch_size=8))")
    returns = []
    for _ in range(600):
        env.reset()
        while not (step := env.step(0))[2]:  # it always passes, so the rival should always bet
            pass
        returns.append(step[1])
    assert np.mean(returns[-100:]) < -0.75


@pytest.mark.parametrize("learner", ["mmd", "smooth_uct"])
def test_a_saved_agent_can_be_made_deterministic(learner, train):
    path = train(alone(learner, 2000), **KUHN).path / "agents/a/seed-0.npz"
    mixed, pure = (selfplay.player(f"{path}(deterministic={each})") for each in ("false", "true"))
    env = mixed.game.env
    env.reset(seed=0)
    chances = mixed.probabilities(env.last()[0])
    assert chances.min() > 0 and pure.name == "a(deterministic=True)"
    assert pure.probabilities(env.last()[0]).tolist() == (chances == chances.max()).tolist()
