import numpy as np
import pandas as pd
import pytest
from scipy import stats

from selfplay.errors import SpecError
from selfplay.evaluation.metrics import METRICS, Scoring
from selfplay.evaluation.statistics import comparison as module
from selfplay.evaluation.statistics.bootstrap import mean_band
from selfplay.evaluation.statistics.comparison import agent_table, compare_results, pair_table
from selfplay.report.curves import areas
from selfplay.report.summary import unequal_costs


def final_of(metric, **samples):
    rows = [
        {"agent": agent, "seed": seed, "games": 100, "total_games": 100, metric: value}
        for agent, sample in samples.items()
        for seed, value in enumerate(sample)
    ]
    return pd.DataFrame(rows)


def compared(metric, **samples):
    return compare_results(final_of(metric, **samples), METRICS[metric])


def said(comparison):
    return " ".join(comparison.verdict)


def test_estimates_agree_with_scipy():
    random = np.random.default_rng(0)
    a, b = random.normal(1, size=30), random.normal(size=30)
    result = compared("mean_return", a=a, b=b)
    row, pair = result.agents.iloc[0], result.pairs.iloc[0]

    def bootstrap(statistic, *samples):
        found = stats.bootstrap(samples, statistic, method="percentile", rng=0)
        return pytest.approx(found.confidence_interval, abs=0.04)

    assert (row["mean"], row["iqm"]) == pytest.approx((a.mean(), stats.trim_mean(a, 0.25)))
    assert (row["low"], row["high"]) == bootstrap(np.mean, a)
    assert tuple(mean_band(a[:, None])[:, 0]) == bootstrap(np.mean, a)
    assert (row["iqm_low"], row["iqm_high"]) == bootstrap(
        lambda x, axis: stats.trim_mean(x, 0.25, axis), a
    )
    assert (pair["low"], pair["high"]) == bootstrap(
        lambda x, y, axis: x.mean(axis) - y.mean(axis), a, b
    )
    assert pair["probability_of_improvement"] == pytest.approx(stats.mannwhitneyu(a, b)[0] / 900)


@pytest.mark.parametrize(
    ("metric", "sentence", "difference"),
    [
        ("mean_return", "large is clearly better than small", 10),
        ("nash_conv", "small is clearly better than large", -10),
        ("games", "small is clearly better than large", -10),
    ],
)
def test_better_depends_on_the_metric(metric, sentence, difference):
    result = compared(metric, small=range(5), large=range(10, 15))
    assert sentence in said(result)
    assert result.pairs[["difference", "probability_of_improvement"]].values.tolist() == [
        [difference, 1]
    ]


def test_a_draw_rate_is_higher_and_not_better_and_its_interval_stays_a_share():
    result = compared("draw", small=[0, 0, 0, 0.1], large=[0.9, 1, 1, 1])
    assert "large is clearly higher than small" in said(result)
    assert (result.agents["high"][0], result.agents["low"][1]) == (1, 0)


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_intervals_cover_the_mean_at_few_seeds(seeds):
    draws = np.random.default_rng(seeds).normal(size=(400, seeds))
    final = final_of("mean_return", **{f"a{place}": own for place, own in enumerate(draws)})
    table = agent_table(final, METRICS["mean_return"])
    assert ((table["low"] < 0) & (table["high"] > 0)).sum() >= stats.binom.ppf(0.01, 400, 0.95)


def test_agents_that_trained_together_are_compared_seed_by_seed():
    # What one gains the other loses, which a test of independent samples takes for a difference.
    swings = np.array([3.0, 1, 2, -1, 4, 2, -2, 3])
    final = final_of("mean_return", a=swings, b=-swings)
    apart = compare_results(final, METRICS["mean_return"]).pairs.iloc[0]
    together = compare_results(final, METRICS["mean_return"], [{"a", "b"}]).pairs.iloc[0]
    theirs = stats.permutation_test((swings,), np.mean, permutation_type="samples")
    assert together["p_value"] == pytest.approx(theirs.pvalue)
    assert (apart["clear"], together["clear"], together["paired"]) == (True, False, True)
    few = compare_results(final[final["seed"] < 3], METRICS["mean_return"], [{"a", "b"}])
    assert "2 agents that trained together takes at least 6 seeds" in said(few)


def test_equal_results_tie():
    result = compared("exploitability", a=[0] * 6, b=[1e-17] * 6)
    assert result.pairs["probability_of_improvement"].item() == 0.5
    assert result.verdict == (
        "a and b share the lowest exploitability: 0.",
        "There is no clear difference between a and b.",
    )


@pytest.mark.parametrize(
    ("agents", "seeds", "enough"),
    [(2, 1, False), (2, 3, False), (2, 4, True), (3, 4, False), (4, 5, True), (5, 5, False),
     (20, 7, False), (20, 8, True), (40, 12, True)],
)  # fmt: skip
def test_too_few_seeds_is_said_exactly_when_even_a_gulf_is_not_clear(agents, seeds, enough):
    result = compared("mean_return", **{f"a{i}": 100 * i + np.arange(seeds) for i in range(agents)})
    assert set(result.pairs["clear"]) == {enough}
    assert set(result.pairs["p_holm"] <= 0.05) == {enough}
    assert ("too few seeds" in said(result)) != enough
    assert "no clear difference" not in said(result)
    assert len(result.verdict) <= 7


