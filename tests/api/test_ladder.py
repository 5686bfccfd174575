import json

import numpy as np
import pytest

import selfplay
from selfplay.api.ladder import ladder
from selfplay.api.players import gather
from selfplay.cli import main
from selfplay.errors import GameError, SpecError
from selfplay.evaluation.ladder import rungs_of
from selfplay.evaluation.ratings import performance
from selfplay.evaluation.round_robin import games_of_a_pair
from selfplay.games.built_in import built_in_game
from selfplay.options import Limits
from tests.evaluation.test_ratings import elo
from tests.players.searching import CONNECT_FOUR, Tree

SMALL = {"env": "selfplay/connect_four-v0(rows=4, columns=5)", "limits": {"states": 1000}}


def test_the_rungs_never_change():
    assert rungs_of(CONNECT_FOUR) == [
        "random",
        "tactical",
        "alphabeta(depth=4)",
        "alphabeta(depth=6)",
        "uct(simulations=300)",
        "uct(simulations=1000)",
        "uct(simulations=3000)",
    ]


def test_leaves_out_rungs_that_a_game_cannot_have():
    wide = built_in_game("selfplay/mnk-v0", {"m": 7, "n": 7, "k": 4}, Limits())
    assert set(rungs_of(CONNECT_FOUR)) - set(rungs_of(wide)) == {"alphabeta(depth=6)"}
    assert "tactical" not in rungs_of(Tree({"start": (0, [1, -1])}))


def test_a_performance_is_on_the_scale_of_a_tournament():
    scores = np.array([[0.5, 0.7, 0.95], [0.3, 0.5, 0.6], [0.05, 0.4, 0.5]])
    ratings = elo(scores)
    assert performance(scores[0, 1:], ratings[1:]) == pytest.approx(ratings[0], abs=1e-3)
    assert performance(np.ones(1), np.zeros(1)) == pytest.approx(400 * np.log10(201))


@pytest.mark.slow
def test_rates_above_random_whoever_else_enters():
    players = ["offensive", "uct(simulations=100)"]
    both = ladder(players, games=20, **SMALL).set_index("player")
    alone = ladder(players[1:], games=20, **SMALL).set_index("player")
    assert both.drop("offensive").equals(alone)
    assert both["elo"].is_monotonic_decreasing
    assert both.loc["random", "elo"] == 0
    assert both.loc[players[1], "elo"] > both.loc["offensive", "elo"] + 100
    assert both.loc[players[1], "random"] > 0.75
    assert set(both.index[~both["rung"]]) == set(players)


def test_a_run_is_rated_seed_by_seed(tmp_path):
    agent = {"learner": "treestrap(depth=1)", "games": 50, "opponents": "self"}
    league = {"seeds": 3, "agents": {"pupil": agent}}
    run = selfplay.run_league(league, tmp_path / "run", jobs=1, progress=False, report=False)
    apart = {seed: run.agent("pupil", seed) for seed in range(3)}
    table = ladder(apart | {"all": run}, games=10).set_index("player")
    ratings, pooled = table.loc[["0", "1", "2"], "elo"], table.loc["all/pupil"]
    assert (pooled["elo"], pooled["seeds"]) == (pytest.approx(ratings.mean()), 3)
    assert pooled["low"] < pooled["elo"] < pooled["high"]


def test_command(capsys):
    def printed(*arguments):
        with pytest.raises(SystemExit, match="0"):
            main(["ladder", "perfect", "--games", "4", *arguments])
        return capsys.readouterr().out

    rows = json.loads(printed("--format", "json"))
    (perfect,) = (row for row in rows if not row["rung"])
    assert "from 4 games" in printed("--games", "3")
    assert ["perfect", "no", f"{perfect['elo']:.0f}"] in (
        row.split()[:3] for row in printed().splitlines()
    )


def test_games_are_rounded_up_to_fill_every_seating():
    three = built_in_game("selfplay/pig-v0", {"players": 3}, Limits())
    assert (games_of_a_pair(CONNECT_FOUR, 99), games_of_a_pair(three, 100)) == (100, 102)


def always_bets(observation):
    return 1


def test_at_cards_it_rates_by_chips_and_not_by_hands_won():
    players = {"bets": always_bets, "solved": "cfr_plus(iterations=200)"}
    table = ladder(players, "selfplay/kuhn_poker-v0", games=4).set_index("player")
    assert not any("alphabeta" in name for name in table.index)
    # Random folds to half of its bets as opener, and to a quarter in the second seat.
    chips, stake = (1 / 2 + 1 / 4) / 2, gather([], "selfplay/kuhn_poker-v0", {})[0].findings.stake
    assert table.loc["bets", "random"] == pytest.approx(0.5 + chips / (2 * stake))


def test_refuses_before_playing():
    with pytest.raises(GameError, match="the ladder would have to see what"):
        ladder(["random"], "selfplay/leduc_poker-v0", limits={"states": 10})
    with pytest.raises(SpecError, match="games: should be greater than or equal to 1"):
        ladder(["random"], games=0)


def test_pairs_that_differ_clearly_over_seeds_are_named(train):
    agent = {"learner": "treestrap(depth=2)", "opponents": "self"}
    run = train(
        {"taught": agent | {"games": 50}, "raw": agent | {"learner": "q", "games": 1}}, seeds=4
    )
    table = ladder(run, games=2)
    assert table.set_index("player")["clearly_above"][["taught", "raw"]].tolist() == ["raw", ""]
    assert table.attrs["verdict"][0].startswith("taught is clearly better than raw")
