"""The look that the plots share. Nothing here touches pyplot or matplotlib's settings."""

import io
import re
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from selfplay.terminal import printable

# Narrow enough to be read on a phone. A wide page puts two side by side.
WIDTH = 4.8
# Okabe and Ito's colours, which colour-blind readers can tell apart, then some of Paul Tol's.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#332288", "#999933", "#882255", "#44aa99", "#aa4499", "#661100"),
)
# For opponents that are none of the run's agents: a grey, then pale colours that no agent has.
PALE_COLOURS = ("#bbbbbb", "#bbccee", "#eedd88", "#ffaabb", "#cceeaa", "#ddccee", "#555555")
FONT_SIZE = 9
_NOTEBOOK_DPI = 130
_LINE_HEIGHT = 0.17  # inches
_MOST_LINES = 4
_NAME_WIDTH = 22
_TITLE_WIDTH = 48
_LEGEND_WIDTH = 58  # characters


class _Figure(Figure):
    """A notebook draws a plain figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=_NOTEBOOK_DPI)
        return picture.getvalue()


def tint(colour: str, white: float) -> str:
    red, green, blue = (part + white * (1 - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))


def new_figure(height: float) -> Figure:
    return _Figure(figsize=(WIDTH, height), layout="constrained")


def plain_axes(axes: Axes, grid: str) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#999999")
    axes.tick_params(labelsize=FONT_SIZE, color="#999999")
    (axes.xaxis if grid == "x" else axes.yaxis).grid(color="#e8e8e8")
    axes.set_axisbelow(True)
    return axes


def set_title(figure: Figure, title: str) -> None:
    shown = literal(title[0].upper() + title[1:], _TITLE_WIDTH)  # it may name a user's player
    figure.suptitle(shown, fontsize=FONT_SIZE + 2, fontweight="bold")


def count_training(axes: Axes, unit: str) -> None:
    is_count = unit != "minutes"
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=is_count, steps=[1, 2, 2.5, 5, 10]))
    if is_count:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel(f"{unit} of training", fontsize=FONT_SIZE)


def title_panel(axes: Axes, title: str) -> None:
    axes.set_title(literal(title, _TITLE_WIDTH), loc="left", fontsize=FONT_SIZE, fontweight="bold")


def _lines(name: str, width: int) -> list[str]:
    """Broken after a separator where there is one. A very long name loses its middle."""
    lines = re.findall(rf".{{1,{width}}}$|.{{{width // 3},{width - 1}}}[, _/]|.{{{width}}}", name)
    if len(lines) > _MOST_LINES:
        lines[1 : 2 - _MOST_LINES] = [lines[1] + "…"]
    return lines


def literal(name: str, width: int = _NAME_WIDTH) -> str:
    """A name on a few lines, never read as mathematics."""
    return "\n".join(_lines(printable(name), width)).replace("$", r"\$")


def rows_height(names: Sequence[str]) -> float:
    tallest = max(len(_lines(name, _NAME_WIDTH)) for name in names)
    return len(names) * _LINE_HEIGHT * max(2.1, tallest)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """One row for each name, from the top."""
    axes.set_yticks(range(len(names)), [literal(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def legend_columns(names: Sequence[str]) -> int:
    return max(1, min(len(names), _LEGEND_WIDTH // (max(map(len, names)) + 4)))


def legend_height(names: Sequence[str]) -> float:
    return 1.2 * _LINE_HEIGHT * -(-len(names) // legend_columns(names))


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
