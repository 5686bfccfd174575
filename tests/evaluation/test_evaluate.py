import functools
import math
import zlib

import numpy as np
import pettingzoo
import pyspiel
import pytest
from scipy.stats import binomtest

import selfplay
from selfplay.evaluation.scorecard import wilson_interval
from tests.toys import Toy

BIG = "selfplay/mnk-v0(m=5, n=5, k=4)"
SMALL_LIMIT = {"states": 100}


def first_free(observation):
    return int(np.flatnonzero(observation["action_mask"])[0])


def scrambled(observation):
    rng = np.random.default_rng(zlib.crc32(observation["observation"].tobytes()))
    weights = rng.random(9) ** 3 * observation["action_mask"]
    return weights / weights.sum()


def test_random_against_random_has_the_known_exact_values():
    result = selfplay.evaluate("random", "selfplay/tictactoe-v0")
    table = result.table.set_index(["opponent", "seat"])
    opener = table.loc[("random", 0), ["win", "draw", "loss"]].tolist()
    assert opener == pytest.approx([737 / 1260, 8 / 63, 121 / 420], abs=1e-12)
    exploited = table.loc["best_response", "mean_return"].tolist()
    assert exploited == pytest.approx([-874 / 945, -191 / 192], abs=1e-12)
    assert result.exploitability == pytest.approx(0.959830, abs=5e-7)
    assert result.exact and table["win_low"].isna().all()


def test_a_users_function_is_judged_as_recursion_over_openspiels_game_judges_it():
    game = pyspiel.load_game("tic_tac_toe")
    states = {}

    @functools.cache
    def value(board, seat, respond):
        state = states.get(board) or game.new_initial_state()
        if state.is_terminal():
            return state.returns()[seat]
        children = {action: state.child(action) for action in state.legal_actions()}
        states.update({str(child): child for child in children.values()})
        values = {action: value(str(child), seat, respond) for action, child in children.items()}
        if state.current_player() != seat:
            return respond(list(values.values()))
        marks = np.array([list(row) for row in str(state).split()])
        planes = np.stack([marks == "xo"[seat], marks == "ox"[seat]], -1).astype(np.int8)
        weights = scrambled({"observation": planes, "action_mask": (marks == ".").ravel()})
        return sum(weights[action] * values[action] for action in values)

    result = selfplay.evaluate(scrambled)
    assert result.exact
    assert result.mean_return == pytest.approx(sum(value("", s, np.mean) for s in (0, 1)) / 2)
    assert result.exploitability == pytest.approx(-sum(value("", s, min) for s in (0, 1)) / 2)


@pytest.mark.parametrize("epsilon", [1.0, 0.01])
def test_a_function_that_draws_its_action_is_never_called_exact(epsilon):
    rng = np.random.default_rng(0)

    def wavering(observation):
        legal = np.flatnonzero(observation["action_mask"])
        return rng.choice(legal) if rng.random() < epsilon else legal[0]

    result = selfplay.evaluate(wavering, games=50)
    assert not result.exact
    assert math.isnan(result.exploitability)


def test_sampled_intervals_cover_the_exact_values():
    exact = selfplay.evaluate("tactical").table.iloc[0]
    rows = [
        selfplay.evaluate("tactical", games=400, seed=seed, limits=SMALL_LIMIT).table.iloc[0]
        for seed in range(100)
    ]
    assert not any(row["exact"] for row in rows)
    for measure in ("win", "draw", "mean_return"):
        covered = sum(r[f"{measure}_low"] <= exact[measure] <= r[f"{measure}_high"] for r in rows)
        assert 86 <= covered < 100  # about 95 are expected


@pytest.mark.parametrize(("wins", "games"), [(0, 10), (7, 20), (500, 500)])
def test_the_interval_is_wilsons(wins, games):
    low, high = wilson_interval(np.array(wins / games), np.array(games))
    assert (low, high) == pytest.approx(
        tuple(binomtest(wins, games).proportion_ci(method="wilson"))
    )


def test_one_game_replayed_counts_as_one_sample():
    result = selfplay.evaluate(
        first_free, BIG, opponents=[first_free], games=20, limits=SMALL_LIMIT
    )
    assert result.table["samples"].tolist() == [10, 10, 1, 1]
    assert math.isnan(result.exploitability) and not result.exact


def test_the_shortest_loss_is_a_game_that_the_player_plays_and_loses():
    seat, actions = selfplay.evaluate(first_free).shortest_loss
    env = pettingzoo.make("aec", "classic/tictactoe-v3")
    env.reset()
    for number, action in enumerate(actions):
        assert number % 2 != seat or action == first_free(env.last()[0])
        env.step(action)
    assert len(actions) == 5
    assert env.rewards[env.possible_agents[seat]] == -1
    assert selfplay.evaluate("perfect").shortest_loss is None


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (0, "only .* are legal"),
        (np.ones(9), "sum to 1"),
        (np.ones(9) / 9, "illegal"),
        (None, "must"),
    ],
)
def test_a_functions_bad_answer_is_named(answer, cause):
    with pytest.raises(selfplay.SelfplayError, match=cause):
        selfplay.evaluate(lambda observation: answer)


def test_epsilon_mixes_a_player_with_the_random_one():
    env = pettingzoo.make("aec", "selfplay/tictactoe-v0")
    player = selfplay.player({"name": first_free, "epsilon": 0.45}, env)
    assert player.probabilities(env.last()[0]) == pytest.approx([0.6] + [0.05] * 8)


def test_a_match_is_seeded_and_told_from_the_first_players_side():
    games = selfplay.match("perfect", "random", games=200, seed=3)
    assert games.columns.tolist() == [
        "seat",
        "result",
        "reward",
        "moves",
        "side",
        "deal",
        "cut_short",
    ]
    assert games["seat"].value_counts().tolist() == [100, 100]
    assert set(zip(games["result"], games["reward"], strict=True)) == {("win", 1), ("draw", 0)}
    assert games.equals(selfplay.match("perfect", "random", games=200, seed=3))
    assert not games.equals(selfplay.match("perfect", "random", games=200, seed=4))


@pytest.mark.parametrize("player", ["random", "perfect"], ids=["all won", "all drawn"])
def test_a_few_returns_that_agree_still_have_an_interval(player):
    game = "selfplay/connect_four-v0" if player == "random" else "selfplay/tictactoe-v0"
    searcher = "uct(simulations=2000)"
    table = selfplay.evaluate(searcher, game, opponents=[player], games=20).table
    rows = table[table["opponent"] == player]
    assert (rows["samples"] == 10).all() and rows[["win", "draw"]].max(axis=1).eq(1).all()
    # As if one game in the ten had gone the other way, with the t of nine degrees of freedom.
    margins = rows["mean_return"] - rows["mean_return_low"]
    assert margins.tolist() == pytest.approx([2.262 * 0.2] * 2, abs=1e-3)


def test_an_interval_does_not_widen_when_every_return_is_raised():
    def margins(bonus):
        class Raised(Toy):
            def move(self, seat, action):
                self.end_if(seat == 1, seat)
                return (bonus + action, bonus - action) if seat else (0, 0)

        table = selfplay.evaluate("random", Raised, games=200).table
        return (table["mean_return"] - table["mean_return_low"]).tolist()

    assert margins(100) == pytest.approx(margins(0))
