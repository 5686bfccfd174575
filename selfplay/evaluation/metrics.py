"""The figures by which agents can be compared, and how each is named and explained."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import pandas as pd

from selfplay.errors import SpecError, unknown
from selfplay.evaluation.scorecard import MEASURES, SHARES
from selfplay.evaluation.statistics.bootstrap import TIE

_NO_GRAPH = "it needs a game that can be enumerated, and a policy with exact probabilities"
_NO_VALUE = _NO_GRAPH.replace("a game", "a two-player, constant-sum game")
_NO_EXPLOITER = "it comes from training an exploiter, in a game too big for the exact figure"
_NO_CROSS_PLAY = (
    "it is played among two or more finished jobs, and only on request where exploitability is "
    "known; `selfplay run --resume --out RUN --cross-play` adds it"
)
_NO_WINNER = "a cooperative game has no such result"


def on_side(name: str) -> str:
    return f"on side {name}" if name.isdecimal() else f"as {name}"


@dataclass(frozen=True)
class Metric:
    name: str  # its column of `final`
    heading: str  # short enough for a table
    better: Literal["higher", "lower"] | None
    when_missing: str = "it was not measured"
    opponent: str | None = None  # whose rows of `evaluation` follow it through training
    setting: str = ""  # what follows the heading in a sentence
    side: str = ""  # if it is measured on only one

    @property
    def label(self) -> str:
        noun = f"{self.heading} rate" if self.name in SHARES else self.heading
        return " ".join(filter(None, [noun, self.setting, self.side and on_side(self.side)]))

    @property
    def measure(self) -> str:
        """Its column of `evaluation`."""
        return "mean_return" if self.name == "self_play" else self.name

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that it can be."""
        if self.name in SHARES:
            return 0, 1
        return 0 if self.better == "lower" else -math.inf, math.inf

    def show(self, value: float) -> str:
        if math.isnan(value):
            return "n/a"
        if self.name.endswith(("games", "steps", "elo")) or abs(value) >= 1000:
            return f"{value:z,.0f}"
        if abs(value) < TIE:
            return "0"
        return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:#.2g}"

    def averaged_over_training(self) -> "Metric":
        return replace(self, setting=f"{self.setting} averaged over training".strip())


METRICS = {
    metric.name: metric
    for metric in (
        Metric("exploitability", "exploitability", "lower", _NO_VALUE, "best_response"),
        Metric("nash_conv", "NashConv", "lower", _NO_GRAPH, "best_response"),
        Metric("cross_play", "cross-play", "higher", _NO_CROSS_PLAY, setting="return"),
        Metric("self_play", "return with itself", "higher", "the game is not cooperative", "self"),
        Metric(
            "exploitability_lower_bound", "exploitability (lower bound)", "lower", _NO_EXPLOITER
        ),
        Metric("nash_conv_lower_bound", "NashConv (lower bound)", "lower", _NO_EXPLOITER),
        Metric("mean_return", "mean return", "higher", opponent="random"),
        Metric("win", "win", "higher", _NO_WINNER, "random"),
        Metric("draw", "draw", None, _NO_WINNER, "random"),
        Metric("loss", "loss", "lower", _NO_WINNER, "random"),
        Metric("games", "training games", "lower"),
        Metric("steps", "training steps", "lower"),
        Metric("seconds", "training time in seconds", "lower"),
        Metric("total_games", "total games", "lower"),
    )
}


class Scoring(NamedTuple):
    """How a game pays, which decides what is worth saying of it."""

    has_stakes: bool = False
    is_cooperative: bool = False
    has_one_seat: bool = False

    @property
    def against(self) -> str:
        return "with" if self.is_cooperative else "against"

    def metric(self, name: str, opponent: str = "random") -> Metric:
        """`opponent` is whom a return or a rate is against."""
        if not isinstance(name, str) or name not in METRICS:
            raise SpecError(unknown("metric", name, METRICS))
        metric = METRICS[name]
        if name == "self_play" and self.has_one_seat:
            return replace(metric, heading="mean return")
        if name == "cross_play" and self.is_cooperative:
            return replace(metric, heading="return with strangers", setting="")
        if name not in MEASURES:
            return metric
        if name == "mean_return" and self.has_stakes and not self.is_cooperative:
            metric = replace(metric, heading="mean chips")
        why = metric.when_missing if self.is_cooperative else f"they did not meet {opponent}"
        setting = f"{self.against} {opponent}"
        return replace(metric, when_missing=why, opponent=opponent, setting=setting)

    def leading_metrics(self, final: pd.DataFrame) -> list[Metric]:
        """The metrics worth showing, most telling first.

        With stakes, who won a hand says little. Partners who all do badly can have a NashConv of 0.
        """

        def measured(first: str, second: str) -> str:
            return first if final[first].notna().any() else second

        if self.has_one_seat:
            return [self.metric("self_play")]
        exact = measured("exploitability", "nash_conv")
        names = ["self_play", "cross_play", exact] if self.is_cooperative else [exact, "cross_play"]
        names += ["mean_return", measured("exploitability_lower_bound", "nash_conv_lower_bound")]
        names += [] if self.has_stakes or self.is_cooperative else SHARES
        return [self.metric(name) for name in names if final[name].notna().any()]

    def definition(self, metric: Metric) -> str:
        """What a leading metric means, for a reader who does not know the term."""
        match metric.name:
            case "exploitability":
                return (
                    "Exploitability is how much the best possible opponent gains from an agent's "
                    "mistakes. At 0 no opponent gains anything."
                )
            case "nash_conv":
                return (
                    "NashConv adds up what each seat could gain for its side by changing its play "
                    "alone. At 0 the agent is an equilibrium, though not always a good one."
                )
            case "self_play" if self.has_one_seat:
                return "A return is the reward for a whole game."
            case "self_play":
                return "The return with itself is the reward in a game where it holds every seat."
            case "cross_play" if self.is_cooperative:
                return "Strangers are the other seeds of every agent, as partners."
            case "cross_play":
                return "Cross-play is the mean reward in a game against other seeds of every agent."
        if metric.name.endswith("lower_bound"):
            bounded = self.definition(METRICS[metric.name.removesuffix("_lower_bound")])
            return (
                f"{bounded} Here it is not known exactly. The lower bound is what a trained "
                "exploiter gained, and the truth may be far higher."
            )
        return f"A return is the reward for a whole game, here {metric.setting}."
