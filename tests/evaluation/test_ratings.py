import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linprog
from scipy.special import entr

from selfplay.evaluation.ratings import fit_elo, nash_average

ROCK_PAPER_SCISSORS = np.array([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]])


@st.composite
def games(draw):
    """Few distinct payoffs, so that ties and several equilibria are common."""
    size = draw(st.integers(1, 8))
    cells = st.sampled_from([0, 0, 0, 1, -1, 0.5, -0.01])
    upper = np.triu(draw(arrays(float, (size, size), elements=cells, fill=st.nothing())), 1)
    return upper - upper.T


def elo(scores):
    first, second = np.nonzero(~np.eye(len(scores), dtype=bool))
    ratings = fit_elo(first, second, scores[first, second], np.ones(len(first)))
    return np.array([ratings[player] for player in range(len(scores))])


def with_copy(payoffs, player):
    order = [*range(len(payoffs)), player]
    return payoffs[np.ix_(order, order)]


def test_elo_follows_the_logistic_curve():
    share = (0.75 + 0.005) / 1.01
    gap = 400 * np.log10(share / (1 - share))
    assert elo(np.array([[0.5, 0.75], [0.25, 0.5]])) == pytest.approx([gap / 2, -gap / 2])


def test_elo_recovers_the_ratings_behind_the_scores():
    ratings = np.array([-150.0, -20, 70, 100])
    scores = 1 / (1 + 10 ** ((ratings - ratings[:, None]) / 400))
    assert elo(scores) == pytest.approx(ratings, rel=0.02)


def test_elo_is_finite_for_a_player_that_always_wins():
    assert np.ptp(elo(np.array([[0.5, 1], [0, 0.5]]))) == pytest.approx(400 * np.log10(201))
    ladder = elo(np.tril(np.ones((40, 40))))
    assert np.isfinite(ladder).all()
    assert (np.diff(ladder) > 0).all()


def test_a_second_rock_moves_elo_but_not_nash():
    payoffs = with_copy(ROCK_PAPER_SCISSORS, 0)
    ratings, weights = nash_average(payoffs)
    assert ratings == pytest.approx([0, 0, 0, 0], abs=1e-9)
    assert weights == pytest.approx([1 / 6, 1 / 3, 1 / 3, 1 / 6])
    assert elo((payoffs + 1) / 2)[1] > 50


def test_a_dominated_player_is_rated_by_its_loss_to_the_equilibrium():
    ratings, weights = nash_average(np.array([[0, 0.2, 0.9], [-0.2, 0, 1], [-0.9, -1, 0]]))
    assert ratings == pytest.approx([0, -0.2, -0.9])
    assert weights == pytest.approx([1, 0, 0])


def test_players_that_draw_share_weight_as_evenly_as_outsiders_allow():
    assert nash_average(np.array([[0, 0, 1], [0, 0, 0.5], [-1, -0.5, 0]])).weights == pytest.approx(
        [0.5, 0.5, 0]
    )
    # The third player profits from any mixture with more than a quarter of the second.
    assert nash_average(np.array([[0.0, 0, 1], [0, 0, -3], [-1, 3, 0]])).weights == pytest.approx(
        [0.75, 0.25, 0]
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(games(), st.data())
def test_a_copy_changes_no_rating(payoffs, data):
    player = data.draw(st.integers(0, len(payoffs) - 1))
    after = nash_average(with_copy(payoffs, player))
    assert after.ratings[:-1] == pytest.approx(nash_average(payoffs).ratings, abs=1e-6)
    assert after.weights[-1] == after.weights[player]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(games())
def test_no_equilibrium_has_more_entropy(payoffs):
    distinct = np.unique(payoffs, axis=0, return_index=True)[1]
    payoffs = payoffs[np.ix_(distinct, distinct)]
    size = len(payoffs)
    weights = nash_average(payoffs).weights
    assert (payoffs @ weights).max() < 1e-7
    # Entropy is concave, so it is enough that no equilibrium lies uphill from this one.
    slope = np.log(np.maximum(weights, 1e-30))
    uphill = linprog(slope, payoffs, np.zeros(size), np.ones((1, size)), [1])
    on_the_way = weights + np.geomspace(1e-6, 1, 30)[:, None] * (uphill.x.clip(0) - weights)
    assert entr(on_the_way).sum(axis=1).max() < entr(weights).sum() + 1e-6


def test_tiny_payoffs_beside_large_ones_still_give_an_equilibrium():
    random = np.random.default_rng(0)
    for size in range(2, 30):
        shape = (size, size)
        cells = random.normal(size=shape) * 10.0 ** random.integers(-5, 1, shape)
        upper = np.triu(cells * (random.random(shape) < 0.5), 1)
        assert ((upper - upper.T) @ nash_average(upper - upper.T).weights).max() < 1e-5
