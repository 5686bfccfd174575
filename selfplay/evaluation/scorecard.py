"""One policy's results against one line-up, and how far they can be trusted."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from selfplay.games.turn import TOLERANCE
from selfplay_envs.native import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

Z_95 = 1.959963984540054
# A game that is stopped while it is level is not a draw, so it has a result of its own.
RESULTS = ("win", "draw", "loss", "cut short")
SHARES = RESULTS[:3]
MEASURES = (*SHARES, "mean_return")
# The columns of `evaluate`'s table and of a run's evaluation log, before `with_intervals`.
SCORECARD_COLUMNS = (
    *("seat", *MEASURES, "exact", "exploitability", "samples", "return_sd", "unseen", "nash_conv"),
    *("side", "cut_short", "random_return"),
)
_AVERAGED = (*MEASURES, "lead", "cut_short", "unseen", "exploitability", "nash_conv")

Columns = dict[str, np.ndarray]  # each has an entry for every game


class Scorecard(NamedTuple):
    """The results of a policy that holds one side. In a cooperative game it holds one seat."""

    seat: int  # the first that it holds
    side: str
    win: float
    draw: float
    loss: float
    mean_return: float
    lead: float  # its mean return less that of all the sides
    cut_short: float = 0.0  # the share of the games that were stopped before their end
    games: int = 0  # that were played, which is none if the results are exact
    samples: int = 0  # the same, or 1 if they were all the same game
    by_game: Columns | None = None  # each game's `deal`, `MEASURES`, `lead` and `score`
    unseen: float = math.nan  # the share of its sampled moves in states that it never learned about
    exploitability: float = math.nan  # these two are only against the best response
    nash_conv: float = math.nan
    random_return: float = math.nan  # what the random player gets in its place, where measured

    @property
    def exact(self) -> bool:
        return not self.games

    @property
    def score(self) -> float:
        """A win counts 1 and a loss 0. Any other game counts a half."""
        return (1 + self.win - self.loss) / 2

    @property
    def return_sd(self) -> float:
        if self.samples <= 1:
            return math.nan
        return math.sqrt(self.variance("mean_return") * self.games)

    def variance(self, measure: str) -> float:
        """The sampling variance of its `mean_return`, `lead` or `score`."""
        games = self.by_game
        return variance_of_mean(games[measure], games["deal"]) if games else 0.0

    def row(self) -> dict[str, Any]:
        return {column: getattr(self, column) for column in SCORECARD_COLUMNS}


def average(cards: Sequence[Scorecard], figure: str) -> float:
    """The mean over sides, or NaN if there are none."""
    return sum(getattr(card, figure) for card in cards) / len(cards) if cards else math.nan


def combined(cards: Sequence[Scorecard]) -> Scorecard:
    """One scorecard for all the sides of a meeting."""
    figures: dict[str, Any] = {figure: average(cards, figure) for figure in _AVERAGED}
    return cards[0]._replace(
        **figures,
        games=sum(card.games for card in cards),
        samples=sum(card.samples for card in cards),
        by_game=joined([card.by_game for card in cards if card.by_game]),
    )


def joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in next(iter(parts), ())}


def figures_of(cards: Mapping[str, Sequence[Scorecard]]) -> dict[str, Any]:
    """The figures of a run's `final`, from what `Judge.assess` gives."""
    random, exploited = cards["random"], cards["best_response"]
    return {measure: average(random, measure) for measure in (*MEASURES, "cut_short")} | {
        "exploitability": average(exploited, "exploitability"),
        "nash_conv": average(exploited, "nash_conv"),
        "self_play": average(cards["self"], "mean_return"),
        "exact": all(card.exact for card in random),
    }


def variance_of_mean(values: Floats, deals: Ints) -> float:
    """Games of one deal share their luck, so the deals are the independent samples.

    A few deals can agree by chance. The variance is therefore at least what it would be if one of
    them had gone the other way.
    """
    count = np.count_nonzero(np.bincount(deals))
    deviations = np.bincount(deals, values - values.mean()) / len(values)
    variance = (deviations**2).sum() * count / max(count - 1, 1)
    stake = values.std() if np.ptp(values) > TOLERANCE else abs(values[0]) or 1.0
    return float(max(variance, (2 * stake / count) ** 2))


def t_95(samples: Any) -> Any:
    """Student's critical value: the half-width of a 95% interval, in standard errors."""
    from scipy.special import stdtrit  # slow to import, and training has no use for it

    return stdtrit(np.maximum(samples - 1, 1), 0.975)


def wilson_interval(share: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pull = Z_95**2 / samples
    half = Z_95 * np.sqrt(share * (1 - share) / samples + pull / (4 * samples))
    low, high = ((share + pull / 2 + side) / (1 + pull) for side in (-half, half))
    return np.clip(low, 0, share), np.clip(high, share, 1)


def over_deals(games: Columns) -> dict[str, float]:
    """Those of the `MEASURES` that the games have, with 95% limits."""
    deals, count = games["deal"], len(np.unique(games["deal"]))
    figures: dict[str, float] = {}
    for name in (name for name in SHARES if name in games):
        happened = games[name].astype(float)
        share, samples = happened.mean(), float(count)
        if 0 < share < 1:  # the number of independent games that would tell as much
            samples = max(1, share * (1 - share) / variance_of_mean(happened, deals))
        low, high = wilson_interval(np.array(share), np.array(samples))
        figures |= {name: share, f"{name}_low": float(low), f"{name}_high": float(high)}
    returns = games["mean_return"]
    # Summing each deal first lets equal and opposite returns cancel exactly.
    mean = np.bincount(deals, returns).sum() / len(returns)
    margin = t_95(count) * math.sqrt(variance_of_mean(returns, deals))
    limits = {"mean_return_low": mean - margin, "mean_return_high": mean + margin}
    return figures | {"mean_return": mean} | limits


def total_of(cards: Sequence[Scorecard]) -> dict[str, Any]:
    """The figures over every side, with 95% limits if they were sampled."""
    card = combined(cards)
    figures = {name: getattr(card, name) for name in (*MEASURES, "cut_short", "exact")}
    if not card.by_game:
        return figures
    if card.samples == len(cards):  # one game on each side, played over and over
        return figures | over_deals(card.by_game | {"deal": np.zeros(card.games, int)})
    return figures | over_deals(card.by_game)


def with_intervals(cards: "pd.DataFrame") -> "pd.DataFrame":
    """Add 95% limits to a table with the `SCORECARD_COLUMNS`. They are NaN in exact rows."""
    samples = cards["samples"].where(cards["samples"] > 0).to_numpy(float)
    limits = {}
    for name in SHARES:
        share = cards[name].to_numpy(float)
        limits[f"{name}_low"], limits[f"{name}_high"] = wilson_interval(share, samples)
    margin = t_95(samples) * cards["return_sd"].to_numpy(float) / np.sqrt(samples)
    means = cards["mean_return"].to_numpy(float)
    limits["mean_return_low"], limits["mean_return_high"] = means - margin, means + margin
    return cards.drop(columns="return_sd").assign(**limits)
