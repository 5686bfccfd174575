"""What agents can be compared by, and each metric's course through training."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from selfplay.errors import SpecError, unknown
from selfplay.evaluation.scorecard import MEASURES, SHARES
from selfplay.evaluation.statistics.bootstrap import TIE

_NOT_EXACT = (
    "it needs a two-player, constant-sum game that can be enumerated, "
    "and a policy with exact probabilities"
)
_NO_GRAPH = "it needs a game that can be enumerated, and a policy with exact probabilities"
_NO_EXPLOITER = "it comes from training an exploiter, in a game too big for the exact figure"
_NOT_ALIKE = "it is only for games that pay all the seats alike"
_NO_FIELD = (
    "it is played among two or more finished jobs, and only on request where exploitability is "
    "known; `selfplay run --resume --out RUN --cross-play` adds it"
)
_BY_RANDOM = "against random"
_NO_WINNER = "where all are paid alike, no game has such a result"


@dataclass(frozen=True)
class Metric:
    name: str  # its column of `final`
    heading: str  # short enough for a table
    better: Literal["higher", "lower"] | None
    when_missing: str = "it was not measured"
    opponent: str | None = None  # whose rows of `evaluation` follow it through training
    setting: str = ""  # what follows the heading in a sentence

    @property
    def label(self) -> str:
        noun = f"{self.heading} rate" if self.name in SHARES else self.heading
        return f"{noun} {self.setting}".strip()

    @property
    def measure(self) -> str:
        """Its column of `evaluation`."""
        return "mean_return" if self.name == "self_play" else self.name

    def show(self, value: float) -> str:
        if np.isnan(value):
            return "n/a"
        if self.name.endswith(("games", "elo")) or abs(value) >= 1000:
            return f"{value:,.0f}"
        if abs(value) < TIE:
            return "0"
        return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:#.2g}"

    def averaged_over_training(self) -> "Metric":
        return replace(self, setting=f"{self.setting} averaged over training".strip())


METRICS = {
    metric.name: metric
    for metric in (
        Metric("exploitability", "exploitability", "lower", _NOT_EXACT, "best_response"),
        Metric("nash_conv", "NashConv", "lower", _NO_GRAPH, "best_response"),
        Metric("cross_play", "cross-play", "higher", _NO_FIELD, setting="return"),
        Metric("self_play", "return with itself", "higher", _NOT_ALIKE, "self"),
        Metric(
            "exploitability_lower_bound", "exploitability (lower bound)", "lower", _NO_EXPLOITER
        ),
        Metric("nash_conv_lower_bound", "NashConv (lower bound)", "lower", _NO_EXPLOITER),
        Metric("mean_return", "mean return", "higher", opponent="random", setting=_BY_RANDOM),
        Metric("win", "win", "higher", _NO_WINNER, "random", _BY_RANDOM),
        Metric("draw", "draw", None, _NO_WINNER, "random", _BY_RANDOM),
        Metric("loss", "loss", "lower", _NO_WINNER, "random", _BY_RANDOM),
        Metric("games", "training games", "lower"),
        Metric("total_games", "total games", "lower"),
    )
}


class Payment(NamedTuple):
    """How a game pays, which decides what is worth saying of it."""

    has_stakes: bool = False
    paid_alike: bool = False


def find_metric(name: str, payment: Payment, opponent: str = "random") -> Metric:
    """`opponent` is whom a return or a rate is against."""
    if not isinstance(name, str) or name not in METRICS:
        raise SpecError(unknown("metric", name, METRICS))
    metric = METRICS[name]
    if name not in MEASURES:
        return metric
    in_chips = payment.has_stakes and not payment.paid_alike and name == "mean_return"
    heading = "mean chips" if in_chips else metric.heading
    setting = f"{'with' if payment.paid_alike else 'against'} {opponent}"
    why = metric.when_missing if payment.paid_alike else f"they did not meet {opponent}"
    return replace(metric, heading=heading, when_missing=why, opponent=opponent, setting=setting)


def leading_metrics(final: pd.DataFrame, payment: Payment) -> list[Metric]:
    """The metrics worth showing, most telling first.

    With stakes, who won a hand says little. A team at a poor equilibrium has a NashConv of 0.
    """
    exact = "exploitability" if final["exploitability"].notna().any() else "nash_conv"
    names = [exact, "cross_play"]
    if payment.paid_alike:
        is_solved = final[exact].notna().all()
        names = ["self_play", "cross_play", exact] if is_solved else ["cross_play", "self_play"]
    has_value = final["exploitability_lower_bound"].notna().any()
    names += ["mean_return", "exploitability_lower_bound" if has_value else "nash_conv_lower_bound"]
    names += [] if payment.has_stakes or payment.paid_alike else SHARES
    return [find_metric(name, payment) for name in names if final[name].notna().any()]


def curves(evaluation: pd.DataFrame, metric: Metric) -> dict[str, pd.DataFrame]:
    """For each agent, [games, seed] with seats averaged. A seed that stopped keeps its result."""
    if metric.opponent is None:
        choices = ", ".join(name for name, known in METRICS.items() if known.opponent)
        raise SpecError(f"{metric.name} has no learning curve; choose from {choices}")
    return seed_curves(evaluation[evaluation["opponent"] == metric.opponent], metric.measure)


def seed_curves(log: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    """For each agent, [games, seed] of any log's column."""
    rows = log.dropna(subset=column)
    points = rows.groupby(["agent", "games", "seed"], observed=True)[column].mean()
    return {
        str(agent): _filled(own.droplevel("agent").unstack("seed"))
        for agent, own in points.groupby(level="agent", observed=True)
    }


def _filled(curve: pd.DataFrame) -> pd.DataFrame:
    """Seeds that stop early are evaluated at points that the others skip."""
    return curve.astype(float).interpolate("index") if curve.isna().any(axis=None) else curve


def starting_late(by_agent: dict[str, pd.DataFrame]) -> list[str]:
    """Of `curves`, the agents with a seed whose curve lacks its start, and so has no area."""
    return [agent for agent, own in by_agent.items() if own.index[0] or own.iloc[0].isna().any()]


def areas(evaluation: pd.DataFrame, final: pd.DataFrame, metric: Metric) -> list[float]:
    """For each row of `final`, the area under its curve divided by the longest training."""
    by_agent = curves(evaluation, metric)
    if late := starting_late(by_agent):
        raise SpecError(
            f"{late[0]} has no learning curve of its {metric.label} from its first game; "
            "choose another metric, or leave out area"
        )
    horizon = max(1, final["games"].max())
    found = {}
    for agent, curve in by_agent.items():
        held = np.vstack([curve, curve.iloc[-1]])
        area = np.trapezoid(held, np.append(curve.index, horizon), axis=0) / horizon
        found.update({(agent, seed): value for seed, value in zip(curve, area, strict=True)})
    return [found.get(job, np.nan) for job in zip(final["agent"], final["seed"], strict=True)]
