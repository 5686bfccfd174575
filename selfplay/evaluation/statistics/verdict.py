"""A comparison's tables, said in plain sentences."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from selfplay.evaluation.metrics import Metric
from selfplay.evaluation.statistics.bootstrap import TIE
from selfplay.evaluation.statistics.permutation import seeds_needed

_MOST_PAIRS_SPELLED_OUT = 6
_MOST_NAMES = 5


def listed(names: Iterable[str]) -> str:
    shown = list(names)
    if len(shown) > _MOST_NAMES:
        shown[_MOST_NAMES - 1 :] = [f"{len(shown) - _MOST_NAMES + 1} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verdict(agents: pd.DataFrame, pairs: pd.DataFrame, metric: Metric) -> list[str]:
    """`agents` is best first, and so is each pair."""
    sentences = [_leader(agents, metric)]
    if pairs.empty:
        return sentences
    testable = pairs[pairs["enough_seeds"]]
    if len(pairs) > _MOST_PAIRS_SPELLED_OUT and len(testable):
        sentences += _overview(pairs, agents["agent"].iloc[0], metric)
    else:
        sentences += [_pair(pair, metric) for pair in testable.itertuples()]
    if len(testable) < len(pairs):
        sentences.append(_too_few_seeds(agents, pairs))
    return sentences


def _leader(agents: pd.DataFrame, metric: Metric) -> str:
    best = agents.iloc[0]
    spread = f"95% interval {metric.show(best['low'])} to {metric.show(best['high'])}, "
    figure = (
        f"{metric.show(best['mean'])} "
        f"({spread if best['seeds'] > 1 else ''}{counted(best['seeds'], 'seed')})"
    )
    if len(agents) == 1:
        return f"For {best['agent']}, the {metric.label} is {figure}."
    level = agents["agent"][(agents["mean"] - best["mean"]).abs() < TIE]
    if len(level) > 1:
        figure = metric.show(best["mean"])
    extreme = "lowest" if metric.better == "lower" else "highest"
    verb = "share" if len(level) > 1 else "has"
    return f"{listed(level)} {verb} the {extreme} {metric.label}: {figure}."


def _ahead(metric: Metric) -> str:
    return "better" if metric.better else "higher"


def _pair(pair: Any, metric: Metric) -> str:
    if not pair.clear:
        return f"There is no clear difference between {pair.a} and {pair.b}."
    return (
        f"{pair.a} is clearly {_ahead(metric)} than {pair.b}, by "
        f"{metric.show(abs(pair.difference))} "
        f"(probability of improvement {pair.probability_of_improvement:.0%})."
    )


def _overview(pairs: pd.DataFrame, leader: str, metric: Metric) -> list[str]:
    if not pairs["clear"].any():
        return [f"There is no clear difference in any of the {counted(len(pairs), 'pair')}."]
    own = pairs[(pairs["a"] == leader) & pairs["enough_seeds"]]
    beaten, level = own["b"][own["clear"]], own["b"][~own["clear"]]
    sentences = []
    if len(beaten):
        sentences.append(f"{leader} is clearly {_ahead(metric)} than {listed(beaten)}.")
    if len(level):
        others = f"any of {listed(level)}" if len(level) > 1 else listed(level)
        sentences.append(f"There is no clear difference between {leader} and {others}.")
    return [*sentences, f"Pairs that differ clearly: {pairs['clear'].sum():,} of {len(pairs):,}."]


def _too_few_seeds(agents: pd.DataFrame, pairs: pd.DataFrame) -> str:
    needed = seeds_needed(len(pairs))
    whose = where = ""
    if pairs["enough_seeds"].any():
        untestable = pairs[~pairs["enough_seeds"]]
        short = agents["agent"][agents["seeds"] < needed]
        whose = f" of {listed(short[short.isin([*untestable['a'], *untestable['b']])])}"
        where = f" in {len(untestable):,} of the {len(pairs):,} pairs"
    return (
        f"There are too few seeds{whose} for any difference to be clear{where}: comparing "
        f"{len(agents)} agents takes at least {needed} seeds each."
    )


def cost(final: pd.DataFrame) -> list[str]:
    """Said only when some agent's result was bought with more games than another's."""
    agents = final.groupby("agent", sort=False)[["games", "total_games"]].mean().reset_index()
    cheapest, dearest = agents["total_games"].min(), agents["total_games"].max()
    if cheapest == dearest:
        return []
    costly = agents[agents["total_games"] == dearest]
    borrowed = (costly["total_games"] > costly["games"]).any()
    return [
        f"Costs differ: {listed(costly['agent'])} took {dearest:,.0f} games a seed"
        f"{', counting those that trained opponents or starting points' if borrowed else ''}; "
        f"{listed(agents['agent'][agents['total_games'] == cheapest])} took {cheapest:,.0f}."
    ]
