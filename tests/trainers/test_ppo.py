import random

import numpy as np
import pytest

import selfplay
from selfplay.games.flat import View
from selfplay.learners.ppo import PPO
from selfplay.testing import check_learner
from tests.runs import assert_same_run
from tests.trainers.games import Relay

pytestmark = pytest.mark.trainers

SMALL = "ppo(n_steps=32, batch_size=16, n_epochs=2, net_arch=[8], learning_rate=0.01)"
FEW = {"evaluation": {"every": 1000, "games": 4}}
KUHN = {"env": "selfplay/kuhn_poker-v0", **FEW}


@pytest.fixture(autouse=True)
def few_questions(monkeypatch):
    monkeypatch.setattr("selfplay.evaluation.judge._REPEATED_QUESTIONS", 1)


def view(seat=0):
    return View(np.array([1, -2], np.float32), np.array([True, False, True]), seat, 0)


def test_it_conforms_and_resumes_exactly():
    assert PPO.resumes_exactly
    check_learner(SMALL, "selfplay/kuhn_poker-v0", games=301)


@pytest.mark.parametrize("net_arch", [(), (5, 4)])
def test_numpy_plays_as_maskable_ppo_would(net_arch):
    import torch

    from selfplay.learners.ppo_update import make_model

    ppo, generator = PPO(2, 3, 0, net_arch=net_arch), np.random.default_rng(0)
    ppo.weights = {k: generator.normal(size=w.shape).astype("f") for k, w in ppo.weights.items()}
    policy = make_model(ppo.weights, 3, 3, {"net_arch": net_arch}).policy
    theirs = policy.get_distribution(torch.tensor([[1.0, -2, 1]]), view().mask).distribution.probs
    assert ppo.explore(view(1)) == pytest.approx(theirs[0].tolist(), abs=1e-6)
    assert ppo.policy(view(1)).argmax() == theirs.argmax()


def test_each_seat_gets_its_own_returns(monkeypatch):
    from sb3_contrib import MaskablePPO

    returns = []
    monkeypatch.setattr(MaskablePPO, "train", lambda m: returns.extend(m.rollout_buffer.returns))
    ppo = PPO(2, 3, 0, n_steps=2, gamma=0.5, gae_lambda=1)
    for seat in (0, 1):
        ppo.explore(view(seat))
    ppo.learn(view(0), 0, 1.0, view(0))
    ppo.learn(view(1), 0, 10.0, view(1))
    ppo.learn(view(0), 0, 2.0, None)
    assert not returns
    ppo.learn(view(1), 0, -4.0, None)
    assert np.ravel(returns) == pytest.approx([2, 2, 8, -4], abs=1e-5)


def test_every_opponent_kind_gives_one_result_whatever_the_global_state(train, monkeypatch):
    import torch

    def states():
        numpy = np.random.get_state()
        mixed = random.getstate(), numpy[1].tolist(), numpy[2], torch.get_rng_state().tolist()
        return *mixed, torch.get_num_threads()

    kinds = ["self", "rival", "past(keep=2)", "best_response", "exploiter(games=40, every=60)"]
    agents = {
        "a": {"learner": SMALL, "games": 50, "opponents": "random"},
        "b": {"learner": SMALL, "games": 100, "start_from": "a"}
        | {"opponents": [*kinds, "a", "a(learning=true)"]},
    }
    whole = train(agents, **KUHN)
    torch.manual_seed(1)
    np.random.seed(1)
    before = states()
    for limit in ("SHORTEST_SLICE", "LONGEST_SLICE"):
        monkeypatch.setattr(f"selfplay.league.jobs.dispatch.{limit}", 0)
    assert_same_run(whole, train(agents, **KUHN))
    assert states() == before
    saved = selfplay.player(whole.path / "agents/b/seed-0.npz")
    assert selfplay.evaluate(saved).exploitability == whole.final["exploitability"][1]


def test_it_learns_a_game_whose_seats_see_different_spaces(train):
    run = train({"a": {"learner": SMALL, "games": 600, "opponents": "self"}}, env=Relay, **FEW)
    assert run.final["mean_return"].item() == 24


def test_start_from_needs_the_same_network(train):
    plan = {"games": 1, "opponents": "random"}
    agents = {"a": {"learner": SMALL, **plan}, "b": {"learner": "ppo", "start_from": "a", **plan}}
    with pytest.raises(selfplay.SelfplayError, match=r"net_arch \[8\]"):
        train(agents, **KUHN)
