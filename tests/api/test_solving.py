import pytest

import selfplay
from selfplay.api.solving import convergence

KUHN = "selfplay/kuhn_poker-v0"


def test_convergence_passes_through_openspiels_figures():
    table = convergence("cfr_plus", KUHN)
    assert table.iterations.tolist() == [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
    figures = table.set_index("iterations").exploitability[[1, 10, 100, 1000]].tolist()
    assert figures == pytest.approx([11 / 24, 0.032687, 0.001194, 0.000087], abs=5e-7)


def test_its_last_row_is_the_player_of_the_same_spec():
    table = convergence("cfr(iterations=25)", KUHN, every=10)
    assert table.solver.tolist() == ["cfr"] * 3
    assert table.iterations.tolist() == [10, 20, 25]
    player = selfplay.evaluate("cfr(iterations=25)", KUHN)
    assert table.exploitability.iloc[-1] == player.exploitability


@pytest.mark.parametrize(
    ("solver", "options", "message"),
    [
        ("cfr+", {}, "unknown solver"),
        ("cfr(iterations=0)", {}, "iterations: should"),
        ("cfr", {"every": 0}, "every: should"),
        ("cfr", {"limits": {"states": 10}}, "raise limits.states"),
    ],
)
def test_bad_input_is_explained(solver, options, message):
    with pytest.raises(selfplay.SelfplayError, match=message):
        convergence(solver, KUHN, **options)
