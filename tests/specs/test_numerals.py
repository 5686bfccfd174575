import pytest

import selfplay
from selfplay.league.file.reading import read_league
from selfplay.notation import parse_spec

AGENT = '[agents.a]\nopponents = "random"\n'


@pytest.mark.parametrize(
    "text",
    [
        AGENT + "games = 50.000",
        AGENT + "games = 50.500",
        AGENT + 'games = "50.000"',
        AGENT + "sweep = { games = [5, 50.000] }",
        AGENT + "games = 5\nlearner = 'td(value=ntuple(tuples=50.000))'",
        AGENT
        + "games = 5\nlearner = { name = 'td', value = { name = 'ntuple', tuples = 50.000 } }",
        "[agents.a]\ngames = 5\nopponents = 'past(every=50.000)'",
        "[agents.a]\ngames = 5\nopponents = 'uct(simulations=50.000)'",
        "seeds = 50.000\n" + AGENT + "games = 5",
        "evaluation.every = 50.000\n" + AGENT + "games = 5",
    ],
)
def test_a_count_that_may_be_grouped_is_refused(tmp_path, text):
    (tmp_path / "league.toml").write_text(text)
    with pytest.raises(selfplay.SelfplayError, match=r"50\.[05]00 is ambiguous.*write 50_[05]00"):
        selfplay.run_league(tmp_path / "league.toml", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("flag", [("--games", "50.000"), ("--limit", "states=50.000")])
def test_so_is_one_in_a_flag(shell, flag):
    status, _, notes = shell("run", *flag)
    assert status == 2 and "write 50_000 or 50" in notes


@pytest.mark.parametrize("typed", ["50000", "50_000", "5e4", "5.000e4", "50000.0"])
def test_plain_counts_are_taken(tmp_path, typed):
    (tmp_path / "league.toml").write_text(f"{AGENT}games = {typed}")
    assert read_league(tmp_path / "league.toml", {}).agents["a"].budget.amount == 50_000
    for given in (typed, float(typed)):
        assert read_league(None, {"games": given}).agents["rl_base"].budget.amount == 50_000


def test_a_rate_may_have_three_decimals(tmp_path):
    spec = parse_spec("q(é='é', alpha=1.000,\n initial=[-1.000, 2.500])")
    assert spec.options == {"é": "é", "alpha": 1, "initial": [-1, 2.5]}
    text = "[agents.a]\ngames = 5\nopponents = { name = 'random', weight = 1.500 }"
    (tmp_path / "league.toml").write_text(text + "\nlearner = 'q(reward_win=1.250)'")
    resolved = read_league(tmp_path / "league.toml", {}).toml()
    assert "weight = 1.5" in resolved and "reward_win = 1.25\n" in resolved