def test_one_seed_has_no_interval_and_does_not_stop_the_others():
    result = compared("mean_return", lone=[1000], a=range(100, 180), b=range(80))
    assert result.agents["low"].isna().tolist() == [True, False, False]
    assert result.pairs["clear"].tolist() == [False, False, True]
    assert "too few seeds of lone" in said(result)


def test_too_few_seeds_is_said_only_of_the_pairs_that_have_too_few():
    result = compared("mean_return", a=range(100, 130), b=[10, 11], c=[0, 1])
    assert "a is clearly better than b" in said(result)
    assert "of b and c for any difference to be clear in 1 of the 3 pairs" in said(result)


def test_an_overview_counts_the_pairs_that_could_not_be_tested():
    result = compared(
        "mean_return", lone=[999], **{f"a{i}": 100 * i + np.arange(6) for i in range(4)}
    )
    assert "Pairs that differ clearly: 6 of 10." in result.verdict
    assert "no clear difference" not in said(result)


@pytest.mark.parametrize("seeds", [5, 30])
def test_identical_curricula_are_seldom_called_different(seeds):
    random = np.random.default_rng(seeds)
    # Skewed, with many seeds at exactly 0, as exploitability is.
    draws = random.exponential(size=(200, 2, seeds)) * (random.random((200, 2, seeds)) < 0.7)
    clear = sum(pair_table({"a": a, "b": b}, METRICS["loss"])["clear"].item() for a, b in draws)
    assert clear <= stats.binom.ppf(0.99, 200, 0.05)


def test_the_order_of_seeds_does_not_matter():
    random = np.random.default_rng(0)
    final = final_of("win", a=random.random(20), b=random.random(20))
    first, second = (compare_results(rows, METRICS["win"]) for rows in (final, final[::-1]))
    pd.testing.assert_frame_equal(first.agents, second.agents)
    pd.testing.assert_frame_equal(first.pairs, second.pairs)


def test_missing_values_are_explained():
    result = compared("exploitability", a=[0.1, 0.2], b=[np.nan, np.nan])
    assert result.agents["agent"].tolist() == ["a"]
    assert "Seeds of b have no exploitability" in said(result)


def test_unequal_costs_are_said():
    final = final_of("mean_return", a=[1, 2], b=[3, 4])
    assert unequal_costs(final, "games") == []
    final.loc[final["agent"] == "b", "total_games"] = 2500
    assert "b took 2,500 games a seed, counting" in unequal_costs(final, "games")[0]


def test_a_huge_sweep_is_ranked_without_pairs(monkeypatch):
    monkeypatch.setattr(module, "MOST_AGENTS_PAIRED", 2)
    result = compared("mean_return", a=[1, 2], b=[3, 4], c=[5, 6])
    assert result.agents["agent"].tolist() == ["c", "b", "a"]
    assert result.pairs.empty
    assert "No pair was tested" in said(result)


def test_area_holds_the_last_result_of_a_seed_that_stopped():
    points = {0: [(0, 1.0), (50, 0.5), (100, 0.5)], 1: [(0, 1.0), (20, 0.25)]}
    evaluation = pd.DataFrame(
        {"agent": "a", "seed": seed, "games": games, "opponent": opponent, "win": win + offset}
        for seed, curve in points.items()
        for games, win in curve
        for opponent, offset in (("random", -0.1), ("random", 0.1), ("tactical", 9))
    )
    final = pd.DataFrame({"agent": "a", "seed": [0, 1], "games": [100, 20]})
    assert areas(evaluation, final, METRICS["win"]) == pytest.approx([0.625, 0.325])
    # By steps, a seed that played fewer and longer games has still trained to the end.
    by_steps = evaluation.assign(steps=evaluation["games"] * np.where(evaluation["seed"], 5, 1))
    assert areas(by_steps, final, METRICS["win"], "steps") == pytest.approx([0.625, 0.625])
    with pytest.raises(SpecError, match="no learning curve"):
        areas(evaluation, final, METRICS["games"])


def test_games_with_stakes_lead_with_exploitability_and_chips():
    final = pd.DataFrame([dict.fromkeys(METRICS, 0.5)]).assign(
        exploitability_lower_bound=np.nan, nash_conv_lower_bound=np.nan, cross_play=np.nan
    )
    labels = [metric.label for metric in Scoring(has_stakes=True).leading_metrics(final)]
    assert labels == ["exploitability", "mean chips against random"]


def test_an_unknown_metric_gets_a_suggestion():
    with pytest.raises(SpecError, match="did you mean 'win'"):
        Scoring().metric("wins")
