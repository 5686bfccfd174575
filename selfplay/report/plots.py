"""The plots of a report. Each function returns a new `matplotlib.figure.Figure`.

`agents` chooses whom to draw; by default they are the run's best twenty. Where the sides are judged
apart, each side gets its own panel.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from selfplay.algorithms.learner import FIGURES
from selfplay.errors import SpecError, unknown
from selfplay.evaluation.metrics import Metric, on_side
from selfplay.evaluation.statistics.bootstrap import mean_band
from selfplay.evaluation.statistics.comparison import agent_table, samples_of
from selfplay.evaluation.tournament import Tournament
from selfplay.report import style
from selfplay.report.curves import OLDER, Curves, curves, opponent_shares, seed_curves, with_unit
from selfplay.report.results import Results, results_of, with_minutes
from selfplay.runtime.runs.run import Run

__all__ = [
    "cross_play",
    "exploitability",
    "final_results",
    "learning_curves",
    "losses",
    "opponent_mix",
    "ratings",
]

MOST_AGENTS = 20
FEWEST_FOR_A_BAND = 4  # seeds; the interval of fewer would fill the whole plot
_CURVES_A_PANEL = 5
_MOST_POINTS = 200
_MOST_DOTS = 100
_MOST_WRITTEN_ROWS = 7


@lru_cache(maxsize=1)
def _colours(run: Run) -> dict[str, str]:
    """Each agent has one colour in every plot."""
    results = results_of(run)
    order = dict.fromkeys([*results.best(MOST_AGENTS), *results.agents])
    return {name: style.COLOURS[n % len(style.COLOURS)] for n, name in enumerate(order)}


def _results(run: Run, agents: Sequence[str] | None) -> Results:
    results = results_of(run)
    return results.only(results.best(MOST_AGENTS) if agents is None else agents)


def learning_curves(
    run: Run,
    metric: str = "mean_return",
    agents: Sequence[str] | None = None,
    opponent: object = None,
) -> Figure:
    """Each agent's mean over seeds through training, with a 95% band or a few seeds' range."""
    results = _results(run, agents)
    shown = results.metric(metric, opponent)
    return _curve_panels(
        run, results.by_side, lambda own: curves(own.evaluation, shown, own.unit), shown
    )


def exploitability(run: Run, agents: Sequence[str] | None = None) -> Figure:
    """What the exact best response gains from each agent, through training."""
    return learning_curves(run, "exploitability", agents)


def ratings(run: Run, agents: Sequence[str] | None = None) -> Figure:
    """Each agent's Elo through training, from games among the run's own snapshots."""
    results = _results(run, agents)
    if not results.cross_play.curves["agent"].isin(results.agents).any():
        raise SpecError("none of these agents was rated; set cross_play and evaluation.snapshots")

    def elo(own: Results) -> Curves:
        rated = with_unit(own.cross_play.curves, own.evaluation, own.unit)
        # Seeds take their first snapshots at different points.
        return {agent: each.dropna() for agent, each in seed_curves(rated, "elo", own.unit).items()}

    return _curve_panels(run, results.by_side, elo, Metric("elo", "Elo above random", "higher"))


def losses(run: Run, figure: str = "loss", agents: Sequence[str] | None = None) -> Figure:
    """A column of `run.learning` through training, as `learning_curves` draws a metric."""
    if figure not in FIGURES:
        raise SpecError(unknown("figure", figure, FIGURES))
    results = _results(run, agents)
    found = seed_curves(with_minutes(run.learning), figure, results.unit)
    if found.keys().isdisjoint(results.agents):
        raise SpecError(f"none of these agents has logged its {figure}; neural learners do")
    return _curve_panels(
        run, [results], lambda _: found, Metric("", figure.replace("_", " "), None)
    )


def _curve_panels(
    run: Run, sides: Sequence[Results], curves_of: Callable[[Results], Curves], metric: Metric
) -> Figure:
    """A panel for every few agents of each side. The panels of one side share their scale."""
    colours, panels = _colours(run), []
    for results in sides:
        found = curves_of(results)
        names = [agent for agent in colours if agent in found and agent in results.agents]
        for start in range(0, len(names), _CURVES_A_PANEL):
            panels.append(
                (results.side, {name: found[name] for name in names[start:][:_CURVES_A_PANEL]})
            )
    height = 2.3 if len(panels) == 1 else 1.7
    figure = style.new_figure(0.8 + sum(height + style.legend_height([*own]) for _, own in panels))
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (side, own) in zip(column, panels, strict=True):
        style.plain_axes(axes, grid="y")
        for agent, curve in own.items():
            _draw_curve(axes, curve, colours[agent], metric)
        style.legend_above(axes, list(axes.lines), [*own])
        alike = [curve for other, drawn in panels if other == side for curve in drawn.values()]
        _set_scale(axes, alike, metric, on_side(side) if side else "")
    style.count_training(column[-1], sides[0].unit)
    style.set_title(figure, metric.label)
    return figure


def _draw_curve(axes: Axes, curve: pd.DataFrame, colour: str, metric: Metric) -> None:
    curve = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, _MOST_POINTS).astype(int))]
    if len(curve.columns) < FEWEST_FOR_A_BAND:
        low, high = curve.min(axis=1), curve.max(axis=1)
    else:
        low, high = np.clip(mean_band(curve.to_numpy().T), *metric.bounds)
    axes.fill_between(curve.index, low, high, color=colour, alpha=0.18, linewidth=0)
    axes.plot(curve.index, curve.mean(axis=1), color=colour, linewidth=1.4)


def _set_scale(axes: Axes, drawn: list[pd.DataFrame], metric: Metric, label: str) -> None:
    values = np.concatenate([curve.to_numpy().ravel() for curve in drawn])
    least, most = float(np.nanmin(values)), float(np.nanmax(values))
    spare = 0.05 * (most - least) or 0.05
    axes.set_ylim(least - spare, most + spare)
    # Curves that fall most of the way to zero can be told apart only on a log scale.
    if (
        metric.better == "lower"
        and np.median([curve.iloc[-1].mean() for curve in drawn]) < most / 10
    ):
        axes.set_yscale("symlog", linthresh=0.001, linscale=0.5)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylim(-0.0002, 1.5 * most)
        label = f"{label} (log scale)" if label else "log scale"
    axes.set_ylabel(style.literal(label), fontsize=style.FONT_SIZE)


def final_results(
    run: Run, metric: str | None = None, agents: Sequence[str] | None = None
) -> Figure:
    """A dot for each seed, and the mean with its 95% interval. The best agent is at the top."""
    results, colours = _results(run, agents), _colours(run)
    shown = replace(results.by_side[0].metric(metric), side="")
    sides = [own for own in results.by_side if own.final[shown.name].notna().any()]
    heights = [0.55 + style.rows_height(own.agents) for own in sides]
    figure = style.new_figure(0.75 + sum(heights))
    column = figure.subplots(len(sides), squeeze=False, height_ratios=heights)[:, 0]
    for axes, own in zip(column, sides, strict=True):
        table, samples = agent_table(own.final, shown), samples_of(own.final, shown)
        style.plain_axes(axes, grid="x")
        for row, agent in enumerate(table["agent"]):
            dots = samples[agent].to_numpy()[:_MOST_DOTS]
            places = row + np.linspace(-0.3, 0.3, len(dots) + 2)[1:-1]
            axes.plot(dots, places, "o", color=colours[agent], alpha=0.6, ms=4, mew=0)
        axes.hlines(
            table.index, table["low"], table["high"], color="black", linewidth=1.5, zorder=3
        )
        axes.plot(table["mean"], table.index, "|", color="black", ms=12, mew=1.8)
        style.name_rows(axes, table["agent"].tolist())
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        if own.side:
            style.title_panel(axes, on_side(own.side))
    column[-1].set_xlabel(
        f"{shown.better} is better" if shown.better else "", fontsize=style.FONT_SIZE
    )
    style.set_title(figure, f"final {shown.label}")
    return figure


def cross_play(tournament: Tournament) -> Figure:
    """The row's mean return against the column, in the order of the ratings."""
    names = tournament.ratings["player"].unique().tolist()
    payoffs = tournament.payoffs.loc[names, names]
    is_cooperative = "self_play" in tournament.ratings
    if not is_cooperative:
        payoffs = payoffs.mask(np.eye(len(names), dtype=bool))
    return heat_map(payoffs, f"mean return of row {'with' if is_cooperative else 'against'} column")


