"""Means of meetings, with intervals over seeds and deals, and which players beat which.

Two players' results come from the same games, so they cannot be shuffled as `compare`'s are. The
intervals are Welch's, on the variance that each player's seeds add (Cameron, Gelbach and Miller's
two-way clustering, without the correction that would narrow it).
"""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path
from scipy.special import stdtr, stdtrit

from selfplay.evaluation.scorecard import joined, variance_of_mean
from selfplay.evaluation.statistics.bootstrap import TIE
from selfplay.evaluation.statistics.permutation import LEVEL, holm

_KNOWN_VARIANCE = 1e6  # degrees of freedom


class Estimate(NamedTuple):
    """Means, and their uncertainty. The parts are numbers, or series with one index."""

    mean: Any
    variance: Any
    satterthwaite: Any  # the sum of each variance's square over its degrees of freedom

    @property
    def _freedom(self) -> np.ndarray:
        freedom = (self.variance**2 + TIE**8) / (self.satterthwaite + TIE**8 / _KNOWN_VARIANCE)
        return np.minimum(freedom, _KNOWN_VARIANCE)

    @property
    def margin(self) -> pd.Series:
        """Half of the 95% interval."""
        return stdtrit(self._freedom, 1 - LEVEL / 2) * np.sqrt(self.variance)

    def limits(self, prefix: str = "") -> dict[str, pd.Series]:
        return {f"{prefix}low": self.mean - self.margin, f"{prefix}high": self.mean + self.margin}

    def p_values(self) -> np.ndarray:
        """Two-sided, that each mean is 0."""
        distances = np.where(np.abs(self.mean) > TIE, np.abs(self.mean), 0.0)
        return np.asarray(2 * stdtr(self._freedom, -distances / np.sqrt(self.variance + TIE**4)))

    def differences(self, pairs: pd.MultiIndex) -> Self:
        """For each pair of its index, the first's mean less the second's."""
        first, second = (
            Estimate(*(part[pairs.get_level_values(level)].set_axis(pairs) for part in self))
            for level in (0, 1)
        )
        squares = first.satterthwaite + second.satterthwaite
        return type(self)(first.mean - second.mean, first.variance + second.variance, squares)


def weighted_means(meetings: pd.DataFrame, by: list[str], columns: list[str]) -> pd.DataFrame:
    weights, keys = meetings["weight"], [meetings[key] for key in by]
    totals = meetings[columns].mul(weights, axis=0).groupby(keys, sort=False).sum(min_count=1)
    return totals.div(weights.groupby(keys, sort=False).sum(), axis=0)


def estimate(meetings: pd.DataFrame, by: list[str], measure: str) -> Estimate:
    """The weighted mean of a's `measure`, for each player `a` or for each pair `a` and `b`."""
    means = weighted_means(meetings, by, [measure])[measure]
    shares = meetings["weight"] / meetings.groupby(by)["weight"].transform("sum")
    rows = meetings.assign(share=shares)
    variance = squares = pd.Series(0.0, means.index)
    for player, seed in (by, "a_seed"), (["a", "b"], "b_seed"):
        seeds = weighted_means(rows, [*player, seed], [measure])[measure].groupby(player)
        terms = ((rows.groupby(player)["share"].sum() * seeds.sem()) ** 2).fillna(0.0)
        variance = variance + terms.groupby(by).sum()[means.index]
        squares = squares + (terms**2 / (seeds.size() - 1).clip(1)).groupby(by).sum()[means.index]
    # A few seeds can agree by chance, so they count for no less than the luck of the games.
    luck = _luck(rows, by, measure).reindex(means.index, fill_value=0.0)
    return Estimate(means, variance.clip(lower=luck), squares)


def _luck(rows: pd.DataFrame, by: list[str], measure: str) -> pd.Series:
    """The variance of each mean from the luck of the games. Meetings of one round share deals."""
    if "round" not in rows or rows["exact"].all():
        independent = rows["share"] ** 2 * rows.get(f"{measure}_variance", 0.0)
        return independent.groupby([rows[key] for key in by]).sum()

    def of_round(by_game: pd.Series) -> float:
        games = joined(by_game.tolist())
        return variance_of_mean(games[measure], games["deal"])

    rounds = rows[~rows["exact"]].groupby([*by, "round"])
    return (rounds["share"].sum() ** 2 * rounds["by_game"].agg(of_round)).groupby(by).sum()


def clear_pairs(gaps: Estimate, testable: np.ndarray | bool = True) -> pd.DataFrame:
    """`p_holm` and `clear` for ordered pairs (a, b), in which (b, a) is the same test as (a, b)."""
    p = pd.Series(np.where(testable, gaps.p_values(), 1.0), gaps.mean.index)
    once = p[p.index.get_level_values(0) < p.index.get_level_values(1)]
    adjusted = pd.Series(holm(np.asarray(once, float)), once.index)
    both = pd.concat([adjusted, adjusted.swaplevel()]).reindex(p.index)
    return pd.DataFrame({"p_holm": both, "clear": both <= LEVEL})


def circle_warning(leads: pd.Series, clear: pd.Series) -> list[str]:
    """A sentence, if players clearly beat each other in a circle. Both series are by (a, b)."""
    names = leads.index.get_level_values(0).unique()
    beats = (clear & (leads > 0)).unstack(fill_value=False).loc[names, names]
    if not (ring := [names[place] for place in shortest_circle(beats.to_numpy())]):
        return []
    chain = ", which beats ".join([*ring[1:], ring[0]])
    return [
        f"They beat each other in a circle: {ring[0]} beats {chain}. "
        "Any ranking of these depends on who else is in the field."
    ]


def shortest_circle(beats: np.ndarray) -> list[int]:
    """Players that each beat the next, and the last the first; or none."""
    steps, before = shortest_path(
        np.ascontiguousarray(beats), unweighted=True, return_predecessors=True
    )
    rounds = np.where(beats.T, steps, np.inf)  # [first, last]
    if np.isinf(rounds).all():
        return []
    first, last = np.unravel_index(rounds.argmin(), rounds.shape)
    ring = [int(last)]
    while ring[0] != first:
        ring.insert(0, int(before[first, ring[0]]))
    return ring
