"""Each deal is played from every side, and intervals are over deals."""

import numpy as np
import pytest

import selfplay
from selfplay.api import records
from selfplay.api.players import gather
from tests.toys import Toy

KUHN = "selfplay/kuhn_poker-v0"
SAMPLED = {"limits": {"states": 10}}


class Gamble(Toy):
    """A live environment, whose luck comes from the seed of its reset."""

    def move(self, seat, action):
        return self.end_if(seat == 1, self.random.integers(2))


def last_legal(observation):
    return int(np.flatnonzero(observation["action_mask"])[-1])


@pytest.mark.parametrize(
    ("env", "options"),
    [
        ("selfplay/leduc_poker-v0", SAMPLED),
        (f"{KUHN}(players=3)", SAMPLED),
        (f"{KUHN}(players=4)", SAMPLED | {"sides": [[0, 2], [1, 3]]}),
        ("tests.evaluation.test_deals:Gamble", {}),
    ],
)
def test_a_deterministic_player_is_exactly_level_with_itself(env, options):
    player = last_legal if options else lambda observation: 1
    games = selfplay.match(player, player, env, games=60, **options)
    assert games["reward"].std() > 0
    assert records.totals(games)["mean_return"].iloc[-1] == 0
    totals = selfplay.evaluate(player, env, opponents=[player], games=60, **options).totals
    assert totals["mean_return"].iloc[1] == 0
    payoffs = selfplay.tournament([player, player], env, games=60, **options).payoffs
    assert (payoffs == 0).all(axis=None)


@pytest.mark.slow
def test_intervals_over_deals_are_narrower_and_still_cover():
    specs = ["cfr_plus(iterations=20)", "cfr_plus(iterations=2)"]
    game, (a, b) = gather(specs, KUHN, {})
    exact = selfplay.evaluate(a, opponents=[b]).totals.iloc[1]
    trials, covered, widths = 200, {"win": 0, "mean_return": 0}, []
    for seed in range(trials):
        games = selfplay.match(a, b, game, games=200, seed=seed)
        total = records.totals(games).iloc[-1]
        for name in covered:
            covered[name] += total[f"{name}_low"] <= exact[name] <= total[f"{name}_high"]
        widths.append((total["mean_return_high"] - total["mean_return"]) / games["reward"].sem())
    # Three standard errors of a count of 200 at 95% are 9.
    assert all(181 <= count <= 199 for count in covered.values()), covered
    assert np.mean(widths) < 0.85 * 1.96
