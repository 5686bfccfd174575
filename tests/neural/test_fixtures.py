"""Networks that earlier releases saved. Never change or remove their files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import selfplay
from tests.fixtures.make import behaviour
from tests.learners.training import NEURAL

# Written by format 1's ppo, on a game with history = true, which it ignored.
FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1-ppo"
FORMAT_2 = Path(__file__).parents[1] / "fixtures/format-2-networks"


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


@pytest.mark.parametrize("name", NEURAL)
def test_an_unfinished_run_of_format_2_resumes_and_its_agent_is_unchanged(name, tmp_path, capsys):
    shutil.copytree(FORMAT_2 / name, tmp_path / "run")
    run = selfplay.run_league(out=tmp_path / "run", resume=True, jobs=1, report=False)
    assert "starts again" not in capsys.readouterr().err, "nothing is taken for damaged"
    assert run.final["games"].tolist() == [60, 90]
    expected = json.loads((FORMAT_2 / "first.json").read_text())[name]
    np.testing.assert_allclose(behaviour(run.agent("first")), expected, atol=1e-5)
