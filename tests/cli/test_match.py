import io
import json

import pandas as pd
import pytest

import selfplay
from selfplay.api import records
from selfplay.cli import main


@pytest.fixture
def match(capsys):
    def match(*options, code=0):
        with pytest.raises(SystemExit) as stop:
            main(["match", "tactical", "random", "--games", "50", *map(str, options)])
        assert stop.value.code == code
        return capsys.readouterr()

    return match


@pytest.fixture(scope="module")
def games():
    return selfplay.match("tactical", "random", games=50, keep_moves=True)


def test_the_default_table_has_a_row_for_each_side_and_a_total(match, games):
    rows = [line.split() for line in match().out.splitlines()[1:4]]
    means = [*games.groupby("side")["reward"].mean(), games["reward"].mean()]
    assert [row[0] for row in rows] == ["0", "1", "total"]
    assert [float(row[-4]) for row in rows] == pytest.approx(means)


def test_in_poker_it_leads_with_chips(shell):
    _, printed, _ = shell("match", "random", "random", "--env", "selfplay/kuhn_poker-v0")
    assert printed.split()[:4] == ["side", "games", "mean_return", "win"]


def test_json_has_a_row_for_each_game_with_its_actions_on_request(match, games):
    assert json.loads(match("--format", "json", "--keep-moves").out) == games.to_dict("records")
    assert "actions" not in match("--format", "json").out


@pytest.mark.parametrize(
    ("options", "tabulate"),
    [
        (["--set-size", 20], lambda games: records.sets(games, 20)),
        (["--table", "sets"], records.sets),
        (["--table", "first-moves"], records.first_moves),
        (["--table", "winning-lines"], records.winning_lines),
    ],
)
def test_each_table_is_the_apis(match, games, options, tabulate):
    printed = pd.read_csv(io.StringIO(match("--format", "csv", *options).out))
    pd.testing.assert_frame_equal(printed, tabulate(games))


def test_a_seat_can_be_fixed(match):
    assert {game["seat"] for game in json.loads(match("--seat", 1, "--format", "json").out)} == {1}


def test_a_plot_is_saved_and_leaves_the_table_alone(match, tmp_path):
    path = tmp_path / "new" / "match.svg"
    assert match("--plot", path, "--format", "csv").out == match("--format", "csv").out
    assert "winning line" in path.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--plot", "match.txt"], ".png"),
        (["--seat", "first"], "seat"),
        (["--side", "north"], "side 'north'"),
        (["--side", 0, "--seat", 0], "not both"),
        (["--games", 10**10], "at most 10,000,000 games"),
        (["--table", "seats", "--set-size", 10], "--set-size is for"),
        (["--keep-moves", "--set-size", 10], "--set-size is for"),
        (["--table", "sets", "--keep-moves"], "--keep-moves adds"),
        (["--table", "winning-lines", "--env", "selfplay/kuhn_poker-v0"], "no winning lines"),
        (["--table", "first-moves", "--env", "classic/rps-v2"], "one of our games"),
    ],
)
def test_mistakes_exit_2(match, options, message):
    printed = match(*options, code=2)
    assert message in printed.err
    assert not printed.out
