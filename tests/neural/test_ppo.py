import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import selfplay
from selfplay.algorithms.neural.policy_gradient import Minibatch, clipped_losses
from tests.fixtures.make import behaviour

pytestmark = pytest.mark.trainers

# Written by format 1's ppo, on a game with history = true, which it ignored.
FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1-ppo"


def test_the_losses_of_three_moves_in_two_situations():
    import torch

    batch = Minibatch(
        *[None] * 3,
        share=torch.tensor([2 / 3, 1 / 3]),
        situation=torch.tensor([0, 1, 0]),
        action=torch.tensor([0, 1, 1]),
        chance=torch.tensor([0.25, 0.5, 0.25]),  # so the ratios are 2, 1.5 and 2
        advantage=torch.tensor([1.0, 2, -1]),
        target=torch.tensor([1.0, 0, 3]),
    )
    log_policy = torch.tensor([[0.5, 0.5], [0.25, 0.75]]).log()
    losses = clipped_losses(batch, log_policy, torch.tensor([[1.0], [-1]]), 0.2)
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(
        {
            "policy_loss": -(1.2 + 2.4 - 2) / 3,
            "value_loss": (0 + 1 + 4) / 3,
            "entropy": (2 * 0.693147 + 0.562335) / 3,
        }
    )


def test_an_agent_of_format_1_still_ignores_history():
    agent = selfplay.player(FORMAT_1 / "unfinished/agents/first/seed-1.npz")
    expected = json.loads((FORMAT_1 / "first.json").read_text())
    np.testing.assert_allclose(behaviour(agent), expected, atol=1e-5)


def test_an_unfinished_run_of_format_1_resumes(tmp_path, capsys):
    shutil.copytree(FORMAT_1 / "unfinished", tmp_path / "run")
    assert (tmp_path / "run/work/second/seed-1.checkpoint.npz").exists()
    run = selfplay.run_league(out=tmp_path / "run", resume=True, jobs=1, report=False)
    assert "starts again" not in capsys.readouterr().err, "nothing is taken for damaged"
    assert run.final["games"].tolist() == [60, 90]
