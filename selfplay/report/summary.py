"""What is said of a run in the terminal and at the top of its report."""

import pandas as pd

from selfplay.evaluation.statistics.comparison import Comparison, agent_table
from selfplay.evaluation.statistics.verdict import listed
from selfplay.report.results import Results
from selfplay.report.warnings import warnings_of

_MOST_OPPONENTS = 2
# The column of `final` with a job's cost, and the ratio within which two costs count as the same.
_COSTS = {
    "games": ("total_games", 1.0),
    "steps": ("total_steps", 1.02),
    "minutes": ("minutes", 1.1),
}


def comparison_of(
    results: Results, metric: str | None = None, opponent: object = None, area: bool = False
) -> Comparison:
    """The agents of each side among themselves, followed by the warnings and notes."""
    parts = [own.compare(own.metric(metric, opponent, area), area) for own in results.by_side]
    sides = [own.side for own in results.by_side]
    sentences = dict.fromkeys(sentence for part in parts for sentence in part.verdict)
    return Comparison(
        parts[0].metric,
        _stacked([part.agents for part in parts], sides),
        _stacked([part.pairs for part in parts], sides),
        (*sentences, *warnings_of(results), *notes_of(results)),
    )


def _stacked(tables: list[pd.DataFrame], sides: list[str]) -> pd.DataFrame:
    if sides == [""]:
        return tables[0]
    # A side with one agent has no pairs.
    filled = {side: table for side, table in zip(sides, tables, strict=True) if len(table)}
    stacked = pd.concat(filled or {sides[0]: tables[0]}, names=["side"])
    return stacked.reset_index("side").reset_index(drop=True)


def summary_table(results: Results) -> pd.DataFrame:
    """Text for each agent, best first: every metric's mean, and the leading one's interval."""
    table = _stacked([*map(_summary, results.by_side)], [own.side for own in results.by_side])
    return table[["agent", *table.columns.drop("agent")]].fillna("n/a")


def _summary(results: Results) -> pd.DataFrame:
    lead, final = results.metric(), results.final
    agents = agent_table(final, lead).set_index("agent")
    table = pd.DataFrame(index=agents.index)
    for metric in results.metrics:
        table[metric.heading] = final.groupby("agent")[metric.name].mean().map(metric.show)
        if metric == lead and agents["low"].notna().any():
            low, high = (agents[limit].map(metric.show) for limit in ("low", "high"))
            table["95% interval"] = (low + " to " + high).where(agents["low"].notna(), "n/a")
    if final["cut_short"].max() > 0:
        table["cut short"] = final.groupby("agent")["cut_short"].mean().map("{:.3f}".format)
    # Where nothing is exact, only these say how strong the whole field is.
    for opponent in [] if final["exact"].all() else results.opponents[-_MOST_OPPONENTS:]:
        metric = results.scoring.metric("mean_return", opponent)
        returns = results.measured(metric).groupby("agent")[metric.name].mean()
        table[f"return {metric.setting}"] = returns.map(metric.show)
    cost = _COSTS[results.unit][0]
    table[cost.replace("_", " ")] = final.groupby("agent")[cost].mean().map(_amount)
    return table.reset_index()


def _amount(cost: float) -> str:
    return f"{cost:,.0f}" if cost >= 100 else f"{cost:.3g}"


def caption_of(results: Results) -> str:
    """What the summary's figures are."""
    first, scoring = results.by_side[0], results.scoring
    by_random = [metric for metric in first.metrics if metric.opponent == "random"]
    sentences = [scoring.definition(each) for each in first.metrics if each.name == "cross_play"]
    if by_random:
        headings = listed(metric.heading for metric in by_random).capitalize()
        sentences.append(f"{headings}: {by_random[0].setting}.")
    return " ".join(["Means over seeds.", *sentences])


def notes_of(results: Results) -> list[str]:
    """What a reader should know, whichever metric is compared."""
    notes = unequal_costs(results.final, results.unit)
    if any(len(own.agents) > 1 and own.metric().name == "mean_return" for own in results.by_side):
        command = "run --resume --out RUN --cross-play" if results.is_one_run else "tournament"
        notes.append(
            f"These agents have not played each other; `selfplay {command}` has them meet."
        )
    return notes + results.remarks


def unequal_costs(final: pd.DataFrame, unit: str) -> list[str]:
    """A sentence, if some agent's result took more training than another's."""
    column, tolerance = _COSTS[unit]
    costs, own = (final.groupby("agent", sort=False)[name].mean() for name in (column, unit))
    if not costs.max() > tolerance * costs.min():
        return []
    dearest, cheapest = costs.index[costs == costs.max()], costs.index[costs == costs.min()]
    borrowed = (costs[dearest] > own[dearest]).any()
    return [
        f"Costs differ: {listed(dearest)} took {_amount(costs.max())} {unit} a seed"
        f"{', counting those that trained opponents or starting points' if borrowed else ''}; "
        f"{listed(cheapest)} took {_amount(costs.min())}."
    ]
