import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from selfplay.solvers.matrix_game import equilibrium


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
