"""The plots of a report. Each function returns a new `matplotlib.figure.Figure`.

`agents` chooses whom to draw; by default they are the run's best twenty.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from selfplay.algorithms.learner import FIGURES
from selfplay.errors import SpecError, unknown
from selfplay.evaluation.metrics import Metric, curves, seed_curves
from selfplay.evaluation.statistics.bootstrap import mean_band
from selfplay.evaluation.statistics.tables import agent_table, samples_of
from selfplay.evaluation.tournament import Tournament
from selfplay.report import style
from selfplay.report.mix import opponent_shares
from selfplay.report.results import Results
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
_CURVES_A_PANEL = 5
_MOST_POINTS = 200
_MOST_DOTS = 100
_MOST_WRITTEN_ROWS = 7


def _results(run: Run, agents: Sequence[str] | None) -> Results:
    results = Results.of([run])
    return results.only(results.best(MOST_AGENTS) if agents is None else agents)


def learning_curves(
    run: Run,
    metric: str = "mean_return",
    agents: Sequence[str] | None = None,
    opponent: object = None,
) -> Figure:
    """Each agent's mean over seeds through training, with a 95% bootstrap band."""
    results = _results(run, agents)
    shown = results.metric(metric, opponent)
    found = curves(results.evaluation, shown)
    return _curve_panels(found, results.agents, shown.label, shown.better == "lower")


def ratings(run: Run, agents: Sequence[str] | None = None) -> Figure:
    """Each agent's Elo through training, from games among the run's own earlier agents."""
    results = _results(run, agents)
    found = seed_curves(results.field.curves, "elo")
    if found.keys().isdisjoint(results.agents):
        raise SpecError("none of these agents was rated; set cross_play and evaluation.snapshots")
    return _curve_panels(found, results.agents, "Elo above random", False)


def losses(run: Run, figure: str = "loss", agents: Sequence[str] | None = None) -> Figure:
    """A column of `run.learning` through training, as `learning_curves` draws a metric."""
    if figure not in FIGURES:
        raise SpecError(unknown("figure", figure, FIGURES))
    names, found = _results(run, agents).agents, seed_curves(run.learning, figure)
    if found.keys().isdisjoint(names):
        raise SpecError(f"none of these agents has logged its {figure}; neural learners do")
    return _curve_panels(found, names, figure.replace("_", " ").capitalize(), False)


def _curve_panels(
    found: dict[str, pd.DataFrame], agents: Sequence[str], title: str, falls_to_zero: bool
) -> Figure:
    names = [agent for agent in agents if agent in found]
    count = -(-len(names) // _CURVES_A_PANEL)
    panels = [part.tolist() for part in np.array_split(names, count)]
    height = 2.3 if count == 1 else 1.7
    figure = style.new_figure(0.8 + sum(height + style.legend_height(part) for part in panels))
    column = figure.subplots(count, sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, part in zip(column, panels, strict=True):
        style.plain_axes(axes, grid="y")
        for agent, colour in zip(part, style.COLOURS, strict=False):
            _draw_curve(axes, found[agent], colour)
        style.legend_above(axes, list(axes.lines), part)
    if falls_to_zero:
        _magnify_zero(column[0], [found[agent].mean(axis=1) for agent in names])
    style.count_games(column[-1])
    style.set_title(figure, title)
    return figure


def _draw_curve(axes: Axes, curve: pd.DataFrame, colour: str) -> None:
    curve = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, _MOST_POINTS).astype(int))]
    low, high = mean_band(curve.to_numpy().T)
    axes.fill_between(curve.index, low, high, color=colour, alpha=0.22, linewidth=0)
    axes.plot(curve.index, curve.mean(axis=1), color=colour, linewidth=1.4)


def _magnify_zero(axes: Axes, means: list[pd.Series]) -> None:
    """Curves that fall most of the way to zero can be told apart only on a log scale."""
    if np.median([mean.iloc[-1] for mean in means]) < max(mean.max() for mean in means) / 10:
        axes.set_yscale("symlog", linthresh=0.001, linscale=0.5)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylim(-0.0002, 1.5 * max(mean.max() for mean in means))


def exploitability(run: Run, agents: Sequence[str] | None = None) -> Figure:
    """What the exact best response gains from each agent, through training."""
    return learning_curves(run, "exploitability", agents)


