"""Which agents are better, and whether the seeds are enough to say so."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from selfplay.evaluation.metrics import Metric
from selfplay.evaluation.notebook import as_html
from selfplay.evaluation.statistics.tables import agent_table, pair_table, samples_of
from selfplay.evaluation.statistics.verdict import listed, verdict

# The shuffles needed grow with the pairs, so the work grows as the fourth power of this.
MOST_AGENTS_PAIRED = 128


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """`agents` has a row for each agent, best first; `pairs` has one for each pair of them.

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


def compare_results(final: pd.DataFrame, metric: Metric, notes: Sequence[str] = ()) -> Comparison:
    """`final` has a row for each agent and seed. `notes` are said after the findings."""
    samples = samples_of(final, metric)
    agents = agent_table(final, metric)
    paired = agents["agent"].tolist() if len(agents) <= MOST_AGENTS_PAIRED else []
    pairs = pair_table({agent: samples[agent] for agent in paired}, metric)
    sentences = verdict(agents, pairs, metric) + _caveats(final, metric, len(agents))
    return Comparison(metric.name, agents, pairs, (*sentences, *notes))


def _caveats(final: pd.DataFrame, metric: Metric, agents: int) -> list[str]:
    caveats = []
    if agents > MOST_AGENTS_PAIRED:
        caveats.append(
            f"No pair was tested, as there are more than {MOST_AGENTS_PAIRED} agents; "
            "run the most promising again with new seeds, and compare those."
        )
    unmeasured = final["agent"][final[metric.name].isna()].unique()
    if len(unmeasured):
        caveats.append(
            f"Seeds of {listed(unmeasured)} have no {metric.name} and are left out: "
            f"{metric.when_missing}."
        )
    if metric.name.endswith("lower_bound"):
        caveats.append("A low bound may only mean that the exploiter failed to find a weakness.")
    return caveats
