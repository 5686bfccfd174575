"""One policy's results against one line-up in one seat, and tables of them."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Z_95 = 1.959963984540054
SHARES = ("win", "draw", "loss")
MEASURES = (*SHARES, "mean_return")


class Score(NamedTuple):
    seat: int
    win: float
    draw: float
    loss: float
    mean_return: float
    exact: bool = True
    exploitability: float = math.nan  # only against the best response
    samples: int = 0  # games played, or 1 if they were all the same game
    return_sd: float = math.nan
    unseen: float = math.nan  # the share of sampled moves in states never learned about
    nash_conv: float = math.nan  # only against the best response; of all the seats together


class Encounter(NamedTuple):
    score: Score
    lead: float  # over the mean return of all the seats; for two, half the difference
    games: int  # played, or 0 if it is exact
    lead_variance: float = 0.0  # of that mean, from the luck of the games
    cut_short: float = 0.0  # the share of the games that were stopped before their end


def scores_of(met: list[Encounter]) -> list[Score]:
    return [each.score for each in met]


def metrics_of(random: list[Encounter], exploited: list[Score], own: list[Score]) -> dict[str, Any]:
    """From a policy's results against the random player, the best response and itself."""
    scores = scores_of(random)
    return {measure: average(scores, measure) for measure in MEASURES} | {
        "exploitability": average(exploited, "exploitability"),
        "nash_conv": average(exploited, "nash_conv"),
        "self_play": average(own, "mean_return"),
        "exact": all(score.exact for score in scores),
        "cut_short": sum(each.cut_short for each in random) / len(random),
    }


def average(scores: list[Score], measure: str) -> float:
    """Over seats. NaN if there are no scores."""
    values = [getattr(score, measure) for score in scores]
    return sum(values) / len(values) if values else math.nan


def wilson_interval(share: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pull = Z_95**2 / samples
    half = Z_95 * np.sqrt(share * (1 - share) / samples + pull / (4 * samples))
    low, high = ((share + pull / 2 + side) / (1 + pull) for side in (-half, half))
    return np.clip(low, 0, share), np.clip(high, share, 1)


def with_intervals(scores: "pd.DataFrame") -> "pd.DataFrame":
    """Add 95% limits to a table with the columns of `Score`. They are NaN in exact rows."""
    samples = scores["samples"].where(scores["samples"] > 0).to_numpy(float)
    limits = {}
    for name in SHARES:
        share = scores[name].to_numpy(float)
        limits[f"{name}_low"], limits[f"{name}_high"] = wilson_interval(share, samples)
    margin = Z_95 * scores["return_sd"].to_numpy(float) / np.sqrt(samples)
    means = scores["mean_return"].to_numpy(float)
    limits["mean_return_low"], limits["mean_return_high"] = means - margin, means + margin
    return scores.drop(columns="return_sd").assign(**limits)
