"""The card game that `init` writes."""

import sys
from importlib import import_module
from pathlib import Path

import pytest

import selfplay


@pytest.fixture
def cards(shell, monkeypatch):
    assert shell("init", "--game", "cards", "my_cards.py")[0] == 0
    monkeypatch.syspath_prepend(Path.cwd())
    yield import_module("my_cards")
    del sys.modules["my_cards"]


@pytest.mark.slow
def test_it_passes_check_and_its_players_beat_random(shell, cards):
    status, output, _ = shell("check", "my_cards:Tricks", "--games", 10)
    assert status == 0
    assert "gives nothing hidden away" in " ".join(output.split())
    for player in (cards.bot, "uct(simulations=30)"):
        games = selfplay.match(player, "random", env=cards.Tricks(), games=300)
        assert games["reward"].mean() > 0.2


@pytest.mark.trainers
def test_its_league_runs(shell, cards):
    league = Path("my_cards.toml")
    league.write_text(league.read_text().replace("100_000", "500").replace("= 1000", "= 10"))
    assert shell("run", league, "--jobs", 1)[0] == 0


def test_it_overwrites_nothing(shell):
    Path("cards.toml").write_text("mine")
    status, _, notes = shell("init", "--game", "cards")
    assert (status, "cards.toml already exists" in notes) == (2, True)
    assert not Path("cards.py").exists()
    assert Path("cards.toml").read_text() == "mine"


def test_another_kind_is_refused(shell):
    status, _, notes = shell("init", "--game", "dice")
    assert (status, "--game cards" in notes) == (2, True)
