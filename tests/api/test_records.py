import io

import numpy as np
import pandas as pd
import pytest

import selfplay
from selfplay.api import records

CONNECT_FOUR = "selfplay/connect_four-v0"


@pytest.fixture
def games():
    rows = [
        (0, "win", 1.0, [0, 3, 1, 4, 2]),  # a, as X, takes the top row
        (1, "win", 1.0, [0, 2, 1, 4, 8, 6]),  # a, as O, takes the rising diagonal
        (1, "loss", -1.0, [1, 4, 2, 5, 3, 7, 6, 8, 0]),  # b, as X, takes two lines at once
        (0, "draw", 0.0, [0, 4, 8, 1, 7, 6, 2, 5, 3]),
        (0, "loss", -1.0, [0, 1, 2, 4, 3, 7]),  # b, as O, takes the middle column
    ]
    return pd.DataFrame(rows, columns=["seat", "result", "reward", "actions"])


def test_sets_are_runs_of_games_and_the_last_may_be_short(games):
    assert records.sets(games, 2).to_numpy().tolist() == [
        [1, 2, 2, 0, 0, 1.0],
        [2, 2, 0, 1, 1, -0.5],
        [3, 1, 0, 0, 1, -1.0],
    ]


def test_first_moves_are_each_players_own_with_its_own_results(games):
    table = records.first_moves(games).drop(columns="mean_return")
    assert table.to_numpy().tolist() == [
        ["a", 0, 0, 3, 1, 1, 1],
        ["a", 1, 2, 1, 1, 0, 0],
        ["a", 1, 4, 1, 0, 0, 1],
        ["b", 0, 0, 1, 0, 0, 1],
        ["b", 0, 1, 1, 1, 0, 0],
        ["b", 1, 1, 1, 1, 0, 0],
        ["b", 1, 3, 1, 0, 0, 1],
        ["b", 1, 4, 1, 0, 1, 0],
    ]


def test_a_seat_that_never_moved_has_no_first_move():
    env = "selfplay/mnk-v0(k=1)"
    games = selfplay.match("random", "random", env, games=20, keep_moves=True)
    assert set(records.first_moves(games, env)["seat"]) == {0}


@pytest.mark.parametrize("env", [None, "classic/tictactoe-v3"])
def test_winning_lines_go_to_whoever_holds_them(games, env):
    table = records.winning_lines(games, env)
    assert table["line"].tolist() == ["R1", "R2", "R3", "C1", "C2", "C3", "D1", "D2"] * 4
    assert table[table["wins"] > 0].to_numpy().tolist() == [
        ["a", 0, "R1", "0 1 2", 1],
        ["a", 1, "D2", "2 4 6", 1],
        ["b", 0, "R1", "0 1 2", 1],
        ["b", 0, "C1", "0 3 6", 1],
        ["b", 1, "C2", "1 4 7", 1],
    ]


def test_winning_lines_follow_falling_stones():
    game = {"seat": 0, "result": "win", "reward": 1.0, "actions": [0, 0, 1, 1, 2, 2, 3]}
    table = records.winning_lines(pd.DataFrame([game]), CONNECT_FOUR)
    assert len(table) == 2 * 69
    assert table.loc[table["wins"] > 0, "cells"].tolist() == ["35 36 37 38"]


def test_a_runs_logged_games_can_be_tabulated(tmp_path):
    agents = {"a": {"learner": "q", "games": 300, "opponents": "random", "seat": 1}}
    league = {"seeds": 1, "log_games": True, "agents": agents}
    run = selfplay.run_league(league, tmp_path / "run", jobs=1, progress=False, report=False)
    wins = run.training["wins"].sum()
    assert records.sets(run.games)["wins"].sum() == wins
    assert records.first_moves(run.games).query("player == 'a'")["wins"].sum() == wins
    # O has at most four stones, so never two lines.
    assert records.winning_lines(run.games).query("player == 'a'")["wins"].sum() == wins


def test_the_plot_draws_the_tables(games):
    sets, moves, lines = records.plot(games, size=2).axes
    assert sets.patches[0].get_data().values.tolist() == [1, 0, 0]
    assert sum(bar.get_height() for bar in moves.patches) == 2 * len(games)
    heights = np.reshape([bar.get_height() for bar in lines.patches], (4, 8)).sum(axis=0)
    assert heights.tolist() == [2, 0, 0, 1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("env", "keep_moves", "panels"),
    [(CONNECT_FOUR, True, 3), ("selfplay/kuhn_poker-v0", True, 2), (None, False, 1)],
)
def test_the_plot_has_a_panel_for_each_table_that_applies(env, keep_moves, panels):
    games = selfplay.match("random", "random", env, games=1, keep_moves=keep_moves)
    figure = records.plot(games, env)
    figure.savefig(io.BytesIO(), dpi=20)
    assert len(figure.axes) == panels


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda games: records.sets(games, 0), "size"),
        (lambda games: records.winning_lines(games.assign(seat=10**6)), "has seat 1000000"),
        (lambda games: records.first_moves(games.assign(seat=2)), "has seat 2"),
        (lambda games: records.winning_lines(games.assign(seat=-1)), "seat should hold whole"),
        (lambda games: records.first_moves(games.assign(seat="0")), "seat .* not '0'"),
        (lambda games: records.sets(games.assign(seat=0.5)), "seat .* not 0.5"),
        (lambda games: records.sets(games.assign(result="Win")), "loss or cut short, not 'Win'"),
        (lambda games: records.sets(games.assign(reward=np.nan)), "reward .* not nan"),
        (lambda games: records.sets(games.assign(reward="1,0")), "reward .* not '1,0'"),
        (lambda games: records.sets(games[[*games, "seat"]]), "a column twice"),
        (lambda games: records.first_moves(games[:1].assign(actions=[[-4, 1]])), "not -4"),
        (lambda games: records.winning_lines(games[:1].assign(actions=[[0.5]])), "not 0.5"),
        (lambda games: records.winning_lines(games[:1].assign(actions=[[0, None]])), "actions"),
        (lambda games: records.sets(games[:0]), "no rows"),
        (lambda games: records.sets([1, 2]), "a table from selfplay.match"),
        (lambda games: records.first_moves(games.drop(columns="actions")), "keep_moves=True"),
        (lambda games: records.first_moves(games, "classic/rps-v2"), "one of our games"),
        (lambda games: records.winning_lines(games, CONNECT_FOUR), "give their game as env"),
        (lambda games: records.plot(games, "selfplay/kuhn_poker-v0"), "give their game as env"),
        (lambda games: records.first_moves(games.astype({"actions": str})), "CSV"),
        (lambda games: records.winning_lines(games.astype({"actions": str})), "CSV"),
        (lambda games: records.winning_lines(games, "selfplay/kuhn_poker-v0"), "no winning lines"),
    ],
)
def test_mistakes_are_named(games, call, message):
    with pytest.raises(selfplay.SelfplayError, match=message):
        call(games)
