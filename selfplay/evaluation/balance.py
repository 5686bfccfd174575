"""The totals of a match with their intervals, and whether one side has the advantage."""

import math

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from selfplay.evaluation.scorecard import SHARES, over_deals, variance_of_mean
from selfplay.evaluation.statistics.permutation import LEVEL


def totals(games: pd.DataFrame) -> pd.DataFrame:
    """A row for each seat that a has held, and a last one for all of its games."""
    rows = [
        {"seat": seat, "side": own["side"].iloc[0], **_figures(own)}
        for seat, own in games.groupby("seat")
    ]
    table = pd.DataFrame([*rows, {"side": "total", **_figures(games)}])
    return table.astype({"seat": "Int64"})


def _figures(games: pd.DataFrame) -> dict[str, float]:
    columns = {"deal": games["deal"].to_numpy(), "mean_return": games["reward"].to_numpy(float)}
    if "result" in games:
        columns |= {name: (games["result"] == name).to_numpy() for name in SHARES}
    return {"games": len(games), **over_deals(columns), "cut_short": games["cut_short"].mean()}


def advantage(games: pd.DataFrame) -> list[str]:
    """Sentences that compare a's best side with its worst, if it has held more than one."""
    means = games.groupby("side")["reward"].mean().sort_values(ascending=False, kind="stable")
    if len(means) < 2:
        return []
    best, worst = means.index[[0, -1]]
    rows = games[games["side"].isin([best, worst])]
    sizes = rows.groupby("side")["reward"].transform("size")
    weights = np.where(rows["side"] == best, 1, -1) * len(rows) / sizes
    deviations = (weights * (rows["reward"] - rows["side"].map(means))).to_numpy(float)
    # The two were picked from all the pairs of sides, so the interval allows for every pair.
    deals = rows["deal"].nunique()
    errors = -stdtrit(max(deals - 1, 1), LEVEL / 2 / math.comb(len(means), 2))
    gap = means[best] - means[worst]
    stake = gap / deals  # as if one deal had gone the other way
    variance = variance_of_mean(deviations, rows["deal"].to_numpy())
    margin = errors * max(math.sqrt(variance), stake)
    figure = (
        f"{gap:.3f} a game more than side {worst} "
        f"(95% interval {gap - margin:z.3f} to {gap + margin:z.3f})."
    )
    if gap <= margin:
        return [f"No side has a clear advantage: side {best} earned {figure}"]
    sentences = [f"Side {best} has the advantage: it earns {figure}"]
    if len(means) == 2:
        won, lost = (
            (rows["result"] == np.where(rows["side"] == best, *results)).mean()
            for results in (("win", "loss"), ("loss", "win"))
        )
        sentences.append(f"Whoever held it won {won:.1%} of the games, and lost {lost:.1%}.")
    return sentences
