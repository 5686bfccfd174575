"""Files that earlier releases wrote. Never change or remove one."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import selfplay
from tests.fixtures.make import TEAMS, behaviour, open_agent

FORMATS = sorted(Path(__file__).parents[1].glob("fixtures/format-?"))
GROUPS = [group for folder in FORMATS for group in sorted(folder.glob("group-of-*"))]
AGENTS = [
    pytest.param(folder / f"agents/{name}.npz", answers, id=f"{folder.name}-{name}")
    for folder in FORMATS
    for name, answers in json.loads((folder / "agents.json").read_text()).items()
]


@pytest.mark.parametrize(("path", "answers"), AGENTS)
def test_an_agent_plays_as_it_did_when_saved(path, answers):
    assert np.allclose(behaviour(open_agent(path)), answers, atol=1e-5)


@pytest.mark.parametrize("folder", FORMATS)
def test_a_run_opens_whole(folder):
    run = selfplay.load_run(folder / "finished")
    assert not run.missing and len(run.games) == 240
    for log in ("final", "evaluation", "training"):
        stored = pd.read_parquet(folder / f"finished/{log}.parquet")
        pd.testing.assert_frame_equal(getattr(run, log)[stored.columns], stored)
    for row in run.final.itertuples():
        assert selfplay.evaluate(run.agent(row.agent, row.seed)).win == pytest.approx(row.win)


@pytest.mark.parametrize("folder", FORMATS)
def test_an_unfinished_run_resumes(folder, tmp_path, capsys):
    shutil.copytree(folder / "unfinished", tmp_path / "run")
    assert selfplay.load_run(tmp_path / "run").missing == [("second", 1)]
    assert (tmp_path / "run/work/second/seed-1.checkpoint.npz").exists()
    run = selfplay.run_league(out=tmp_path / "run", resume=True, jobs=1, report=False)
    assert not re.search(r" again\b", capsys.readouterr().err), "nothing is taken for damaged"
    finished = selfplay.load_run(folder / "finished")
    stored = pd.read_parquet(folder / "finished/final.parquet").columns.difference(["seconds"])
    pd.testing.assert_frame_equal(run.final[stored], finished.final[stored], check_dtype=False)
    for log in ("training", "games"):
        pd.testing.assert_frame_equal(getattr(run, log), getattr(finished, log), check_dtype=False)


def test_an_agent_keeps_its_sides():
    sides = open_agent(FORMATS[2] / "agents/sides.npz").game.sides
    assert dict(zip(sides.names, map(list, sides.seats), strict=True)) == TEAMS["sides"]


@pytest.mark.parametrize("folder", GROUPS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_an_unfinished_group_opens_and_resumes(folder, tmp_path, capsys):
    shutil.copytree(folder / "unfinished", tmp_path / "run")
    stopped = selfplay.load_run(tmp_path / "run")
    assert stopped.missing == [("first", 0), ("second", 0)] and stopped.kept("first")
    assert "unfinished" in stopped.agent("second").name
    run = selfplay.run_league(out=tmp_path / "run", resume=True, jobs=1, report=False)
    assert not re.search(r" again\b", capsys.readouterr().err), "nothing is taken for damaged"
    # Another machine may round a network's sums otherwise, so only its counts must be the same.
    counts = ["agent", "games", "steps", "total_games", "opponent", "snapshot", "side"]
    for log in ("final", "training"):
        unbroken = pd.read_parquet(folder / f"{log}.parquet").drop(columns="seconds")
        unbroken = unbroken.filter(counts) if "networks" in folder.name else unbroken
        pd.testing.assert_frame_equal(getattr(run, log)[unbroken.columns], unbroken)


def test_a_format_1_checkpoint_with_every_kind_of_opponent_goes_on(tmp_path, capsys):
    folder = FORMATS[0].with_name("format-1-opponents")
    shutil.copytree(folder / "unfinished", tmp_path / "run")
    run = selfplay.run_league(out=tmp_path / "run", resume=True, jobs=1, report=False)
    for log in ("final", "training"):
        unbroken = pd.read_parquet(folder / f"{log}.parquet")
        pd.testing.assert_frame_equal(getattr(run, log)[unbroken.columns], unbroken)
    assert "starts again" not in capsys.readouterr().err
