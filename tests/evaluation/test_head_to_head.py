import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

import selfplay
from selfplay.evaluation.round_robin import over_every_side
from selfplay.evaluation.statistics.head_to_head import estimate
from selfplay.evaluation.statistics.permutation import LEVEL
from tests.toys import Toy


class Throws(Toy):
    """Rock, paper, scissors, in turn and unseen."""

    action_spaces = (type(Toy.action_spaces[0])(3),) * 2

    def shown(self, seat):
        return 0

    def move(self, seat, action):
        self.end_if(seat == 1, seat)
        gain = [0, 1, -1][(self.past[0] - action) % 3] if seat else 0
        return gain, -gain


def meetings(a, b, opener=0.0):
    """As in a tournament, between seeds of these strengths, with no luck."""
    rows = []
    for first, own, second, other in (("a", a, "b", b), ("b", b, "a", a)):
        for turn in range(max(len(a), len(b))):
            i, j = turn % len(own), (turn + 1) % len(other)
            rows.append((first, i, second, j, own[i] - other[j] + opener))
    table = pd.DataFrame(rows, columns=["a", "a_seed", "b", "b_seed", "lead"])
    table = table.assign(weight=1.0, lead_variance=0.0, mean_return=table["lead"], score=0.5)
    return estimate(over_every_side(table.assign(win=0.5, loss=0.5)), ["a", "b"], "lead")


def test_against_a_fixed_player_it_is_the_t_test_whatever_the_openers_advantage():
    strengths = [0.3, 0.1, 0.5, 0.25, -0.05]
    leads, theirs = meetings(strengths, [0.0], opener=0.7), ttest_1samp(strengths, 0)
    assert leads.p_values() == pytest.approx([theirs.pvalue] * 2)
    limits = [limit["a", "b"] for limit in leads.limits().values()]
    assert limits == pytest.approx(theirs.confidence_interval())


def test_equal_players_are_seldom_told_apart():
    draws = np.random.default_rng(0).normal(size=(60, 2, 5))
    assert np.mean([meetings(a, b).p_values()[0] <= LEVEL for a, b in draws]) <= LEVEL


def test_a_circle_is_named():
    throws = {"rock": lambda _: 0, "paper": lambda _: 1, "scissors": lambda _: 2}
    result = selfplay.tournament(throws, Throws, games=40)
    assert result.pairs["clear"].all()
    assert "circle: rock beats scissors, which beats paper, which beats rock." in result.verdict[-1]
    assert "circle" not in str(selfplay.tournament(["random", "tactical", "perfect"]))
    assert not selfplay.tournament(throws, Throws, games=2).pairs["clear"].any()


@pytest.mark.slow
def test_a_sampled_tournaments_intervals_are_as_wide_as_its_results_vary():
    results = [
        selfplay.tournament(["offensive", "random"], games=400, seed=seed, opening=1).ratings
        for seed in range(30)
    ]
    best = pd.DataFrame([ratings.iloc[0] for ratings in results])
    for figure, low in (("elo", "low"), ("mean_return", "mean_return_low")):
        margin = (best[figure] - best[low]).mean()
        assert margin == pytest.approx(1.96 * best[figure].std(), rel=0.3)
