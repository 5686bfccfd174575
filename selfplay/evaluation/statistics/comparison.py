"""Which agents are better, and whether there are enough seeds to say so."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from selfplay.evaluation.metrics import Metric
from selfplay.evaluation.notebook import as_html
from selfplay.evaluation.statistics.bootstrap import (
    interquartile_mean,
    interval,
    probability_above,
    resample,
)
from selfplay.evaluation.statistics.permutation import (
    LEVEL,
    holm,
    p_values,
    paired_p_value,
    smallest_p,
)
from selfplay.evaluation.statistics.verdict import listed, verdict
from selfplay_envs.native import Floats

# The shuffles needed grow with the pairs, so the work grows as the fourth power of this.
MOST_AGENTS_PAIRED = 128
_COSTS = ["games", "total_games", "total_steps"]
_PAIR_COLUMNS = ["a", "b", "difference", "low", "high", "probability_of_improvement", "p_value"]

Samples = Mapping[str, pd.Series]  # for each agent, its results by seed
Groups = Sequence[Collection[str]]  # of agents that trained together


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """`agents` has a row for each agent, best first, and `pairs` has one for each pair of them.

    `verdict` is the conclusion, a sentence at a time. docs/evaluating.md describes the columns.
    """

    metric: str
    agents: pd.DataFrame
    pairs: pd.DataFrame
    verdict: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([self.agents.to_string(index=False), "", *self.verdict])

    def _repr_html_(self) -> str:
        return as_html(self.agents, *self.verdict)


def compare_results(final: pd.DataFrame, metric: Metric, groups: Groups = ()) -> Comparison:
    """`final` has a row for each agent and seed."""
    samples, agents = samples_of(final, metric), agent_table(final, metric)
    is_tested = len(agents) <= MOST_AGENTS_PAIRED
    best_first = {agent: samples[agent] for agent in agents["agent"]}
    pairs = pair_table(best_first if is_tested else {}, metric, groups)
    sentences = verdict(agents, pairs, metric)
    if not is_tested:
        sentences.append(
            f"No pair was tested, as there are more than {MOST_AGENTS_PAIRED} agents; "
            "run the most promising again with new seeds, and compare those."
        )
    if len(unmeasured := final["agent"][final[metric.name].isna()].unique()):
        sentences.append(
            f"Seeds of {listed(unmeasured)} have no {metric.name} and are left out: "
            f"{metric.when_missing}."
        )
    if metric.name.endswith("lower_bound"):
        sentences.append("A low bound may only mean that the exploiter failed to find a weakness.")
    return Comparison(metric.name, agents, pairs, tuple(sentences))


def samples_of(final: pd.DataFrame, metric: Metric) -> Samples:
    """In the order of `final`. Missing values are left out, as are agents that have no others."""
    measured = final.dropna(subset=metric.name).set_index("seed")
    by_agent = measured.groupby("agent", sort=False, observed=True)[metric.name]
    return {str(agent): values.astype(float) for agent, values in by_agent}


def agent_table(final: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """A row for each agent, best first."""
    rows = [
        [agent, len(own), *np.clip(_estimates(own.to_numpy()), *metric.bounds)]
        for agent, own in samples_of(final, metric).items()
    ]
    columns = ["agent", "seeds", "mean", "low", "high", "iqm", "iqm_low", "iqm_high"]
    costs = final.filter(["agent", *_COSTS]).groupby("agent", observed=True).mean()
    table = pd.DataFrame(rows, columns=columns).join(costs, on="agent")
    return table.sort_values(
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


def pair_table(samples: Samples, metric: Metric, groups: Groups = ()) -> pd.DataFrame:
    """A row for each pair. `a` comes before `b` in `samples`, and `difference` is a's less b's.

    Agents that trained together are not independent, so they are compared seed by seed.
    """
    values = {agent: np.asarray(sample) for agent, sample in samples.items()}
    means = {agent: resample(sample).mean(axis=1) for agent, sample in values.items()}
    unpaired = p_values(list(values.values()))[np.triu_indices(len(values), 1)]
    rows, paired, best_cases = [], [], []
    for (a, b), p in zip(combinations(values, 2), unpaired, strict=True):
        first, second = values[a], values[b]
        # Agents share their draws of seeds. Shifting one's resamples makes the two independent.
        resampled = means[a] - np.roll(means[b], 1)
        seeds, best_case = min(len(first), len(second)), smallest_p(len(first), len(second))
        is_paired = any(a in group and b in group for group in groups)
        if is_paired:
            first, second = (samples[a] - samples[b]).dropna().to_numpy(), np.zeros(1)
            resampled, seeds = resample(first).mean(axis=1), len(first)
            p, best_case = paired_p_value(first, len(unpaired)), smallest_p(seeds, seeds, True)
        if seeds == 1:
            p = best_case = 1.0
        above = probability_above(first, second)
        improvement = 1 - above if metric.better == "lower" else above
        rows.append(
            (a, b, first.mean() - second.mean(), *interval(resampled, seeds), improvement, p)
        )
        paired.append(is_paired)
        best_cases.append(best_case)
    table = pd.DataFrame(rows, columns=_PAIR_COLUMNS)
    adjusted = holm(table["p_value"].to_numpy(float))
    enough_seeds = holm(np.array(best_cases)) <= LEVEL
    return table.assign(
        p_holm=adjusted,
        clear=enough_seeds & (adjusted <= LEVEL),
        enough_seeds=enough_seeds,
        paired=np.array(paired, bool),
    )
