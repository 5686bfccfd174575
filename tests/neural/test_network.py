import copy
import pickle
import sys

import numpy as np
import pytest

import selfplay
from selfplay.errors import GameError, StorageError
from selfplay.games.flat import View
from tests.learners.training import game_of, make_learner, play
from tests.neural import modules

pytestmark = pytest.mark.trainers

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
    from selfplay.algorithms.neural.trunks import has_planes_last

    assert has_planes_last(shape) == last


def test_a_resnet_reads_one_board_alike_with_planes_first_or_last():
    import torch

    from selfplay.algorithms.neural.trunks import make_trunk
    from selfplay.notation import Spec

    first, last = (make_trunk(Spec("resnet"), shape, 4).body for shape in [(2, 4, 5), (4, 5, 2)])
    last.load_state_dict(first.state_dict())
    boards = torch.arange(120.0).reshape(3, 2, 4, 5).sin()
    torch.testing.assert_close(first(boards), last(boards.permute(0, 2, 3, 1).contiguous()))


def test_only_inputs_that_are_far_from_one_are_scaled():
    import torch

    from selfplay.algorithms.neural.network import _Scales

    rows, scales = torch.tensor([[0, -1, 1000, 0, 50], [1, 1, 1010, 0.001, 50]]), _Scales(5)
    for row in rows:
        scales.cover(row[None])
    expected = [[0, -1, -1, -1, 1], [1, 1, 1, 1, 1]]
    np.testing.assert_allclose(scales(rows), expected, atol=1e-4)


@pytest.mark.parametrize("longest", [0, 0.01])
def test_a_step_is_pytorchs_adamw(longest):
    import torch

    learner = make_learner("mmd", game_of("tictactoe"), network="resnet(channels=2, blocks=1)")
    ours, theirs = learner.network, copy.deepcopy(learner.network)
    peer = torch.optim.AdamW(theirs.parameters(), lr=0.01, weight_decay=0.1)
    inputs, seats = torch.arange(72.0).reshape(4, 18).sin(), torch.tensor([0, 1, 1, 0])

    def loss(network):
        return sum((head - inputs[:, :1]).square().sum() for head in network(inputs, seats))

    for _ in range(4):
        learner.optimiser.step(loss(ours), 0.01, 0.1, longest)
        peer.zero_grad()
        loss(theirs).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), longest or np.inf)
        peer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)


def test_a_policy_gives_priors_and_values_and_copies_whole():
    game = game_of("tictactoe")
    learner = make_learner("mmd", game, anneal_games=500)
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
        ("mmd(device=cuda)", "no CUDA GPU"),
        ("dqn(buffer_size=1_000_000_000)", "lower buffer_size"),
        ("ppo(n_steps=1_000_000_000)", "lower n_steps"),
        ("ppo(network=mlp, net_arch=[4])", "not both"),
    ],
)
def test_faults_are_refused_before_training(learner, message, train, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(selfplay.SelfplayError, match=message):
        train({"a": agent(learner)}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("flushes", [True, False])
def test_training_leaves_denormals_as_it_found_them(flushes):
    import torch

    game = game_of("tictactoe")
    learner = make_learner("mmd", game)
    try:
        if not torch.set_flush_denormal(flushes):
            pytest.skip("this processor cannot flush denormals")
        with learner.training():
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
