"""PyTorch's meta device holds no numbers, so whatever would wait for a GPU raises on it."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.overrides import TorchFunctionMode

import selfplay
from selfplay.algorithms.neural.device import _sent_together, find_device
from selfplay.algorithms.neural.placement import job_number
from selfplay.api.players import choose_game
from selfplay.games.checks.first_look import vetted
from selfplay.runtime.jobs import slices
from tests.learners.training import make_learner, play
from tests.neural.games import Signal, Switches

TICTACTOE = "selfplay/tictactoe-v0"


class Uploads(TorchFunctionMode):
    count = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        self.count += function is torch.Tensor.to and result.is_meta and not arguments[0].is_meta
        return result


@pytest.mark.parametrize(
    ("name", "env", "options"),
    [
        ("mmd", TICTACTOE, {}),
        ("ppo", Signal, {}),
        ("ppo", Switches, {"network": "gru(hidden=4)"}),
        ("dqn", TICTACTOE, {}),
        ("alphazero", TICTACTOE, {}),
    ],
)
def test_an_update_makes_one_upload_and_never_waits(name, env, options):
    game = vetted(choose_game(env, [], {"sides": "alone" if env == TICTACTOE else "together"}))
    collecting = make_learner(name, game, **options)
    play(game, collecting, collecting, 20, engine="auto")
    learner = make_learner(name, game, device="meta", **options)
    with Uploads() as uploads:
        learner.update(collecting.take_trajectories())
    assert uploads.count == 1 and learner.network.device.type == "meta"


def test_arrays_that_are_sent_together_arrive_whole():
    tensors = [torch.tensor([True, False, True]), torch.rand(2, 3), torch.zeros(4, 0)]
    tensors += [torch.arange(5), torch.arange(7, dtype=torch.uint8)]
    torch.testing.assert_close(_sent_together(tensors, torch.device("cpu")), tensors)


def test_a_league_is_planned_on_the_cpu_and_its_jobs_take_turns_at_the_gpus(monkeypatch):
    with job_number(None):
        assert find_device("cuda").type == "cpu"
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.empty", lambda *_, **__: None)
    found = []
    for number, name in enumerate(["auto", "cuda", "cuda", "cuda:0"]):
        with job_number(number):
            found.append(str(find_device(name)))
    assert found == ["cuda:0", "cuda:1", "cuda:0", "cuda:0"]


def test_a_machine_with_no_gpu_submits_jobs_for_one(train, monkeypatch, tmp_path):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    keys = {"env": "selfplay/kuhn_poker-v0", "evaluation": {"every": 40}, "cross_play": 4}
    learner = "ppo(network=mlp(hidden=[4]), n_steps=32, batch_size=32, device=cuda)"
    agents = {
        name: {"learner": learner, "games": 40, "opponents": other} for name, other in ("ab", "ba")
    }
    with ThreadPoolExecutor(1) as executor:
        with pytest.raises(selfplay.SelfplayError, match=r"seed 0, failed: .*finds no cuda here"):
            train(agents, tmp_path / "run", executor=executor, rounds=2, **keys)
        # From here on the CPU stands in for a GPU, but only inside the jobs.
        monkeypatch.setattr(slices, "job_number", lambda number: job_number(None))
        run = train(agents, tmp_path / "run", True, executor=executor, rounds=2, **keys)
    assert run.final["games"].tolist() == [40, 40] and len(run.meetings)
    loaded = selfplay.evaluate(run.agent("a")).exploitability
    assert loaded == pytest.approx(run.final["exploitability"][0])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickle.dumps])
def test_a_player_is_moved_to_the_cpu_for_its_pickle(duplicate):
    policy = make_learner("mmd", choose_game(TICTACTOE, [], {}), device="meta").policy()
    with pytest.raises(NotImplementedError, match="copy out of meta"):
        duplicate(policy)
