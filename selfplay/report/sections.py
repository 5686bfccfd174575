"""The report's sections, with the figure that leads the verdict first."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from selfplay.errors import SelfplayError
from selfplay.evaluation.metrics import METRICS
from selfplay.evaluation.statistics.verdict import counted
from selfplay.games.game import Game
from selfplay.report import plots
from selfplay.report.cross_play import bounded_tournament
from selfplay.report.results import Results
from selfplay.runtime.runs.run import Run

_LOSSES = ("policy_loss", "value_loss", "entropy")
_MOST_OPPONENTS = 4


class Picture(NamedTuple):
    description: str
    svg: str  # in base 64


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    pictures: Sequence[Picture] = ()
    table: pd.DataFrame | None = None
    findings: Sequence[str] = ()


def _pictures(*figures: Figure) -> list[Picture]:
    pictures = []
    for figure in figures:
        # Saving would draw it all once more, just to lay it out.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        svg = io.BytesIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
        pictures.append(Picture(figure.get_suptitle(), base64.b64encode(svg.getvalue()).decode()))
    return pictures


def sections_of(run: Run, results: Results, game: Game | None) -> Iterator[Section]:
    shown = results.best(plots.MOST_AGENTS)
    is_all = len(shown) == len(results.agents)
    some = "" if is_all else f" Only the best {len(shown)} agents are drawn."
    drawn, (has_stakes, paid_alike) = results.only(shown), results.payment
    curves, weakness = list(_curves(run, drawn, some)), _exploitability(run, drawn)
    exact, field = [weakness] if weakness else [], list(_field_sections(run, drawn))
    lead = results.metric(None).name
    if lead in ("cross_play", "mean_return"):
        yield from field + curves + exact
    elif not paid_alike and (has_stakes or lead == "nash_conv"):
        yield from exact + curves + field
    else:
        yield from curves + exact + field
    if len(results.agents) > 1 and not paid_alike and results.field.across.empty:
        yield _tournament(run, results, game)
    if not run.training["agent"].isin(shown).any():
        return  # the run has only just begun
    learning = run.learning[run.learning["agent"].isin(shown)]
    if logged := [name for name in _LOSSES if learning[name].notna().any()]:
        yield Section(
            "Losses and entropy",
            "Means between evaluations. They show that training is sound, and not how strong an "
            f"agent is, since its opponents change too.{some}",
            _pictures(*(plots.losses(run, name, shown) for name in logged)),
        )
    yield Section(
        "Opponents",
        "Whom each agent played as training went on, over all its seeds. A pool's older half is "
        f"its members from the first half of the training so far.{some}",
        _pictures(plots.opponent_mix(run, shown)),
    )


def _curves(run: Run, results: Results, some: str) -> Iterator[Section]:
    shown, (has_stakes, paid_alike) = results.agents, results.payment
    metrics = ["mean_return"] if has_stakes else ["win", "loss"]
    metrics = ["self_play", "mean_return"] if paid_alike else metrics
    others = results.opponents[:_MOST_OPPONENTS]
    yield Section(
        "Learning curves",
        "Lines are means over seeds, and bands their 95% intervals. "
        f"A seed that stopped early keeps its last result.{some}",
        _pictures(
            *(plots.learning_curves(run, metric, shown) for metric in metrics),
            *(plots.learning_curves(run, "mean_return", shown, other) for other in others),
        ),
    )
    yield Section(
        "Final results",
        f"Dots are seeds. The black mark is their mean, with its 95% interval.{some}",
        _pictures(*(plots.final_results(run, metric, shown) for metric in metrics)),
    )


def _exploitability(run: Run, results: Results) -> Section | None:
    title, measured = "Exploitability", [metric.name for metric in results.metrics]
    if "exploitability" in measured:
        return Section(
            title,
            "What the best possible opponent gains beyond the game's value, computed exactly. "
            "At 0 no opponent gains anything.",
            _pictures(
                plots.exploitability(run, results.agents),
                plots.final_results(run, "exploitability", results.agents),
            ),
        )
    if "nash_conv" in measured:
        return Section(
            "NashConv",
            "What all the seats together gain if each in turn changes to its best response, "
            "computed exactly. At 0 the agent is an equilibrium, which need not be a good one.",
            _pictures(
                plots.learning_curves(run, "nash_conv", results.agents),
                plots.final_results(run, "nash_conv", results.agents),
            ),
        )
    bound = "A trained exploiter gained this much; the true figure may be far higher."
    if "nash_conv_lower_bound" in measured:
        figure = plots.final_results(run, "nash_conv_lower_bound", results.agents)
        return Section("NashConv", bound, _pictures(figure))
    if results.payment.paid_alike or run.manifest["seats"] > 2:
        return None
    why = f"It is not known exactly: {METRICS['exploitability'].when_missing}."
    if "exploitability_lower_bound" in measured:
        figure = plots.final_results(run, "exploitability_lower_bound", results.agents)
        return Section(title, f"{why} {bound}", _pictures(figure))
    return Section(title, f'{why} For a lower bound, add "exploiter" to evaluation.opponents.')


def _field_sections(run: Run, results: Results) -> Iterator[Section]:
    if any(metric.name == "cross_play" for metric in results.metrics):
        yield _field(run, results)
    if findings := results.progress(results.agents):
        seeds = counted(results.field.curves["seed"].nunique(), "seed")
        field = (
            " The last ones played the field, so all are on one scale. "
            "Bands are 95% intervals over seeds."
        )
        yield Section(
            "Strength through training",
            f"In {seeds}, the earlier agents played each other and random."
            + ("" if results.field.across.empty else field),
            _pictures(plots.ratings(run, results.agents)),
            findings=findings,
        )


def _field(run: Run, results: Results) -> Section:
    meetings, names = results.field.across, results.summary()["agent"].tolist()
    returns = meetings.pivot_table("mean_return", "a", "b").reindex(index=names, columns=names)
    side = "with" if results.payment.paid_alike else "against"
    whom = "other seeds of every agent" if results.final["seed"].nunique() > 1 else "every agent"
    alone = ", alone among copies of the other" if run.manifest["seats"] > 2 else ""
    how = "The results are computed exactly."
    if not meetings["exact"].all():
        games = meetings.groupby(["a", "a_seed"])["games"].sum().mean()
        opening = run.manifest["field"]["opening"]
        opened = f", which open with {counted(opening, 'random move')}" if opening else ""
        how = f"That is a sample of {games:,.0f} games a seed{opened}."
    return Section(
        "Cross-play",
        f"Each seed played {side} {whom}, its own included, in every seat{alone}. {how}",
        _pictures(
            plots.final_results(run, "cross_play", names),
            plots.heat_map(names, returns.to_numpy(), f"mean return of row {side} column"),
        ),
    )


def _tournament(run: Run, results: Results, game: Game | None) -> Section:
    try:
        tournament, method = bounded_tournament(run, results, game)
    except SelfplayError as error:
        return Section("Cross-play", f"Left out, as the agents cannot be played here: {error}")
    ratings = tournament.ratings
    table = pd.DataFrame(
        {
            "agent": ratings["player"],
            "Elo": ratings["elo"].map("{:z.0f}".format),
            "Nash": ratings["nash"].map("{:z.3f}".format),
            "weight": ratings["nash_weight"].map("{:.2f}".format),
        }
    )
    if results.payment.has_stakes:
        del table["Elo"]
    nash = "Nash is the return against the mixture, of these weights, that none of them beats."
    pictures = _pictures(plots.cross_play(tournament))
    return Section("Cross-play", f"{method} {nash}", pictures, table, tournament.verdict)
