"""A run's logs as curves through training.

`unit` is the column that measures how far training has gone: games, steps or minutes.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from selfplay.errors import SpecError
from selfplay.evaluation.metrics import METRICS, Metric

OLDER = ", older half"
_MIX_POINTS = 80

Curves = dict[str, pd.DataFrame]  # for each agent, [point, seed]


def curves(evaluation: pd.DataFrame, metric: Metric, unit: str = "games") -> Curves:
    """A metric's course, as the mean of the sides that `evaluation` has."""
    if metric.opponent is None:
        choices = ", ".join(name for name, known in METRICS.items() if known.opponent)
        raise SpecError(f"{metric.name} has no learning curve; choose from {choices}")
    return seed_curves(evaluation[evaluation["opponent"] == metric.opponent], metric.measure, unit)


def seed_curves(log: pd.DataFrame, column: str, unit: str) -> Curves:
    """The course of any log's column. A seed that has stopped keeps its last value."""
    rows = log.dropna(subset=[column, unit]).astype({unit: float})
    points = rows.groupby(["agent", unit, "seed"], observed=True)[column].mean()
    return {
        str(agent): _filled(own.droplevel("agent").unstack("seed"))
        for agent, own in points.groupby(level="agent", observed=True)
    }


def _filled(curve: pd.DataFrame) -> pd.DataFrame:
    """One seed may be evaluated at points that the others skip."""
    return curve.astype(float).interpolate("index") if curve.isna().any(axis=None) else curve


def with_unit(snapshots: pd.DataFrame, evaluation: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Snapshots are known by their games. This adds their `unit`, from nearby evaluations."""
    logs, points = evaluation.groupby(["agent", "seed"]), pd.Series(np.nan, snapshots.index)
    for job, own in snapshots.groupby(["agent", "seed"]):
        if job in logs.groups:
            log = logs.get_group(job).sort_values(unit)
            points[own.index] = np.interp(own["games"], log["games"], log[unit].astype(float))
    return snapshots.assign(**{unit: points})


def starting_late(by_agent: Curves) -> list[str]:
    """The agents with a seed whose curve lacks its start, and so has no area."""
    return [agent for agent, own in by_agent.items() if own.index[0] or own.iloc[0].isna().any()]


def areas(
    evaluation: pd.DataFrame, final: pd.DataFrame, metric: Metric, unit: str = "games"
) -> list[float]:
    """For each row of `final`, the area under its curve divided by the longest training."""
    by_agent = curves(evaluation, metric, unit)
    if late := starting_late(by_agent):
        raise SpecError(
            f"{late[0]} has no learning curve of its {metric.label} from its first game; "
            "choose another metric, or leave out area"
        )
    horizon, found = float(evaluation[unit].max()) or 1.0, {}
    for agent, curve in by_agent.items():
        held = np.vstack([curve, curve.iloc[-1]])
        area = np.trapezoid(held, np.append(curve.index, horizon), axis=0) / horizon
        found.update({(agent, seed): value for seed, value in zip(curve, area, strict=True)})
    return [found.get(job, np.nan) for job in zip(final["agent"], final["seed"], strict=True)]


def opponent_shares(
    training: pd.DataFrame, unit: str = "games", agents: Sequence[str] = ()
) -> pd.DataFrame:
    """[point, opponent] for one agent's log: the share of its games from each point to the next.

    A pool is split in two: members from the first half of the training so far, and the rest.
    The `agents` of the league are no pools.
    """
    rows = training.assign(end=training[unit].astype(float))
    ends = rows[["seed", "end"]].drop_duplicates().sort_values("end")
    rows = rows.merge(ends.assign(start=ends.groupby("seed")["end"].shift(fill_value=0)))
    # A snapshot is known by its owner's games, which need not keep pace with this agent's.
    rows["snapshot"] = rows["snapshot"].astype(float)
    newest = rows.groupby(["seed", "opponent", "end"], observed=True)["snapshot"].transform("max")
    rows["old"] = (rows["snapshot"] < newest / 2) & ~rows["opponent"].isin(agents)
    rows["rate"] = (rows["wins"] + rows["draws"] + rows["losses"]) / (rows["end"] - rows["start"])
    keys = ["opponent", "old", "start", "end"]
    spans = rows.groupby(keys, sort=False, observed=True)["rate"].sum().reset_index()

    # Seeds change stage at different times, so their intervals are read on one grid.
    edges = np.linspace(0, rows["end"].max(), _MIX_POINTS + 1)
    middles = np.append(edges[:-1] + edges[1] / 2, edges[-1])[:, None]
    rates = {}
    for (opponent, old), own in spans.groupby(["opponent", "old"], sort=False, observed=True):
        covers = (own["start"].to_numpy() < middles) & (middles <= own["end"].to_numpy())
        rates[f"{opponent}{OLDER}" if old else opponent] = covers @ own["rate"].to_numpy()
    table = pd.DataFrame(rates, index=edges)
    return table.div(table.sum(axis=1), axis=0)
