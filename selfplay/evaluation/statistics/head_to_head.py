"""Which players beat which, from their meetings, with intervals over seeds and games.

A meeting has `a` alone among copies of `b`. Its row gives both players' seeds, its `weight`, and
for each measure a column of a's mean and one of that mean's variance from the luck of the games.

Both sides' results come from the same games, so they cannot be shuffled as `compare`'s are. The
intervals are Welch's, on the variance that each side's seeds add (Cameron, Gelbach and Miller's
two-way clustering, without the correction that would narrow it).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path
from scipy.special import stdtr, stdtrit

from selfplay.evaluation.statistics.bootstrap import TIE
from selfplay.evaluation.statistics.permutation import LEVEL, holm
from selfplay_envs.native import FloatGrid

_MOST_PAIRS_SPELLED_OUT = 6
_KNOWN_VARIANCE = 1e6  # degrees of freedom


class Spread(NamedTuple):
    """The uncertainty of means."""

    variance: np.ndarray
    freedom: np.ndarray

    @classmethod
    def of(cls, terms: np.ndarray, seeds: np.ndarray, luck: np.ndarray) -> "Spread":
        """Variances over seeds add along the first axis. A few seeds can agree by chance, so their
        sum counts as no less than the `luck` of the games.
        """
        variance = np.maximum(terms.sum(axis=0), luck)
        doubt = (terms**2 / np.maximum(seeds - 1, 1)).sum(axis=0)
        freedom = np.divide(
            variance**2, doubt, out=np.full(np.shape(doubt), _KNOWN_VARIANCE), where=doubt > 0
        )
        return cls(variance, np.minimum(freedom, _KNOWN_VARIANCE))

    @property
    def margin(self) -> np.ndarray:
        """Half of the 95% interval."""
        return stdtrit(self.freedom, 1 - LEVEL / 2) * np.sqrt(self.variance)

    def p_values(self, means: np.ndarray) -> np.ndarray:
        """Two-sided, that each mean is 0."""
        distances = np.where(np.abs(means) > TIE, np.abs(means), 0.0)
        return 2 * stdtr(self.freedom, -distances / np.sqrt(self.variance + TIE**4))


class HeadToHead:
    """One measure. `means[a, b]` is half of what a gets from b less what b gets from a."""

    def __init__(self, meetings: pd.DataFrame, players: Sequence[str], measure: str) -> None:
        self.players = list(players)
        rows = meetings[meetings["a"] != meetings["b"]]
        shares = rows["weight"] / rows.groupby(["a", "b"])["weight"].transform("sum")
        rows = rows.assign(
            share=shares, part=shares * rows[measure], luck=shares**2 * rows[f"{measure}_variance"]
        )
        alone, luck = (self._square(rows.groupby(["a", "b"])[c].sum()) for c in ("part", "luck"))
        self.means, self._luck = (alone - alone.T) / 2, np.nan_to_num(luck + luck.T) / 4

        sides = (
            rows.groupby(keys)[["part", "share"]].sum().rename_axis(["player", "seed", "other"])
            for keys in (["a", "a_seed", "b"], ["b", "b_seed", "a"])
        )
        own, faced = (side["part"] / side["share"] for side in sides)
        self._by_seed = ((own - faced) / 2).dropna()
        spreads = self._by_seed.groupby(["player", "other"])
        self._terms = np.nan_to_num(self._square(spreads.sem() ** 2))
        self._seeds = np.nan_to_num(self._square(spreads.size()))

    def _square(self, cells: pd.Series) -> FloatGrid:
        return cells.unstack().reindex(index=self.players, columns=self.players).to_numpy(float)

    def pairs(self) -> dict[str, np.ndarray]:
        """[a, b] for `low`, `high`, `p_holm` and `clear`. A pair that never met is not tested."""
        terms, seeds = (np.stack([each, each.T]) for each in (self._terms, self._seeds))
        spread = Spread.of(terms, seeds, self._luck)
        tested = np.triu(~np.isnan(self.means), 1)
        p = np.ones_like(self.means)
        p[tested] = holm(spread.p_values(self.means)[tested])
        p = np.minimum(p, p.T)
        low, high = self.means - spread.margin, self.means + spread.margin
        return {"low": low, "high": high, "p_holm": p, "clear": p <= LEVEL}

    def total_margins(self) -> np.ndarray:
        """For each player, half the 95% interval of the sum of its means."""
        totals = self._by_seed.groupby(["player", "seed"]).sum().groupby("player")
        own = (totals.sem() ** 2).reindex(self.players).fillna(0.0).to_numpy()
        terms = np.vstack([own, self._terms])
        seeds = np.vstack([self._seeds.max(axis=1), self._seeds])
        return Spread.of(terms, seeds, self._luck.sum(axis=1)).margin

    def verdict(self) -> list[str]:
        """Of a measure that is a lead in return."""
        pairs, names = self.pairs(), self.players
        beats = pairs["clear"] & (self.means > 0)
        met = np.triu(~np.isnan(self.means), 1)
        if met.sum() > _MOST_PAIRS_SPELLED_OUT:
            sentences = [f"Pairs that differ clearly: {beats.sum():,} of {met.sum():,}."]
        else:
            sentences = [
                f"{names[a]} clearly beats {names[b]}, by {self.means[a, b]:#.3g} a game "
                f"(95% interval {pairs['low'][a, b]:z.3f} to {pairs['high'][a, b]:z.3f})."
                for a, b in np.argwhere(beats)
            ]
            sentences += [
                f"Neither of {names[a]} and {names[b]} clearly beats the other."
                for a, b in np.argwhere(met & ~pairs["clear"])
            ]
        return sentences + self.circle_warning()

    def circle_warning(self) -> list[str]:
        circle = shortest_circle(self.pairs()["clear"] & (self.means > 0))
        if not (ring := [self.players[place] for place in circle]):
            return []
        chain = ", which beats ".join([*ring[1:], ring[0]])
        return [
            f"They beat each other in a circle: {ring[0]} beats {chain}. "
            "Any ranking of these depends on who else is in the field."
        ]


def shortest_circle(beats: np.ndarray) -> list[int]:
    """Players that each beat the next, and the last the first; or none."""
    steps, before = shortest_path(beats, unweighted=True, return_predecessors=True)
    rounds = np.where(beats.T, steps, np.inf)  # [first, last]
    if np.isinf(rounds).all():
        return []
    first, last = np.unravel_index(rounds.argmin(), rounds.shape)
    ring = [int(last)]
    while ring[0] != first:
        ring.insert(0, int(before[first, ring[0]]))
    return ring
