"""The finished jobs of one run, or of several side by side."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from selfplay.errors import SpecError, unknown
from selfplay.evaluation.metrics import (
    Metric,
    Payment,
    areas,
    curves,
    find_metric,
    leading_metrics,
    starting_late,
)
from selfplay.evaluation.scorecard import MEASURES
from selfplay.evaluation.statistics.comparison import Comparison, compare_results
from selfplay.evaluation.statistics.head_to_head import HeadToHead
from selfplay.evaluation.statistics.tables import agent_table
from selfplay.evaluation.statistics.verdict import cost, counted, listed
from selfplay.evaluation.tournament import Versions
from selfplay.games.game import Game
from selfplay.league.file.names import RESERVED
from selfplay.notation import Spec, parse_spec
from selfplay.players.policy import Policy
from selfplay.report.progress import progress_of
from selfplay.report.warnings import warnings_of
from selfplay.runtime.runs.cross_play import Field
from selfplay.runtime.runs.run import Run

_CIRCLE = 3  # the fewest agents in one
_ADD_CROSS_PLAY = "`selfplay run --resume --out RUN --cross-play` has them meet"
_MOST_OPPONENTS = 2  # in the summary
_POINT = ["agent", "seed", "games"]


def agent_labels(runs: Sequence[Run]) -> list[dict[str, str]]:
    """For each run, what to call its agents: `RUN/NAME` where runs share a name."""
    for run in runs:
        if run.judged.empty:
            raise SpecError(f"no job of {run.path} has finished or logged; wait, or --resume it")
    if len({run.path.resolve() for run in runs}) < len(runs):
        raise SpecError("a run is given twice; name each once")
    distinct = len({run.path.resolve().name for run in runs}) == len(runs)
    folders = [run.path.resolve().name if distinct else run.path.as_posix() for run in runs]
    agents = [run.judged["agent"].unique() for run in runs]
    uses = Counter(name for names in agents for name in names)
    return [
        {name: f"{folder}/{name}" if uses[name] > 1 else name for name in names}
        for folder, names in zip(folders, agents, strict=True)
    ]


def seeds_of(run: Run, agent: str, game: Game) -> Versions:
    def load(seed: int) -> Policy:
        return run.agent(agent, seed).policy_in(game)

    seeds = run.judged["seed"][run.judged["agent"] == agent]
    return [partial(load, seed) for seed in seeds.tolist()]


def _joined(logs: list[pd.DataFrame], labels: list[dict[str, str]]) -> pd.DataFrame:
    """Rivals, which have no label, are dropped."""
    parts = (log.assign(agent=log["agent"].map(own)) for log, own in zip(logs, labels, strict=True))
    return pd.concat(parts).dropna(subset="agent", ignore_index=True)


def env_of(run: Run) -> str:
    return str(parse_spec(run.manifest["league"]["env"]))


def _same_spec(label: str, spec: Spec) -> bool:
    with suppress(SpecError):  # a label may be the name of any function
        return parse_spec(label).plain() == spec.plain()
    return False


def _remarks(runs: Sequence[Run]) -> list[str]:
    remarks = [
        f"{run.path.resolve().name} is unfinished: it lacks {counted(len(run.missing), 'seed')} of "
        f"{listed(dict.fromkeys(job.agent for job in run.missing))}, which --resume would train."
        for run in runs
        if run.missing
    ]
    for run in runs:
        if early := sorted(set(run.judged["agent"]) - set(run.final["agent"])):
            remarks.append(
                f"Unfinished, and judged by each seed's latest evaluation: {listed(early)}. "
                "Seeds that have trained for different lengths are not yet a fair comparison."
            )
    if len(envs := dict.fromkeys(map(env_of, runs))) > 1:
        remarks.append(
            f"These runs are of different games, {listed(envs)}, so a difference may be the game's."
        )
    return remarks


@dataclass(frozen=True)
class Results:
    final: pd.DataFrame
    evaluation: pd.DataFrame
    payment: Payment
    remarks: list[str]  # about the runs as wholes
    field: Field
    is_one_run: bool

    @classmethod
    def of(cls, runs: Sequence[Run]) -> Self:
        labels, is_one_run = agent_labels(runs), len(runs) == 1
        final = _joined([run.judged for run in runs], labels)
        return cls(
            final if is_one_run else final.assign(cross_play=np.nan),
            _joined([run.of_judged(run.evaluation) for run in runs], labels),
            Payment(*(any(run.manifest[fact] for run in runs) for fact in Payment._fields)),
            _remarks(runs),
            Field(runs[0].meetings, runs[0].ratings) if is_one_run else Field.empty(),
            is_one_run,
        )

    @property
    def agents(self) -> list[str]:
        return self.final["agent"].unique().tolist()

    @property
    def metrics(self) -> list[Metric]:
        # The seeds of a lone agent take from each other as much as they give.
        is_alone = self.field.across["b"].nunique() == 1 and not self.payment.paid_alike
        metrics = leading_metrics(self.final, self.payment)
        return [metric for metric in metrics if not (is_alone and metric.name == "cross_play")]

    @property
    def opponents(self) -> list[str]:
        """The players that the league named for evaluation, besides random."""
        labels = self.evaluation["opponent"].unique().tolist()
        return [label for label in labels if label not in RESERVED]

    def metric(self, name: str | None, opponent: object = None, area: bool = False) -> Metric:
        """By default the most telling one that every agent has, or the return from `opponent`."""
        if opponent is not None:
            metric = find_metric(name or "mean_return", self.payment, self._label_of(opponent))
            if metric.name not in MEASURES:
                raise SpecError(
                    f"{name} does not depend on an opponent; with one, choose from "
                    + ", ".join(MEASURES)
                )
        elif name is None:
            usable = (metric for metric in self.metrics if not area or self._has_area(metric))
            return next(metric for metric in usable if self.final[metric.name].notna().all())
        elif name == "cross_play" and not self.is_one_run:
            raise SpecError("each run's cross_play is against its own field; use a tournament")
        else:
            metric = find_metric(name, self.payment)
        if self.measured(metric)[metric.name].isna().all():
            raise SpecError(
                f"no agent has a value for {name}: {metric.when_missing}; "
                "choose another metric, such as mean_return"
            )
        return metric

    def _has_area(self, metric: Metric) -> bool:
        return metric.opponent is not None and not starting_late(curves(self.evaluation, metric))

    def _label_of(self, opponent: object) -> str:
        """What the logs call an evaluation opponent, however its spec is spaced or ordered."""
        labels, spec = self.evaluation["opponent"].unique().tolist(), parse_spec(opponent)
        for label in labels:
            if label == str(spec) or ("#" not in label and _same_spec(label, spec)):
                return str(label)
        raise SpecError(
            f"{unknown('evaluation opponent', str(spec), labels)}. "
            "To play the agents against someone new, use a tournament"
        )

    def measured(self, metric: Metric) -> pd.DataFrame:
        """`final`, with the metric's column filled from the last results against its opponent."""
        if metric.name not in MEASURES or metric.opponent == "random":
            return self.final
        rows = self.evaluation[self.evaluation["opponent"] == metric.opponent]
        last = rows.groupby(_POINT)[metric.name].mean()
        return self.final.drop(columns=metric.name).join(last, on=_POINT)

    def best(self, count: int) -> list[str]:
        if len(self.agents) <= count:
            return self.agents
        return agent_table(self.final, self.metric(None))["agent"].head(count).tolist()

    def only(self, agents: Sequence[str]) -> Self:
        chosen = [agents] if isinstance(agents, str) else list(agents)
        if strangers := [name for name in chosen if name not in self.agents]:
            raise SpecError(unknown("agent", strangers[0], self.agents))
        if not chosen:
            raise SpecError("agents: name at least one, or leave it out for all")
        final, evaluation = (
            log[log["agent"].isin(chosen)] for log in (self.final, self.evaluation)
        )
        return replace(self, final=final, evaluation=evaluation)

    def compare(self, metric: Metric, area: bool = False) -> Comparison:
        final = self.measured(metric)
        if area:
            final = final.assign(**{metric.name: areas(self.evaluation, final, metric)})
            metric = metric.averaged_over_training()
        return compare_results(final, metric, self.warnings + self.notes)

    @property
    def warnings(self) -> list[str]:
        """Why these results may be useless."""
        useless = warnings_of(self.final, self.evaluation, self.field.across, self.opponents)
        return useless + self._circle()

    def _circle(self) -> list[str]:
        meetings = self.field.across
        among = meetings[meetings["a"].isin(self.agents) & meetings["b"].isin(self.agents)]
        if among["a"].nunique() < _CIRCLE or self.payment.paid_alike:
            return []
        return HeadToHead(among.assign(weight=1.0), self.agents, "lead").circle_warning()

    def progress(self, agents: Sequence[str]) -> list[str]:
        return [sentence for agent in agents if (sentence := progress_of(self.field, agent))]

    @property
    def notes(self) -> list[str]:
        """What a reader should know, whichever metric is compared."""
        notes = cost(self.final)
        met = self.evaluation[self.evaluation["opponent"] == "random"]
        seats = met.groupby("agent")["seat"].agg(frozenset)
        if seats.nunique() > 1:
            single = [str(agent) for agent, own in seats.items() if len(own) == 1]
            why = f": {listed(single)} trained in only one" if single else ""
            notes.append(f"The results are not all for the same seats{why}.")
        if len(self.agents) > 1 and self.metric(None).name == "mean_return":
            advice = _ADD_CROSS_PLAY if self.is_one_run else "`selfplay tournament` has them meet"
            notes.append(f"These agents have not played each other; {advice}.")
        return notes + self.remarks

    @property
    def caption(self) -> str:
        """What the summary's figures are."""
        by_random = [metric for metric in self.metrics if metric.opponent == "random"]
        headings = listed(metric.heading for metric in by_random).capitalize()
        field = "with other seeds" if self.payment.paid_alike else "against the whole field"
        has_field = any(metric.name == "cross_play" for metric in self.metrics)
        cross_play = f"Cross-play: the mean return {field}. " if has_field else ""
        return f"Means over seeds. {cross_play}{headings}: {by_random[0].setting}."

    def summary(self) -> pd.DataFrame:
        """Text for each agent, best first: every metric's mean, and the leading one's interval."""
        lead = self.metric(None)
        agents = agent_table(self.final, lead).set_index("agent")
        means = self.final.groupby("agent")[[metric.name for metric in self.metrics]].mean()
        table = pd.DataFrame(index=agents.index)
        for metric in self.metrics:
            table[metric.heading] = means[metric.name].map(metric.show)
            if metric == lead and agents["low"].notna().any():
                low, high = (agents[side].map(metric.show) for side in ("low", "high"))
                table["95% interval"] = (low + " to " + high).where(agents["low"].notna(), "n/a")
        # Where nothing is exact, only these say how strong the whole field is.
        for opponent in [] if self.final["exact"].all() else self.opponents[-_MOST_OPPONENTS:]:
            metric = find_metric("mean_return", self.payment, opponent)
            returns = self.measured(metric).groupby("agent")[metric.name].mean()
            table[f"return {metric.setting}"] = returns.map(metric.show)
        table["total games"] = agents["total_games"].map("{:,.0f}".format)
        return table.reset_index()
