"""The look that the plots share. Nothing here touches pyplot or matplotlib's settings."""

import textwrap
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

# Narrow enough to be read on a phone. A wide page puts two side by side.
WIDTH = 4.8
LINE_HEIGHT = 0.17
# Okabe and Ito's colours, which colour-blind readers can tell apart, then some of Paul Tol's.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442"),
    *("#332288", "#999933", "#882255", "#bbccee", "#999999"),
)
FONT_SIZE = 9
_NAME_WIDTH = 22
_LEGEND_WIDTH = 56  # characters


def new_figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), layout="constrained")


def plain_axes(axes: Axes, grid: str) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#999999")
    axes.tick_params(labelsize=FONT_SIZE, color="#999999")
    (axes.xaxis if grid == "x" else axes.yaxis).grid(color="#e8e8e8")
    axes.set_axisbelow(True)
    return axes


def set_title(figure: Figure, title: str) -> None:
    figure.suptitle(title[0].upper() + title[1:], fontsize=FONT_SIZE + 2, fontweight="bold")


def count_games(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("training games", fontsize=FONT_SIZE)


def literal(name: str, width: int = _NAME_WIDTH) -> str:
    """A name on at most two lines, and never read as mathematics."""
    if len(name) > 2 * width:
        name = f"{name[: width - 1]}…{name[-width:]}"
    lines = textwrap.wrap(name.replace(",", ", "), width)
    if len(name) <= width or len(lines) > 2:
        lines = [name[:width], name[width:]]
    return "\n".join(filter(None, lines)).replace(", ", ",").replace("$", r"\$")


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """One row for each name, from the top."""
    axes.set_yticks(range(len(names)), [literal(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def legend_columns(names: Sequence[str]) -> int:
    return max(1, min(len(names), _LEGEND_WIDTH // (max(map(len, names)) + 4)))


def legend_height(names: Sequence[str]) -> float:
    return 1.2 * LINE_HEIGHT * -(-len(names) // legend_columns(names))


def legend_above(axes: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    axes.legend(
        handles,
        [literal(name, _LEGEND_WIDTH - 10) for name in names],
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=legend_columns(names),
        fontsize=FONT_SIZE,
        frameon=False,
        borderaxespad=0,
        handlelength=1,
        handletextpad=0.5,
        columnspacing=1,
    )
