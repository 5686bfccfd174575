"""A comparison's tables, said in plain sentences."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from selfplay.evaluation.metrics import Metric, on_side
from selfplay.evaluation.statistics.bootstrap import TIE
from selfplay.evaluation.statistics.permutation import seeds_needed

MOST_PAIRS_SPELLED_OUT = 6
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
    if len(pairs) > MOST_PAIRS_SPELLED_OUT and len(testable):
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


def _where(metric: Metric) -> str:
    return f" {on_side(metric.side)}" if metric.side else ""


def _beats(first: str, others: str, metric: Metric) -> str:
    ahead = "better" if metric.better else "higher"
    return f"{first} is clearly {ahead} than {others}{_where(metric)}"


def _pair(pair: Any, metric: Metric) -> str:
    if not pair.clear:
        return f"There is no clear difference between {pair.a} and {pair.b}{_where(metric)}."
    other = f"the {pair.b} that it trained with" if pair.paired else f"a seed of {pair.b}"
    return (
        f"{_beats(pair.a, pair.b, metric)}, by {metric.show(abs(pair.difference))} on average. "
        f"A seed of {pair.a} comes out ahead of {other} "
        f"{pair.probability_of_improvement:.0%} of the time."
    )


def _overview(pairs: pd.DataFrame, leader: str, metric: Metric) -> list[str]:
    where = _where(metric)
    if not pairs["clear"].any():
        return [f"There is no clear difference in any of the {counted(len(pairs), 'pair')}{where}."]
    clear = f"Pairs that differ clearly{where}: {pairs['clear'].sum():,} of {len(pairs):,}."
    return [*_standing(pairs, leader, metric), clear]


def _standing(pairs: pd.DataFrame, leader: str, metric: Metric) -> list[str]:
    own = pairs[(pairs["a"] == leader) & pairs["enough_seeds"]]
    beaten, level = own["b"][own["clear"]], own["b"][~own["clear"]]
    sentences = [f"{_beats(leader, listed(beaten), metric)}."] if len(beaten) else []
    if len(level):
        others = f"any of {listed(level)}" if len(level) > 1 else listed(level)
        sentences.append(
            f"There is no clear difference between {leader} and {others}{_where(metric)}."
        )
    return sentences


def headline(agents: pd.DataFrame, pairs: pd.DataFrame, metric: Metric) -> str:
    """The one conclusion to draw from a comparison."""
    leader = agents["agent"].iloc[0]
    if len(agents) == 1:
        return _leader(agents, metric)
    untested = f"{leader} is ahead{_where(metric)}, but there are too few seeds to rule out luck."
    return " ".join(_standing(pairs, leader, metric)) or (
        untested if len(pairs) else _leader(agents, metric)
    )


def _too_few_seeds(agents: pd.DataFrame, pairs: pd.DataFrame) -> str:
    untestable = pairs[~pairs["enough_seeds"]]
    is_paired = bool(untestable["paired"].any())
    needed = seeds_needed(len(pairs), is_paired)
    whose = where = ""
    if len(untestable) < len(pairs):
        short = agents["agent"][agents["seeds"] < needed]
        whose = f" of {listed(short[short.isin([*untestable['a'], *untestable['b']])])}"
        where = f" in {len(untestable):,} of the {len(pairs):,} pairs"
    return (
        f"There are too few seeds{whose} for any difference to be clear{where}: comparing "
        f"{len(agents)} agents{' that trained together' if is_paired else ''} takes at least "
        f"{needed} seeds each."
    )
