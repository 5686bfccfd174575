"""What agents can be compared by, and each metric's course through training."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from selfplay.analysis.bootstrap import TIE
from selfplay.errors import SpecError, unknown

_NOT_EXACT = (
    "it needs a constant-sum game that can be enumerated and a policy with exact probabilities"
)
_NO_EXPLOITER = "it comes from training an exploiter, in a game too big for the exact figure"


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    better: Literal["higher", "lower"] | None
    when_missing: str = "it was not measured"
    curve_opponent: str | None = None  # whose rows of `evaluation` follow it through training

    @property
    def heading(self) -> str:
        """The label, short enough for a table."""
        return self.label.removesuffix(" against random").removesuffix(" rate")

    def show(self, value: float) -> str:
        if np.isnan(value):
            return "n/a"
        if self.name.endswith("games") or abs(value) >= 1000:
            return f"{value:,.0f}"
        if abs(value) < TIE:
            return "0"
        return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:#.2g}"

    def averaged_over_training(self) -> "Metric":
        return replace(self, label=f"{self.label} averaged over training")


METRICS = {
    metric.name: metric
    for metric in (
        Metric("exploitability", "exploitability", "lower", _NOT_EXACT, "best_response"),
        Metric(
            "exploitability_lower_bound", "exploitability (lower bound)", "lower", _NO_EXPLOITER
        ),
        Metric("mean_return", "mean return against random", "higher", curve_opponent="random"),
        Metric("win", "win rate against random", "higher", curve_opponent="random"),
        Metric("draw", "draw rate against random", None, curve_opponent="random"),
        Metric("loss", "loss rate against random", "lower", curve_opponent="random"),
        Metric("games", "training games", "lower"),
        Metric("total_games", "total games", "lower"),
    )
}


def find_metric(name: str, has_stakes: bool = False) -> Metric:
    if not isinstance(name, str) or name not in METRICS:
        raise SpecError(unknown("metric", name, METRICS))
    if has_stakes and name == "mean_return":
        return replace(METRICS[name], label="mean chips against random")
    return METRICS[name]


def leading_metrics(final: pd.DataFrame, has_stakes: bool) -> list[Metric]:
    """The metrics worth showing, most telling first. With stakes, who won a hand says little."""
    names = ["exploitability", "mean_return", "exploitability_lower_bound"]
    names += [] if has_stakes else ["win", "draw", "loss"]
    return [find_metric(name, has_stakes) for name in names if final[name].notna().any()]


def curves(evaluation: pd.DataFrame, metric: Metric) -> dict[str, pd.DataFrame]:
    """For each agent, [games, seed] with seats averaged. A seed that stopped keeps its result."""
    if metric.curve_opponent is None:
        choices = ", ".join(name for name, known in METRICS.items() if known.curve_opponent)
        raise SpecError(f"{metric.name} has no learning curve; choose from {choices}")
    rows = evaluation[evaluation["opponent"] == metric.curve_opponent].dropna(subset=metric.name)
    points = rows.groupby(["agent", "games", "seed"], observed=True)[metric.name].mean()
    return {
        str(agent): _filled(own.droplevel("agent").unstack("seed"))
        for agent, own in points.groupby(level="agent", observed=True)
    }


def _filled(curve: pd.DataFrame) -> pd.DataFrame:
    """Seeds that stop early are evaluated at points that the others skip."""
    return curve.astype(float).interpolate("index") if curve.isna().any(axis=None) else curve


def areas(evaluation: pd.DataFrame, final: pd.DataFrame, metric: Metric) -> list[float]:
    """For each row of `final`, the area under its curve divided by the longest training."""
    horizon = max(1, final["games"].max())
    found = {}
    for agent, curve in curves(evaluation, metric).items():
        held = np.vstack([curve, curve.iloc[-1]])
        area = np.trapezoid(held, np.append(curve.index, horizon), axis=0) / horizon
        found.update({(agent, seed): value for seed, value in zip(curve, area, strict=True)})
    return [found.get(job, np.nan) for job in zip(final["agent"], final["seed"], strict=True)]
