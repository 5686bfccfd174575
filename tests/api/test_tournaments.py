import json
from functools import partial

import numpy as np
import pytest

import selfplay
from selfplay.api.players import choose_game
from selfplay.api.tournaments import _note_repeats
from selfplay.cli import main
from selfplay.evaluation.round_robin import Competitor
from selfplay.evaluation.tournament import play_tournament
from selfplay.notation import parse_spec
from selfplay.specs.players import PlayerFactory
from selfplay_envs.catalog import make_env
from tests.players.searching import TICTACTOE

CONNECT_FOUR = "selfplay/connect_four-v0"


def first_free(observation):
    return int(np.flatnonzero(observation["action_mask"])[0])


def last_free(observation):
    return int(np.flatnonzero(observation["action_mask"])[-1])


def test_exact_results_are_the_known_ones():
    result = selfplay.tournament(["random", "tactical", "perfect"])
    against_random = result.pairs.query("b == 'random'").set_index("a")
    assert against_random.loc["tactical", ["win", "draw", "loss"]].tolist() == pytest.approx(
        [0.797641, 0.165344, 0.037015], abs=1e-6
    )
    assert result.payoffs.loc["perfect", "random"] == pytest.approx(0.872648, abs=1e-6)
    assert (result.payoffs == -result.payoffs.T).all(axis=None)
    assert result.exact
    assert result.ratings["player"].tolist() == ["perfect", "tactical", "random"]
    assert result.ratings["nash_weight"].tolist() == [1, 0, 0]


def test_poker_is_rated_by_chips():
    result = selfplay.tournament(["random", "cfr_plus(iterations=50)"], "selfplay/kuhn_poker-v0")
    solver = selfplay.evaluate("cfr_plus(iterations=50)", "selfplay/kuhn_poker-v0")
    nash = result.ratings.set_index("player")["nash"]
    assert nash["random"] == pytest.approx(-solver.mean_return)
    assert result.ratings["player"].tolist() == ["cfr_plus(iterations=50)", "random"]


@pytest.mark.parametrize("opening", [0, 1], ids=["exact", "sampled"])
def test_a_copy_of_a_player_moves_no_nash_rating(opening):
    players = ["random", "offensive", "defensive"]
    before, after = (
        selfplay.tournament(each, games=200, opening=opening).ratings.set_index("player")
        for each in (players, [*players, "defensive"])
    )
    assert after["nash"][players].tolist() == pytest.approx(before["nash"][players].tolist())
    assert after.loc["defensive #2"].tolist() == pytest.approx(after.loc["defensive"].tolist())


def test_sampled_results_follow_the_seed_and_agree_with_exact_ones():
    def sampled(seed):
        # The opening is over before `offensive` could win, so it changes only the method.
        return selfplay.tournament(["offensive", "random"], games=20_000, seed=seed, opening=1)

    pair = sampled(0).pairs.iloc[0]
    assert (pair["exact"], pair["games"]) == (False, 20_000)
    assert pair[["win", "loss"]].tolist() == pytest.approx([0.667637, 0.257760], abs=0.015)
    assert sampled(0).payoffs.equals(sampled(0).payoffs)
    assert not sampled(0).payoffs.equals(sampled(1).payoffs)


def test_a_repeated_game_is_pointed_out_and_an_opening_varies_it(capsys):
    players = {"left": first_free, "right": last_free}
    assert selfplay.tournament(players, CONNECT_FOUR, 20).pairs["samples"].tolist() == [2, 2]
    assert "same games" in capsys.readouterr().err
    varied = selfplay.tournament(players, CONNECT_FOUR, 20, opening=4)
    assert varied.pairs["samples"].tolist() == [20, 20]
    assert set(varied.ratings["player"]) == {"left", "right"}


def test_a_run_enters_every_agent_with_all_its_seeds(tmp_path):
    agents = {name: {"games": 300, "opponents": "rival"} for name in "ab"}
    league = {"env": "selfplay/mnk-v0(m=3, n=2, k=2)", "seeds": 3, "agents": agents}
    run = selfplay.run_league(league, tmp_path / "run", 1, progress=False, report=False)
    result = selfplay.tournament([str(run.path), "random"])
    means = run.final.groupby("agent")["mean_return"].mean()
    assert result.payoffs["random"].to_dict() == pytest.approx({**means, "random": 0})
    assert list(selfplay.tournament({"old": run}).payoffs) == ["old/a", "old/b"]


def fielding(game, *names):
    policies = [partial(PlayerFactory(game).policy, parse_spec(name)) for name in names]
    return Competitor(policies, game.every_seat)


def test_seeds_count_equally_however_many_the_other_players_have():
    players = {
        "two": fielding(TICTACTOE, "perfect", "random"),
        "three": fielding(TICTACTOE, "perfect", "random", "random"),
        "one": fielding(TICTACTOE, "random"),
    }
    payoffs = play_tournament(TICTACTOE, players, games=1, seed=0, opening=0).payoffs["one"]
    assert payoffs.tolist() == pytest.approx([0.872648 / 2, 0.872648 / 3, 0], abs=1e-6)


def test_repeated_games_are_counted_once_and_pointed_out_among_several_seeds(capsys):
    game = choose_game(CONNECT_FOUR, [], {})
    players = {
        "left": fielding(game, first_free),
        "right": fielding(game, last_free),
        "both": fielding(game, first_free, last_free),
    }
    result = play_tournament(game, players, games=20, seed=0, opening=0)
    assert result.pairs["samples"].tolist()[:2] == [2, 4]
    _note_repeats(result)
    assert "pairs played the same games" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("players", "options", "message"),
    [
        ("random", {}, "at least two players"),
        ([], {}, "at least two players"),
        (["random", "perfec"], {}, "did you mean 'perfect'"),
        (["random", "perfect"], {"games": 0}, "games"),
        (["random", "perfect"], {"opening": -1}, "opening"),
        (["random", "perfect"], {"maped": True}, "did you mean 'mapped'"),
    ],
)
def test_mistakes_are_named(players, options, message):
    with pytest.raises(selfplay.SelfplayError, match=message):
        selfplay.tournament(players, **options)


def test_the_command_prints_ratings(capsys):
    with pytest.raises(SystemExit):
        main(["tournament", "random", "perfect", "--format", "json"])
    out, err = capsys.readouterr()
    assert [row["player"] for row in json.loads(out)] == ["perfect", "random"]
    assert "computed exactly" in err


def test_someone_elses_game_is_sampled_unless_it_is_mapped():
    def own_game():
        return make_env("selfplay/mnk-v0", m=2, n=2, k=2)

    players = ["random", first_free]
    assert not selfplay.tournament(players, own_game, games=10).exact
    assert selfplay.tournament(players, own_game, mapped=True).exact