def heat_map(table: pd.DataFrame, title: str, level: float | None = None) -> Figure:
    """White is `level`, or the mean, and NaN is blank. Columns that are also rows get numbers."""
    values, names = table.to_numpy(float), table.columns.tolist()
    middle = float(np.nanmean(values)) if level is None else level
    reach = max(np.nanmax(np.abs(values - middle)), 1e-3)
    rows, columns = table.index.tolist(), [style.literal(name) for name in names]
    if rows == names:
        rows = [f"{place}. {name}" for place, name in enumerate(rows, 1)]
        columns = [str(place + 1) for place in range(len(names))]
    slant = 0 if all(map(str.isdecimal, columns)) else 30  # degrees
    figure = style.new_figure(max(2.8, 1.4 + style.rows_height(rows)) + (0.6 if slant else 0))
    axes = figure.subplots()
    edges = (np.arange(len(each) + 1) - 0.5 for each in (columns, rows))
    cells = axes.pcolormesh(*edges, values, cmap="RdBu", norm=CenteredNorm(middle, reach))
    key = figure.colorbar(cells, location="bottom", aspect=30, pad=0.02, ticks=MaxNLocator(4))
    key.ax.tick_params(labelsize=style.FONT_SIZE)
    if max(values.shape) <= _MOST_WRITTEN_ROWS:
        _write_cells(axes, values, np.abs(values - middle) > 0.6 * reach)
    style.name_rows(axes, rows)
    step = -(-len(columns) // 12)
    axes.tick_params(labelsize=style.FONT_SIZE, length=0, labeltop=True, labelbottom=False)
    alignment = "left" if slant else "center"
    axes.set_xticks(range(0, len(columns), step), columns[::step], rotation=slant, ha=alignment)
    style.set_title(figure, title)
    return figure


def _write_cells(axes: Axes, payoffs: np.ndarray, is_dark: np.ndarray) -> None:
    most = max(np.nanmax(np.abs(payoffs)), 1e-3)
    decimals = int(np.clip(2 - np.floor(np.log10(most)), 0, 3)) - (len(payoffs) > 5 and most < 10)
    for (row, column), payoff in np.ndenumerate(payoffs):
        if not np.isnan(payoff):
            ink = "white" if is_dark[row, column] else "black"
            text = f"{payoff:z.{decimals}f}"
            axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=8)


