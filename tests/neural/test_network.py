import pickle
import sys

import numpy as np
import pytest
import torch

import selfplay
from selfplay.algorithms.neural.device import without_denormals
from selfplay.algorithms.neural.pictures import has_planes_last
from selfplay.algorithms.neural.scaling import RangeScaler, Standardiser
from selfplay.algorithms.neural.trunks import make_trunk
from selfplay.errors import GameError, StorageError
from selfplay.games.flat import View
from selfplay.notation import Spec
from tests.learners.training import game_of, make_learner, play
from tests.neural import modules

OWN = "tests.neural.modules"
FEW = {"evaluation": {"every": 1000, "games": 4}}


def agent(learner, games=200, **keys):
    return {"learner": learner, "games": games, "opponents": "self", **keys}


@pytest.mark.parametrize(
    ("shape", "last"),
    [
        ((3, 3, 2), True),
        ((5, 5, 17), True),
        ((6, 7, 2), True),
        ((17, 5, 5), False),
        ((2, 6, 7), False),
    ],
)
def test_planes_are_found_at_either_end(shape, last):
    assert has_planes_last(shape) == last


def test_a_resnet_reads_one_board_alike_with_planes_first_or_last():
    first, last = (make_trunk(Spec("resnet"), shape, 4).body for shape in [(2, 4, 5), (4, 5, 2)])
    last.load_state_dict(first.state_dict())
    boards = torch.arange(120.0).reshape(3, 2, 4, 5).sin()
    torch.testing.assert_close(first(boards), last(boards.permute(0, 2, 3, 1).contiguous()))


def test_only_inputs_that_are_far_from_one_are_scaled():
    rows, scales = torch.tensor([[0, -1, 1000, 0, 50], [1, 1, 1010, 0.001, 50]]), RangeScaler(5)
    for row in rows:
        scales.fit(row[None])
    expected = [[0, -1, -1, -1, 1], [1, 1, 1, 1, 1]]
    np.testing.assert_allclose(scales(rows), expected, atol=1e-4)


def test_a_standardiser_keeps_the_mean_and_deviation_of_all_its_own_rows():
    rows = torch.arange(60.0).reshape(20, 3).sin() * torch.tensor([1, 50, 0]) + 7
    scaler, counted = Standardiser(3), torch.arange(20)[:, None] % 4 > 0
    for some in zip(rows.split(6), counted.split(6), strict=True):
        scaler.fit(*some)
    scaled = scaler(rows[counted[:, 0]])
    np.testing.assert_allclose(scaled.mean(0), 0, atol=1e-3)
    np.testing.assert_allclose(scaled.std(0, correction=0), [1, 1, 0], atol=2e-3)


def test_a_channels_last_network_learns_as_a_contiguous_one():
    game, weights = game_of("tictactoe"), []
    for channels_last in (False, True):
        network = f"{OWN}:convolving(channels_last={channels_last})"
        learner = make_learner("ppo", game, network=network, n_steps=64)
        before = learner.network.export()
        play(game, learner, learner, 20)
        weights.append(learner.network.export()["body.1.weight"] - before["body.1.weight"])
    assert np.abs(weights[0]).max() > 1e-3
    np.testing.assert_allclose(*weights, atol=1e-5)


def test_a_policy_gives_priors_and_values_and_copies_whole():
    game = game_of("tictactoe")
    learner = make_learner("mmd", game, batch_size=64)
    play(game, learner, learner, 500)
    view = View(np.eye(18, dtype="f")[[1]], np.arange(9)[None] > 0, np.array([1]), np.array([0]))
    priors, values = learner.policy().appraise(view)
    assert priors[0, 0] == 0 < priors[0, 1:].min() and priors.sum() == pytest.approx(1)
    assert -1 < values.item() < 0, "the second player does worse in weak play"
    for policy in (learner.policy(), pickle.loads(pickle.dumps(learner.policy()))):
        assert policy.probabilities(view).tolist() == (priors == priors.max()).tolist()


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ("mmd(network=mpl)", "did you mean 'mlp'"),
        ("mmd(network=mlp(hiden=[3]))", "did you mean 'hidden'"),
        (f"mmd(network='{OWN}:unflattened')", r"\[rows, 3, 3, 2\] to .* gave \[3, 3, 3, 2\]"),
        (f"mmd(network='{OWN}:squeezing')", r"a batch of 1 it gave \[18\]"),
        (f"mmd(network='{OWN}:too_narrow')", "but it raised RuntimeError"),
        (f"mmd(network='{OWN}:no_module')", "must return a torch.nn.Module"),
        (f"mmd(network='{OWN}:dropping(depth=2)')", "unexpected keyword argument 'depth'"),
        (f"mmd(network='{OWN}:missing')", "cannot import"),
        ("mmd(device=cuda)", "finds no cuda here"),
        ("mmd(device=gpu)", "knows no 'gpu'"),
        ("dqn(buffer_size=1_000_000_000)", "lower buffer_size"),
        ("ppo(n_steps=1_000_000_000)", "lower n_steps"),
        ("dqn(network=gru)", "use mmd or ppo"),
    ],
)
def test_faults_are_refused_before_training(learner, message, train, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(selfplay.SelfplayError, match=message):
        train({"a": agent(learner)}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("flushes", [True, False])
def test_denormals_are_left_as_they_were_found(flushes):
    try:
        if not torch.set_flush_denormal(flushes):
            pytest.skip("this processor cannot flush denormals")
        with without_denormals():
            assert sys.float_info.min / 2 == 0
        assert (sys.float_info.min / 2 == 0) == flushes
    finally:
        torch.set_flush_denormal(False)


def test_a_resnet_needs_a_board(train):
    with pytest.raises(selfplay.SelfplayError, match=r"shape \(11,\); use mlp"):
        train({"a": agent("mmd(network=resnet)")}, env="selfplay/kuhn_poker-v0")


@pytest.mark.parametrize("network", [f"{OWN}:dropping(width=4)", modules.dropping])
def test_a_saved_agent_never_imports_its_network(network, train, monkeypatch):
    learner = {"name": "mmd", "network": network}
    run = train({"a": agent(learner), "b": agent("q", opponents="a")}, **FEW)
    monkeypatch.delitem(sys.modules, OWN)
    with pytest.raises(selfplay.SelfplayError, match="never imported"):
        run.agent("a")
    assert OWN not in sys.modules
    assert selfplay.evaluate(run.agent("a", learner=modules.dropping)).win == run.final["win"][0]


def test_a_learner_that_diverges_fails():
    game = game_of("tictactoe")
    learner = make_learner("mmd", game, learning_rate=1e30)
    with pytest.raises(GameError, match="diverged"):
        play(game, learner, learner, 500)


@pytest.mark.parametrize("name", ["mmd", "ppo", "dqn"])
def test_each_stored_array_is_checked(name):
    game = game_of("kuhn_poker")
    learner = make_learner(name, game, batch_size=8, network="mlp(hidden=[2])")
    play(game, learner, learner, 50)
    for damaged, array in learner.export().items():
        with pytest.raises(StorageError):
            learner.restore(learner.export() | {damaged: array[None]})
