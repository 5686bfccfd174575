"""Draws the tables of `evaluation.game_tables`, one above another."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from selfplay.report import style
from selfplay_envs.display import Display

_PANEL_HEIGHT = 2.5
_MOST_BARS = 12
_RESULT_COLOURS = {"wins": style.COLOURS[2], "draws": "#cccccc", "losses": style.COLOURS[4]}
# By player, then seat.
_SIDE_COLOURS = {"a": ("#0072b2", "#56b4e9", *style.COLOURS[1:5]), "b": ("#b36b00", "#f2c14e")}


def records_figure(
    sets: pd.DataFrame,
    moves: pd.DataFrame | None,
    lines: pd.DataFrame | None,
    display: Display | None,
) -> Figure:
    panels = 1 + (moves is not None) + (lines is not None)
    figure = style.new_figure(panels * _PANEL_HEIGHT)
    column = iter(figure.subplots(panels, squeeze=False)[:, 0])
    _draw_sets(next(column), sets)
    if display and moves is not None:
        named = moves.assign(action=moves["action"].map(display.action_name))
        order = [display.action_name(action) for action in sorted(set(moves["action"]))]
        _draw_sides(next(column), named, display, "action", order, "games", "first move")
    if display and lines is not None:
        order = lines["line"].unique().tolist()
        _draw_sides(next(column), lines, display, "line", order, "wins", "winning line")
    return figure


def _draw_sets(axes: Axes, sets: pd.DataFrame) -> None:
    style.plain_axes(axes, grid="y")
    edges, floor = np.arange(len(sets) + 1) + 0.5, np.zeros(len(sets))
    across = f"set of {sets['games'].max():,} games"
    axes.set_xlim(edges[0], edges[-1])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if "wins" not in sets:
        axes.stairs(sets["mean_return"], edges, baseline=None, color=style.COLOURS[0])
        _label(axes, across, "mean return")
        return
    for count, colour in _RESULT_COLOURS.items():
        top = floor + (sets[count] / sets["games"]).to_numpy()
        axes.stairs(top, edges, baseline=floor, fill=True, color=colour)
        floor = top
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _label(axes, across, "share of the set")
    style.legend_above(axes, list(axes.patches), ["a wins", "draw", "a loses"])


def _draw_sides(
    axes: Axes,
    table: pd.DataFrame,
    display: Display,
    key: str,
    order: Sequence[str],
    count: str,
    what: str,
) -> None:
    """A bar for each value of `key`, stacked by player and seat."""
    counts = table.pivot_table(count, key, ["player", "seat"], "sum", fill_value=0).loc[list(order)]
    if len(counts) > _MOST_BARS:
        counts = counts.loc[counts.sum(axis="columns").nlargest(_MOST_BARS).index]
        what += f" (the {_MOST_BARS} commonest)"
    style.plain_axes(axes, grid="y")
    floor, bars, names = np.zeros(len(counts)), [], []
    for (player, seat), heights in zip(counts.columns.to_numpy(), counts.to_numpy().T, strict=True):
        colours = _SIDE_COLOURS[player]
        colour = colours[seat % len(colours)]
        bars.append(axes.bar(counts.index, heights, bottom=floor, color=colour)[0])
        names.append(f"{player} as {display.seat_names[seat]}")
        floor = floor + heights
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    _label(axes, what, count)
    style.legend_above(axes, bars, names)


def _label(axes: Axes, across: str, up: str) -> None:
    axes.set_xlabel(across, fontsize=style.FONT_SIZE)
    axes.set_ylabel(up, fontsize=style.FONT_SIZE)
