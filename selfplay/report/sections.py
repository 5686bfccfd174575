"""The report's sections, with the figure that leads the verdict first."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from selfplay.errors import SelfplayError
from selfplay.evaluation.metrics import METRICS, on_side
from selfplay.evaluation.statistics.verdict import counted, listed
from selfplay.games.game import Game
from selfplay.report import plots
from selfplay.report.progress import progress_of, snapshot_meetings
from selfplay.report.results import Results
from selfplay.report.tournament import bounded_tournament
from selfplay.runtime.runs.run import Run

_LOSSES = ("policy_loss", "value_loss", "entropy")
_MOST_OPPONENTS = 4
_MOST_SNAPSHOT_PLOTS = 6
_DOTS = "Dots are seeds. The black mark is their mean, with its 95% interval."
# The heading and the format of each column of a tournament's ratings.
_RATINGS = {
    "player": ("agent", "{}"),
    "side": ("side", "{}"),
    "elo": ("Elo", "{:z.0f}"),
    "mean_return": ("mean return", "{:z.3f}"),
    "nash": ("Nash", "{:z.3f}"),
    "nash_weight": ("Nash weight", "{:.2f}"),
}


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
        unindented = b" ".join(map(bytes.strip, svg.getvalue().splitlines()))
        pictures.append(Picture(figure.get_suptitle(), base64.b64encode(unindented).decode()))
    return pictures


def sections_of(run: Run, results: Results, game: Game | None) -> Iterator[Section]:
    drawn, scoring = results.only(results.best(plots.MOST_AGENTS)), results.scoring
    curves, weakness = _curves(run, drawn), _exploitability(run, drawn)
    field = [*_cross_play(run, drawn), *_strength(run, drawn)]
    lead = results.by_side[0].metric().name
    if lead in ("cross_play", "mean_return"):
        yield from (*field, *curves, *weakness)
    elif lead == "self_play":
        yield from (*curves, *field, *weakness)
    else:
        yield from (*weakness, *curves, *field)
    if len(results.agents) > 1 and not scoring.is_cooperative and results.cross_play.across.empty:
        yield _tournament(run, results, game)
    if not run.training["agent"].isin(drawn.agents).any():
        return  # the run has only just begun
    learning = run.learning[run.learning["agent"].isin(drawn.agents)]
    if logged := [name for name in _LOSSES if learning[name].notna().any()]:
        yield Section(
            "Losses and entropy",
            "A loss is what a network's updates try to reduce, and entropy is how random its moves "
            "are. They show that training is sound, and not how strong an agent is.",
            _pictures(*(plots.losses(run, name, drawn.agents) for name in logged)),
        )
    if scoring.has_one_seat:
        return
    together = [f" {listed(sorted(group))} trained together." for group in results.groups]
    yield Section(
        "Partners" if scoring.is_cooperative else "Opponents",
        f"Whom each agent played {scoring.against} as training went on, over all its seeds. "
        "A pool's older half is its members from the first half of the training so far."
        + "".join(together),
        _pictures(plots.opponent_mix(run, drawn.agents)),
    )


def _lines_and_bands(results: Results) -> str:
    is_few = results.final["seed"].nunique() < plots.FEWEST_FOR_A_BAND
    bands = "reach from the worst seed to the best" if is_few else "are their 95% intervals"
    return f"Lines are means over seeds, and bands {bands}."


def _curves(run: Run, results: Results) -> Iterator[Section]:
    shown, scoring, metrics = results.agents, results.scoring, ["win", "loss"]
    if scoring.is_cooperative:
        metrics = ["self_play"] if scoring.has_one_seat else ["self_play", "mean_return"]
    elif scoring.has_stakes or results.sides:
        metrics = ["mean_return"]
    others = results.opponents[:_MOST_OPPONENTS]
    yield Section(
        "Learning curves",
        f"{_lines_and_bands(results)} A seed that stopped early keeps its last result.",
        _pictures(
            *(plots.learning_curves(run, metric, shown) for metric in metrics),
            *(plots.learning_curves(run, "mean_return", shown, other) for other in others),
        ),
    )
    yield Section(
        "Final results",
        _DOTS,
        _pictures(*(plots.final_results(run, metric, shown) for metric in metrics)),
    )


def _exploitability(run: Run, results: Results) -> Iterator[Section]:
    titles = {"exploitability": "Exploitability", "nash_conv": "NashConv"}
    for metric in results.metrics:
        if title := titles.get(metric.name.removesuffix("_lower_bound")):
            curve = (
                [plots.learning_curves(run, metric.name, results.agents)] if metric.opponent else []
            )
            pictures = _pictures(*curve, plots.final_results(run, metric.name, results.agents))
            marks = f" {_lines_and_bands(results)}" if curve else ""
            yield Section(title, f"{results.scoring.definition(metric)}{marks} {_DOTS}", pictures)
            return
    if run.manifest["seats"] == 2 and not results.scoring.is_cooperative:
        metric = METRICS["exploitability"]
        yield Section(
            "Exploitability",
            f"{results.scoring.definition(metric)} It is not known exactly: {metric.when_missing}. "
            'For a lower bound, add "exploiter" to evaluation.opponents.',
        )


def _cross_play(run: Run, results: Results) -> Iterator[Section]:
    sides = [own for own in results.by_side if "cross_play" in [m.name for m in own.metrics]]
    if not sides:
        return
    meetings, against = results.cross_play.across, results.scoring.against
    how = "The results are computed exactly."
    if not meetings["exact"].all():
        games = meetings.groupby(["a", "a_seed"])["games"].sum().mean()
        opening = run.manifest["field"]["opening"]
        opened = f", which open with {counted(opening, 'random move')}" if opening else ""
        how = f"That is a sample of {games:,.0f} games a seed{opened}."
    figures = [plots.final_results(run, "cross_play", results.agents)]
    for own in sides:
        rows = own.cross_play.across
        names = own.final.groupby("agent")["cross_play"].mean().sort_values(ascending=False).index
        facing = [name for name in rows["b"].unique() if name in results.agents]
        columns = names if set(facing) <= set(names) else facing
        returns = rows.pivot_table("mean_return", "a", "b").reindex(index=names, columns=columns)
        row = f"row {on_side(own.side)}" if own.side else "row"
        if min(returns.shape) > 1:
            figures.append(plots.heat_map(returns, f"mean return of {row} {against} column"))
    whom = "other seeds of every agent" if results.final["seed"].nunique() > 1 else "every agent"
    where = "" if results.scoring.is_cooperative else ", on every side that it has learned"
    text = f"Each seed played {against} {whom}{where}. {how} {_DOTS}"
    yield Section("Cross-play", text, _pictures(*figures))


def _strength(run: Run, results: Results) -> Iterator[Section]:
    agents = [(own, agent) for own in results.by_side for agent in own.main_agents]
    squares = [
        (own, seeds)
        for own, agent in agents
        for seeds in snapshot_meetings(own.cross_play, agent).values()
    ]
    if not squares:
        return
    yield Section(
        "Strength through training",
        "A snapshot is an agent as it stood at some point of its training. The snapshots played "
        "each other and random, which gives them Elo ratings: a lead of 200 points means a score "
        "of about 76%. In each square the snapshots go from oldest to newest, and blue is better "
        "for the row. An agent that improves and forgets nothing gets bluer down every column; "
        "stripes mean that it goes round in circles.",
        _pictures(
            plots.ratings(run, results.agents),
            *(_snapshot_plot(*square) for square in squares[:_MOST_SNAPSHOT_PLOTS]),
        ),
        findings=[
            sentence
            for own, agent in agents
            for sentence in progress_of(own.cross_play, agent, in_full=True)
        ],
    )


def _snapshot_plot(results: Results, seeds: list[pd.DataFrame]) -> Figure:
    """Seeds take their snapshots at different games, so they are matched by their order."""
    column, figure = "score", "win rate (a draw is half)"
    if results.side or results.scoring.has_stakes or seeds[0]["score"].isna().any():
        column, figure = "mean_return", "mean return"
    grids = [own.pivot_table(column, "a_games", "b_games").to_numpy() for own in seeds]
    table = pd.DataFrame(np.mean([grid for grid in grids if grid.shape == grids[0].shape], axis=0))
    table = table.rename(index=lambda n: f"snapshot {n + 1}", columns=lambda n: str(n + 1))
    agent, opponent = seeds[0][["a", "b"]].iloc[0]
    who = f"{agent} {on_side(results.side)}" if results.side else agent
    title = f"{figure} of the snapshots of {who} (rows) against those of {opponent}"
    return plots.heat_map(table, title, level=0.5 if column == "score" else None)


def _tournament(run: Run, results: Results, game: Game | None) -> Section:
    try:
        tournament, method = bounded_tournament(run, results, game)
    except SelfplayError as error:
        return Section("Cross-play", f"Left out, as the agents cannot be played here: {error}")
    ratings = tournament.ratings.filter([*_RATINGS])
    terms = []
    if results.scoring.has_stakes:
        del ratings["elo"]
    else:
        terms.append("Elo rates games won: a lead of 200 points means a score of about 76%.")
    if "nash" in ratings:
        terms.append("Nash is the lead over the mixture, of these weights, that none beats.")
    table = pd.DataFrame(
        {_RATINGS[name][0]: ratings[name].map(_RATINGS[name][1].format) for name in ratings.columns}
    )
    text = " ".join(["Who beats whom, which does not decide the verdict.", method, *terms])
    pictures = _pictures(plots.cross_play(tournament))
    return Section("Cross-play", text, pictures, table, tournament.verdict)