def opponent_mix(run: Run, agents: Sequence[str] | None = None) -> Figure:
    """A strip for each agent, divided by the share of its games that each opponent had."""
    results = _results(run, agents)
    logs = with_minutes(run.training).groupby("agent", observed=True)
    names = [name for name in results.agents if name in logs.groups]
    if not names:
        raise SpecError("no games have been logged yet; wait for the run's next evaluation")
    league = [*run.manifest["jobs"]]
    mixes = [opponent_shares(logs.get_group(name), results.unit, league) for name in names]
    opponents = dict.fromkeys(opponent for mix in mixes for opponent in mix.columns)
    own: dict[str, str] = {}
    for name, colour in _colours(run).items():  # an agent's snapshots get tints of its colour
        pool = f"past(of={name})"
        own |= {name: colour, pool: style.tint(colour, 0.4), pool + OLDER: style.tint(colour, 0.7)}
    colours = {name: own[name] for name in opponents if name in own}
    others = [name for name in opponents if name not in own]
    if len(others) > len(style.PALE_COLOURS):
        others[len(style.PALE_COLOURS) - 1 :] = ["others"]
    colours |= zip(others, style.PALE_COLOURS, strict=False)
    figure = style.new_figure(1.1 + style.rows_height(names) + style.legend_height([*colours]))
    axes = style.plain_axes(figure.subplots(), grid="x")
    for row, mix in enumerate(mixes):
        _draw_strip(
            axes, row, mix, [colours.get(name, style.PALE_COLOURS[-1]) for name in mix.columns]
        )
    style.name_rows(axes, names)
    style.count_training(axes, results.unit)
    axes.margins(x=0)
    style.legend_above(axes, [Patch(color=colour) for colour in colours.values()], [*colours])
    whom = "partner" if results.scoring.is_cooperative else "opponent"
    style.set_title(figure, f"share of games by {whom}")
    return figure


def _draw_strip(axes: Axes, row: int, mix: pd.DataFrame, colours: list[str]) -> None:
    levels = (row - 0.42 + 0.84 * mix.cumsum(axis=1)).round(2)
    upper = np.full(len(mix), row - 0.42)
    for (_, level), colour in zip(levels.items(), colours, strict=True):
        lower = level.to_numpy()
        # Only the corners are drawn, which keeps the file small.
        turns = (np.diff(upper, prepend=np.inf) != 0) | (np.diff(lower, prepend=np.inf) != 0)
        turns[-1] = True
        axes.fill_between(
            mix.index[turns], upper[turns], lower[turns], step="post", color=colour, linewidth=0
        )
        upper = lower