def final_results(
    run: Run, metric: str | None = None, agents: Sequence[str] | None = None
) -> Figure:
    """A dot for each seed, and the mean with its 95% interval. The best agent is at the top."""
    results = _results(run, agents)
    shown = results.metric(metric)
    table, samples = agent_table(results.final, shown), samples_of(results.final, shown)
    figure = style.new_figure(1.3 + style.rows_height(list(samples)))
    axes = style.plain_axes(figure.subplots(), grid="x")
    for row, agent in enumerate(table["agent"]):
        dots = samples[agent][:_MOST_DOTS]
        heights = row + np.linspace(-0.3, 0.3, len(dots) + 2)[1:-1]
        axes.plot(dots, heights, "o", color=style.COLOURS[0], alpha=0.4, ms=4, mew=0)
    axes.hlines(table.index, table["low"], table["high"], color="black", linewidth=1.5, zorder=3)
    axes.plot(table["mean"], table.index, "|", color="black", ms=12, mew=1.8)
    style.name_rows(axes, table["agent"].tolist())
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.set_xlabel(_direction(shown), fontsize=style.FONT_SIZE)
    style.set_title(figure, f"final {shown.label}")
    return figure


def _direction(metric: Metric) -> str:
    return f"{metric.better} is better" if metric.better else ""


def cross_play(tournament: Tournament) -> Figure:
    """The row's mean return against the column, over every seat, in the order of the ratings."""
    names = tournament.ratings["player"].tolist()
    payoffs = tournament.payoffs.loc[names, names].to_numpy()
    apart = ~np.eye(len(names), dtype=bool)
    return heat_map(names, np.where(apart, payoffs, np.nan), "mean return of row against column")


def heat_map(names: list[str], payoffs: np.ndarray, title: str) -> Figure:
    """NaN is left blank. White is the mean, which is 0 only in a zero-sum game."""
    middle = float(np.nanmean(payoffs))
    reach = max(np.nanmax(np.abs(payoffs - middle)), 1e-3)
    rows = [f"{place}. {name}" for place, name in enumerate(names, 1)]
    figure = style.new_figure(max(2.8, 1.4 + style.rows_height(rows)))
    axes = figure.subplots()
    edges = np.arange(len(names) + 1) - 0.5
    cells = axes.pcolormesh(edges, edges, payoffs, cmap="RdBu", norm=CenteredNorm(middle, reach))
    key = figure.colorbar(cells, location="bottom", aspect=30, pad=0.02, ticks=MaxNLocator(4))
    key.ax.tick_params(labelsize=style.FONT_SIZE)
    if len(names) <= _MOST_WRITTEN_ROWS:
        _write_cells(axes, payoffs, np.abs(payoffs - middle) > 0.6 * reach)
    style.name_rows(axes, rows)
    places = range(0, len(names), -(-len(names) // 12))
    axes.set_xticks(places, [str(place + 1) for place in places])
    axes.tick_params(labelsize=style.FONT_SIZE, length=0, labeltop=True, labelbottom=False)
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
    logs = run.training.groupby("agent", observed=True)
    names = [name for name in _results(run, agents).agents if name in logs.groups]
    if not names:
        raise SpecError("no games have been logged yet; wait for the run's next evaluation")
    mixes = [opponent_shares(logs.get_group(name)) for name in names]
    opponents = list(dict.fromkeys(opponent for mix in mixes for opponent in mix.columns))
    if len(opponents) > len(style.COLOURS):
        opponents[len(style.COLOURS) - 1 :] = ["others"]
    colours = dict(zip(opponents, style.COLOURS, strict=False))
    figure = style.new_figure(1.1 + style.rows_height(names) + style.legend_height(opponents))
    axes = style.plain_axes(figure.subplots(), grid="x")
    for row, mix in enumerate(mixes):
        _draw_strip(axes, row, mix, [colours.get(name, style.COLOURS[-1]) for name in mix.columns])
    style.name_rows(axes, names)
    style.count_games(axes)
    axes.margins(x=0)
    style.legend_above(axes, [Patch(color=colour) for colour in colours.values()], opponents)
    style.set_title(figure, "share of games by opponent")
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
