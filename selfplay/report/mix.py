"""Whom an agent played, and when."""

import numpy as np
import pandas as pd

_POINTS = 80


def opponent_shares(training: pd.DataFrame) -> pd.DataFrame:
    """[games, opponent] for one agent's log: the share of games from each point to the next.

    A pool is split in two: members from the first half of the training so far, and the rest.
    """
    ends = training[["seed", "games"]].drop_duplicates().sort_values(["seed", "games"])
    ends["start"] = ends.groupby("seed")["games"].shift(fill_value=0)
    rows = training.merge(ends, on=["seed", "games"])
    rows["old"] = (rows["snapshot"].astype(float) < rows["start"] / 2).astype(bool)
    rows["rate"] = (rows["wins"] + rows["draws"] + rows["losses"]) / (rows["games"] - rows["start"])
    keys = ["opponent", "old", "start", "games"]
    spans = rows.groupby(keys, sort=False, observed=True)["rate"].sum().reset_index()

    # Seeds change stage at different times, so their intervals are read on one grid.
    edges = np.linspace(0, rows["games"].max(), _POINTS + 1)
    middles = np.append(edges[:-1] + edges[1] / 2, edges[-1])[:, None]
    rates = {}
    for (opponent, old), own in spans.groupby(["opponent", "old"], sort=False, observed=True):
        covers = (own["start"].to_numpy() < middles) & (middles <= own["games"].to_numpy())
        rates[f"{opponent}, older half" if old else opponent] = covers @ own["rate"].to_numpy()
    table = pd.DataFrame(rates, index=edges)
    return table.div(table.sum(axis=1), axis=0)
