"""The two tables of a comparison: a row for each agent, and a row for each pair."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from selfplay.evaluation.metrics import Metric
from selfplay.evaluation.statistics.bootstrap import (
    interquartile_mean,
    interval,
    probability_above,
    resample,
)
from selfplay.evaluation.statistics.permutation import LEVEL, holm, p_values, smallest_p
from selfplay_envs.native import Floats

Samples = Mapping[str, Floats]  # for each agent, a result for each seed


def samples_of(final: pd.DataFrame, metric: Metric) -> Samples:
    """In the order of `final`, without missing values and without agents that have no others."""
    by_agent = final.dropna(subset=metric.name).groupby("agent", sort=False, observed=True)
    return {str(agent): values.to_numpy(float) for agent, values in by_agent[metric.name]}


def agent_table(final: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Best first."""
    table = pd.DataFrame(
        [[agent, len(own), *_estimates(own)] for agent, own in samples_of(final, metric).items()],
        columns=["agent", "seeds", "mean", "low", "high", "iqm", "iqm_low", "iqm_high"],
    )
    costs = final.filter(["agent", "games", "total_games"]).groupby("agent", observed=True).mean()
    return table.join(costs, on="agent").sort_values(
        "mean",
        ascending=metric.better == "lower",
        key=lambda means: means.round(11),
        kind="stable",
        ignore_index=True,
    )


def _estimates(sample: Floats) -> list[float]:
    resamples, seeds = resample(sample), len(sample)
    return [
        float(sample.mean()),
        *interval(resamples.mean(axis=1), seeds),
        float(interquartile_mean(sample)),
        *interval(interquartile_mean(resamples), seeds),
    ]


def pair_table(samples: Samples, metric: Metric) -> pd.DataFrame:
    """`a` comes before `b` in `samples`, and `difference` is a's mean less b's."""
    means = {agent: resample(sample).mean(axis=1) for agent, sample in samples.items()}
    rows = []
    for (a, first), (b, second) in combinations(samples.items(), 2):
        # Agents share their draws of seeds; shifting one's resamples makes the two independent.
        low, high = interval(means[a] - np.roll(means[b], 1), min(len(first), len(second)))
        above = probability_above(first, second)
        improvement = 1 - above if metric.better == "lower" else above
        rows.append((a, b, first.mean() - second.mean(), low, high, improvement))
    columns = ["a", "b", "difference", "low", "high", "probability_of_improvement"]
    return pd.DataFrame(rows, columns=columns).assign(**_tests(list(samples.values())))


def _tests(samples: list[Floats]) -> dict[str, np.ndarray]:
    sizes = list(combinations(map(len, samples), 2))
    replicated = np.array([min(pair) > 1 for pair in sizes], bool)
    p = np.where(replicated, p_values(samples)[np.triu_indices(len(samples), 1)], 1.0)
    best_case = np.where(replicated, [smallest_p(*pair) for pair in sizes], 1.0)
    enough_seeds = holm(best_case) <= LEVEL
    return {
        "p_value": p,
        "p_holm": holm(p),
        "clear": enough_seeds & (holm(p) <= LEVEL),
        "enough_seeds": enough_seeds,
    }
