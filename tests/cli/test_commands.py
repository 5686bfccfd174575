import io
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from selfplay.league.file.reading import default_text


def test_init_then_run_then_evaluate(shell):
    assert shell("init")[0] == 0
    assert Path("league.toml").read_text() == default_text()
    status, output, notes = shell("run", "league.toml", "--seeds", 2, "--games", "2e3", "--jobs", 1)
    assert status == 0 and "the_ROCK" in output and "100%" in notes and "compiled engine" in notes
    (folder,) = Path("runs").iterdir()
    assert tomllib.loads((folder / "league.toml").read_text())["agents"]["rl_base"]["games"] == 2000
    final = pd.read_parquet(folder / "final.parquet")
    status, output, _ = shell("evaluate", folder / "agents/rl_base/seed-0.npz")
    assert f"wins {final['win'][0]:.2%}" in output
    assert "A shortest game that it loses" in output


def test_init_overwrites_nothing(shell):
    Path("league.toml").write_text("mine")
    status, _, notes = shell("init")
    assert (status, Path("league.toml").read_text()) == (2, "mine")
    assert "already exists" in notes


def test_csv_and_json_hold_only_the_table(shell):
    table = pd.read_csv(io.StringIO(shell("evaluate", "random", "--format", "csv")[1]))
    rows = json.loads(shell("evaluate", "random", "--format", "json")[1])
    assert table["win"][0] == pytest.approx(737 / 1260) == rows[0]["win"]


def test_list_names_every_kind(shell):
    rows = json.loads(shell("list", "--format", "json")[1])
    assert {"selfplay/mnk-v0", "q", "uct", "rival", "nash"} <= {row["name"] for row in rows}
    assert "alpha=0.2" in shell("list", "learners")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.toml"], "cannot read the league file"),
        (["run", "--resume"], "--out"),
        (["run", "--jobs", "0"], "jobs: "),
        (["run", "--games", "0.5"], "games: "),
        (["evaluate", "perfct"], "did you mean 'perfect'"),
        (["evaluate", "runs/a"], "ends in .npz"),
        (["evaluate", "random", "--limit", "state=5"], "did you mean 'states'"),
        (["evaluate", "random", "--env", "nowhere:game"], "cannot import"),
        (["match", "random", "random", "--games", "-1"], "games: "),
        (["evaluate", "\x1b[2J.npz"], r"\x1b[2J"),
    ],
)
def test_a_mistake_exits_2_with_a_short_message(shell, arguments, message):
    status, output, notes = shell(*arguments)
    assert (status, output) == (2, "")
    assert message in notes and "Traceback" not in notes
    assert not any(Path().iterdir())


def test_names_stay_text(shell):
    agent = "games = 50\nopponents = 'random'\n"
    Path("a b.toml").write_text(
        f"seeds = 2\n[agents.'=1+1']\n{agent}[agents.'[bold]Zoë $x$']\n{agent}", encoding="utf-8"
    )
    status, output, _ = shell("run", "a b.toml", "--out", "[red] run", "--jobs", 1)
    assert status == 0 and "[bold]Zoë $x$" in output
    table = pd.read_csv(io.StringIO(shell("compare", "[red] run", "--format", "csv")[1]))
    assert set(table["agent"]) == {"'=1+1", "[bold]Zoë $x$"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "selfplay", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "tournament" in done.stdout and "typer" in imported
    assert not imported & {"numba", "pandas", "pydantic", "torch"}


@pytest.mark.parametrize("imports", ["selfplay, pettingzoo", "pettingzoo, selfplay_envs"])
def test_importing_registers_the_games_in_either_order(imports):
    code = f"import {imports}; print(*pettingzoo.aec_registry)"
    assert b"selfplay/tictactoe-v0" in subprocess.check_output([sys.executable, "-c", code])
