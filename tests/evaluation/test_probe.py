"""A trained exploiter's lower bound, beside the exact figure."""

import numpy as np
import pytest

import selfplay
from selfplay.api.players import choose_game
from selfplay.games.checks.variety import opening_moves, suits_a_table
from selfplay.specs import suiting
from tests.toys import Gifts, Nim, Recall, Toy

CONNECT_FOUR = "selfplay/connect_four-v0"
NOT_EXACT = {"limits": {"states": 1}}


def generous(observation):
    return 1


@pytest.mark.parametrize("options", [{}, NOT_EXACT], ids=["exact", "sampled"])
@pytest.mark.parametrize(
    ("player", "env", "figure"),
    [
        ("tactical", "selfplay/tictactoe-v0", "exploitability"),
        ("random", "selfplay/leduc_poker-v0", "exploitability"),
        ("random", "selfplay/kuhn_poker-v0(players=3)", "nash_conv"),
    ],
)
def test_the_bound_is_below_the_exact_figure_and_near_it(player, env, figure, options):
    exact = getattr(selfplay.evaluate(player, env), figure)
    result = selfplay.evaluate(player, env, opponents=["exploiter"], games=10_000, **options)
    assert 0.7 * exact < getattr(result, f"{figure}_lower_bound") <= exact + 1e-12
    assert "exploiter" in set(result.table["opponent"])


def test_a_general_sum_has_a_bound_on_nash_conv_alone():
    # Each of two seats gains 1, twice, by keeping what the player gives away.
    exploiter = "exploiter(games=300, learner=q)"
    result = selfplay.evaluate(generous, Gifts, opponents=[exploiter], games=20)
    assert result.nash_conv_lower_bound == 4
    assert np.isnan(result.exploitability_lower_bound)


def test_the_command_finds_no_weakness_in_perfect_play(shell):
    assert "found no weakness" in shell("evaluate", "perfect", "--opponent", "exploiter")[1]
    out = shell("evaluate", "offensive", "--opponent", "exploiter(games=5000)")[1]
    assert "its exploitability is at least 0." in out
    code, _, err = shell("evaluate", "random", "--opponent", "exploiter(gmes=5)")
    assert code == 2 and "exploiter: " in err and "did you mean 'games'" in err


def test_a_network_exploits_where_a_table_cannot(monkeypatch, capsys):
    big = choose_game(CONNECT_FOUR, [], {})
    monkeypatch.setattr(suiting, "has_torch", lambda: True)
    assert suiting.exploiter_for(big).name == "mmd"
    assert suiting.exploiter_for(choose_game(Nim, [], {})).name == "afterstate_q"
    monkeypatch.setattr(suiting, "has_torch", lambda: False)
    assert suiting.exploiter_for(big).name == "afterstate_q"
    assert "[neural]" in capsys.readouterr().err


class Countdown(Toy):
    """A large deal, which is forgotten as the game goes on, like a hand that is played out."""

    def begin(self):
        self.deal = int(self.random.integers(10**6))

    def shown(self, seat):
        return self.deal // 100 ** len(self.past)

    def move(self, seat, action):
        self.end_if(len(self.past) == 4, seat)
        return (action, -action)


def test_a_table_does_not_suit_a_game_in_which_only_the_endings_repeat():
    assert not suits_a_table(choose_game(Countdown, [], {}))


@pytest.mark.trainers
def test_the_network_finds_a_weakness_in_connect_four():
    result = selfplay.evaluate("offensive", CONNECT_FOUR, opponents=["exploiter(games=5000)"])
    assert result.exploitability_lower_bound > 0.3


@pytest.mark.parametrize(
    ("env", "opening"),
    [
        (CONNECT_FOUR, 2),
        ("selfplay/leduc_poker-v0", 0),
        ("classic/leduc_holdem-v4", 0),
        (Recall, 1),
    ],
)
def test_games_open_at_random_unless_cards_vary_them(env, opening):
    assert opening_moves(choose_game(env, [], {})) == opening


def test_among_three_the_exploiter_sits_alone_as_the_best_response_does():
    kuhn = "selfplay/kuhn_poker-v0(players=3)"
    table = selfplay.evaluate("random", kuhn, opponents=["exploiter(games=100_000)"]).table
    returns = table.groupby("opponent")["mean_return"].mean()
    # Two such opponents would take twice as much.
    assert returns["exploiter"] == pytest.approx(returns["best_response"], abs=0.1)
