"""The finished jobs of one run, or of several side by side."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd

from selfplay.errors import SpecError, unknown
from selfplay.evaluation.metrics import Metric, Scoring
from selfplay.evaluation.scorecard import MEASURES
from selfplay.evaluation.statistics.comparison import (
    Comparison,
    Groups,
    agent_table,
    compare_results,
)
from selfplay.evaluation.statistics.verdict import counted, listed
from selfplay.league.file.names import RESERVED
from selfplay.notation import Spec, parse_spec
from selfplay.report.curves import areas, curves, starting_late
from selfplay.runtime.runs.cross_play import CrossPlay, restarting
from selfplay.runtime.runs.run import Run

_JOB = ["agent", "seed"]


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


def env_of(run: Run) -> str:
    return str(parse_spec(run.manifest["league"]["env"]))


def with_minutes(log: pd.DataFrame) -> pd.DataFrame:
    """The log with a column for each unit of a budget."""
    log = log.reindex(columns=log.columns.union(["steps", "seconds"], sort=False))
    return log.assign(minutes=(log["seconds"] / 60).mask(log["steps"].astype(float) == 0, 0.0))


def _joined(logs: list[pd.DataFrame], labels: list[dict[str, str]]) -> pd.DataFrame:
    """Rivals, which have no label, are dropped."""
    parts = (log.assign(agent=log["agent"].map(own)) for log, own in zip(logs, labels, strict=True))
    return with_minutes(pd.concat(parts).dropna(subset="agent", ignore_index=True))


def _unit(runs: Sequence[Run], evaluation: pd.DataFrame) -> str:
    """The unit of the budgets. Where they differ, it is one in which every log counts."""
    units = {unit for run in runs for unit in run.manifest.get("units", {"": "games"}).values()}
    if len(units) == 1:
        return units.pop()
    return "steps" if evaluation["steps"].notna().all() else "games"


def _teams(run: Run) -> tuple[tuple[int, ...], ...]:
    """The sides of several seats, unless all seats are on one."""
    sides = run.manifest["reading"].get("sides", {}).get("seats", ())
    return tuple(sorted(tuple(side) for side in sides if 1 < len(side) < run.manifest["seats"]))


def _sides_apart(runs: Sequence[Run], evaluation: pd.DataFrame) -> tuple[str, ...]:
    """The sides, if they have unlike roles or if the agents did not all learn the same ones."""
    games = {env_of(run) for run in runs}
    if len({(env_of(run), _teams(run), run.manifest["paid_alike"]) for run in runs}) > len(games):
        raise SpecError(
            "these runs divided the same game into different sides, so their figures measure "
            "different things; have their agents meet in a tournament"
        )
    rows = evaluation[evaluation["opponent"] == "random"].sort_values("seat", kind="stable")
    learned = rows.groupby("agent")["side"].agg(frozenset)
    are_alike = all(run.manifest.get("sides_are_alike", True) for run in runs)
    if len(games) > 1 or (are_alike and learned.nunique() == 1):
        return ()
    return tuple(rows["side"].unique())


def _remarks(runs: Sequence[Run]) -> list[str]:
    remarks = []
    for run in runs:
        name = run.path.resolve().name
        if run.missing:
            agents = listed(dict.fromkeys(job.agent for job in run.missing))
            remarks.append(
                f"{name} is unfinished: it lacks {counted(len(run.missing), 'seed')} of {agents}, "
                "which --resume would train."
            )
        if early := sorted(set(run.judged["agent"]) - set(run.final["agent"])):
            remarks.append(
                f"Unfinished, and judged by each seed's latest evaluation: {listed(early)}. "
                "Seeds that have trained for different lengths are not yet a fair comparison."
            )
        if run.changed_code:
            remarks.append(
                f"{name} was resumed after changes to {listed(run.changed_code)}, so its results "
                "may come from different versions of that code."
            )
    if len(envs := dict.fromkeys(map(env_of, runs))) > 1:
        remarks.append(
            f"These runs are of different games, {listed(envs)}, so a difference may be the game's."
        )
    return remarks


def _same_spec(label: str, spec: Spec) -> bool:
    with suppress(SpecError):  # a label may be the name of any function
        return parse_spec(label).plain() == spec.plain()
    return False


@dataclass(frozen=True)
class Results:
    final: pd.DataFrame
    evaluation: pd.DataFrame
    cross_play: CrossPlay
    scoring: Scoring
    unit: str  # the column along which curves run
    groups: Groups
    exploiters: set[str]  # the agents that restart
    remarks: list[str]  # about the runs as wholes
    is_one_run: bool
    sides: tuple[str, ...]  # those that are judged apart, if any
    side: str = ""  # the one that these results have been narrowed to

    @classmethod
    def of(cls, runs: Sequence[Run]) -> Self:
        labels, is_one_run = agent_labels(runs), len(runs) == 1
        final = _joined([run.judged for run in runs], labels)
        evaluation = _joined([run.of_judged(run.evaluation) for run in runs], labels)
        scoring = Scoring(
            any(run.manifest["has_stakes"] for run in runs),
            any(run.manifest["paid_alike"] for run in runs),
            all(run.manifest["seats"] == 1 for run in runs),
        )
        groups = [
            {own[name] for name in group if name in own}
            for run, own in zip(runs, labels, strict=True)
            for group in run.manifest["groups"]
        ]
        exploiters = {
            own[name]
            for run, own in zip(runs, labels, strict=True)
            for name in restarting(run.manifest) & own.keys()
        }
        sides = _sides_apart(runs, evaluation)
        return cls(
            final if is_one_run else final.assign(cross_play=np.nan),
            evaluation,
            CrossPlay(runs[0].meetings, runs[0].ratings) if is_one_run else CrossPlay.empty(),
            scoring,
            _unit(runs, evaluation),
            groups,
            exploiters,
            _remarks(runs),
            is_one_run,
            () if scoring.is_cooperative else sides,
        )

    @cached_property
    def agents(self) -> list[str]:
        return self.final["agent"].unique().tolist()

    @property
    def main_agents(self) -> list[str]:
        """Those that are meant to improve as they train."""
        return [agent for agent in self.agents if agent not in self.exploiters]

    @property
    def opponents(self) -> list[str]:
        """The players that the league named for evaluation, besides random."""
        labels = self.evaluation["opponent"].unique().tolist()
        return [label for label in labels if label not in RESERVED]

    @cached_property
    def last_evaluation(self) -> pd.DataFrame:
        """Each job's last rows of `evaluation`. In a long game, several can share their `games`."""
        rows = self.evaluation
        progress = rows["steps"].astype(float).fillna(rows["games"])
        return rows[progress == progress.groupby([rows[key] for key in _JOB]).transform("max")]

    def only(self, agents: Sequence[str]) -> Self:
        chosen = [agents] if isinstance(agents, str) else list(agents)
        if chosen == self.agents:
            return self  # with what it has already worked out
        if absent := [name for name in chosen if name not in self.agents]:
            raise SpecError(unknown("agent", absent[0], self.agents))
        if not chosen:
            raise SpecError("agents: name at least one, or leave it out for all")
        final, evaluation = (
            log[log["agent"].isin(chosen)] for log in (self.final, self.evaluation)
        )
        return replace(self, final=final, evaluation=evaluation)

    @cached_property
    def by_side(self) -> list[Self]:
        """The results of each side, if the sides are judged apart, or else just these."""
        held = set(self.evaluation["side"])
        return [self.on_side(side) for side in self.sides if side in held] or [self]

    def on_side(self, side: object) -> Self:
        """The agents that have learned this side, with their figures there."""
        names = self.evaluation.sort_values("seat")["side"].unique().tolist()
        if str(side) not in names:
            raise SpecError(unknown("side", str(side), names))
        evaluation = self.evaluation[self.evaluation["side"] == str(side)]
        own = replace(self, evaluation=evaluation, sides=(), side=str(side))
        final = self.final[self.final["agent"].isin(evaluation["agent"])]
        final = own._from_last(final, "random", [*MEASURES, "cut_short", "random_return"])
        final = own._from_last(final, "best_response", ["exploitability"])
        cross_play = self.cross_play.on_side(own.side)
        return replace(own, final=cross_play.onto(final), cross_play=cross_play)

    def _from_last(
        self, final: pd.DataFrame, opponent: str | None, columns: list[str]
    ) -> pd.DataFrame:
        rows = self.last_evaluation[self.last_evaluation["opponent"] == opponent]
        return final.drop(columns=columns).join(rows.groupby(_JOB)[columns].mean(), on=_JOB)

    def measured(self, metric: Metric) -> pd.DataFrame:
        """`final`, with the metric's column filled from the last results against its opponent."""
        if metric.name not in MEASURES or metric.opponent == "random":
            return self.final
        return self._from_last(self.final, metric.opponent, [metric.name])

    @cached_property
    def metrics(self) -> list[Metric]:
        """Those worth showing, most telling first."""
        metrics = self.scoring.leading_metrics(self.final)
        if self.side:  # NashConv adds up all the sides, even those that an agent never learned
            metrics = [metric for metric in metrics if metric.name != "nash_conv"]
        # The seeds of a lone agent take from each other as much as they give.
        is_alone = self.cross_play.across["b"].nunique() == 1
        if is_alone and not (self.scoring.is_cooperative or self.side):
            metrics = [metric for metric in metrics if metric.name != "cross_play"]
        return [replace(metric, side=self.side) for metric in metrics]

    def metric(
        self, name: str | None = None, opponent: object = None, area: bool = False
    ) -> Metric:
        """By default the most telling one that every agent has, or the return from `opponent`."""
        if opponent is not None:
            metric = self.scoring.metric(name or "mean_return", self._label_of(opponent))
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
            metric = self.scoring.metric(name)
        if self.measured(metric)[metric.name].isna().all():
            raise SpecError(
                f"no agent has a value for {name}: {metric.when_missing}; "
                "choose another metric, such as mean_return"
            )
        return replace(metric, side=self.side)

    def _has_area(self, metric: Metric) -> bool:
        if metric.opponent is None:
            return False
        return not starting_late(curves(self.evaluation, metric, self.unit))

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

    def best(self, count: int) -> list[str]:
        """So many agents, shared among the sides, or all of them in the league's order."""
        if len(self.agents) <= count:
            return self.agents
        each = max(1, count // len(self.by_side))
        tables = (agent_table(own.final, own.metric()) for own in self.by_side)
        return list(dict.fromkeys(agent for table in tables for agent in table["agent"].head(each)))

    def compare(self, metric: Metric, area: bool = False) -> Comparison:
        final = self.measured(metric)
        if area:
            final = final.assign(**{metric.name: areas(self.evaluation, final, metric, self.unit)})
            metric = metric.averaged_over_training()
        return compare_results(final, metric, self.groups)


@lru_cache(maxsize=1)  # a report and its many plots are of one run
def results_of(run: Run) -> Results:
    return Results.of([run])
