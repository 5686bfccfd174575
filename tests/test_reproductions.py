"""Each reproduction on a few seeds, against figures from independent implementations.

A tolerance is three or four standard errors for that number of seeds.
"""

import re
import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "experiments" / "reproductions"


@pytest.fixture
def reproduce(monkeypatch, capsys):
    def reproduce(name, *arguments):
        monkeypatch.syspath_prepend(FOLDER)
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return reproduce


def figures(output, label, column):
    """The numbers in one cell of the first row with this label."""
    row = next(line for line in output.splitlines() if line.startswith(label + "  "))
    return [float(number) for number in re.findall(r"[\d.]+", re.split(" {3,}", row)[column])]


def test_scripted_tournament(reproduce):
    output = reproduce("scripted_tournament", "--seeds", 4)
    assert figures(output, "better heuristic", 2) == pytest.approx([79.8, 16.5, 3.7], abs=2.5)
    assert figures(output, "better heuristic", 3) == [79.8, 16.5, 3.7]


def test_q_learning(reproduce, tmp_path, monkeypatch):
    # Rendering is slow, and tests/api/test_records.py checks it.
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda figure, path: path.touch())
    output = reproduce("q_learning", "--seeds", 4, "--rewards", "goal_reward", "--plots", tmp_path)
    assert figures(output, "random X, random O", 2) == [58.5]
    assert figures(output, "X trained 5,000 games", 2)[0] == pytest.approx(91.5, abs=16)
    assert figures(output, "O trained 20,000 games", 2)[0] == pytest.approx(89.0, abs=4.4)
    assert figures(output, "fresh X, frozen O", 2)[0] >= 3
    assert len(list(tmp_path.glob("goal_reward/*.png"))) == 5


def test_td_modes(reproduce):
    output = reproduce("td_modes", "--seeds", 4)
    modes = ("random_moves", "random_learning", "best_moves", "best_learning")
    wins = [figures(output, mode, 3)[0] for mode in modes]
    assert wins == pytest.approx([58.5, 58.5, 68.5, 95.7], abs=4)


@pytest.mark.slow
def test_curricula(reproduce):
    output = reproduce("curricula", "--seeds", 6, "--jobs", 1)
    assert figures(output, "rl_base", 2)[0] == pytest.approx(92.5, abs=1.4)
    rival, mixed, base = (
        figures(output, name, 4)[0] for name in ("rl_RL_trained", "the_ROCK", "rl_base")
    )
    assert rival < mixed < base
    assert rival == pytest.approx(0.2, abs=0.2)
    assert mixed == pytest.approx(0.56, abs=0.34)
    assert base == pytest.approx(1.41, abs=0.56)
