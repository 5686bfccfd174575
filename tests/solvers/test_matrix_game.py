import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from selfplay.algorithms.solvers.matrix_game import cheapest, equilibrium
from selfplay.errors import SelfplayError
from selfplay.evaluation.ratings import nash_average


@pytest.mark.parametrize(
    ("payoffs", "weights"),
    [
        ([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], [1 / 3, 1 / 3, 1 / 3]),
        ([[0, -1, 2], [1, 0, -1], [-2, 1, 0]], [1 / 4, 1 / 2, 1 / 4]),
        ([[3, -1], [-2, 1]], [3 / 7, 4 / 7]),
        ([[1, 2, 3], [0, 1, 5]], [1, 0]),
        ([[0.5]], [1]),
        ([[0, 0], [0, 0]], [0.5, 0.5]),
    ],
)
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_games_worked_by_hand(payoffs, weights, scale):
    assert equilibrium(scale * np.array(payoffs)) == pytest.approx(weights)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(arrays(np.int64, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-5, 5)))
def test_both_players_guarantee_the_same_value(payoffs):
    row, column = equilibrium(payoffs), equilibrium(-payoffs.T)
    assert (row @ payoffs).min() == pytest.approx((payoffs @ column).max(), abs=1e-7)


HARD_SEEDS = (277, 384, 832, 840, 962)  # on these a first attempt fails, or is too coarse


def near_ties(seed):
    """A pool whose members are copies of a few, but for a hair."""
    random = np.random.default_rng(seed)
    kinds = random.integers(0, 12, 24)
    cells = random.uniform(-1, 1, (12, 12))
    noise = random.normal(size=(24, 24)) * 10.0 ** -random.integers(5, 9)
    upper = np.triu((cells - cells.T)[np.ix_(kinds, kinds)] + noise, 1)
    return upper - upper.T


@pytest.mark.parametrize("solve", [equilibrium, lambda payoffs: nash_average(payoffs).weights])
def test_near_ties_have_an_equilibrium(solve):
    for payoffs in map(near_ties, [*range(30), *HARD_SEEDS]):
        weights = solve(payoffs)
        assert weights.sum() == pytest.approx(1) and (payoffs @ weights).max() < 1e-5


def test_a_program_with_no_solution_is_an_error():
    with pytest.raises(SelfplayError, match="infeasible"):
        cheapest(np.ones(1), A_ub=[[1]], b_ub=[-1])
