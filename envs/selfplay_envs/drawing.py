"""How a game says what it looks like: grids of cells, with pieces on them.

One drawing serves the terminal, the browser and recordings. This module writes it as text, and
`layout` turns it into shapes.
"""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, get_args

import numpy as np

from selfplay_envs.errors import unknown

Shape = Literal["disc", "ring", "square", "frame", "cross", "card", "die"]
Style = Literal["squares", "checkered", "lines", "hexagons", "plain"]
Colour = int | str  # a seat, which has a colour of its own, or a CSS colour such as "white"

_SEAT_MARKS = "XO@#%&"


@dataclass(frozen=True)
class Cell:
    """A place in a grid. It holds a piece if it has a colour."""

    colour: Colour | None = None
    shape: Shape = "disc"
    text: str = ""  # written on it; a die shows so many pips
    action: int | None = None  # what a click on it plays, whenever that is legal
    size: float = 1.0  # of the piece, from 0 to 1
    name: str = ""  # what a terminal prints for it, if its text and colour do not say enough

    def __post_init__(self) -> None:
        if self.shape not in get_args(Shape):
            raise ValueError(unknown("shape", self.shape, get_args(Shape)))
        # A game's numbers usually come from its state, as NumPy's integers.
        if not isinstance(self.colour, str | None):
            object.__setattr__(self, "colour", operator.index(self.colour))
            if self.colour < 0:
                raise ValueError(f"{self.colour} is no seat; an empty cell has the colour None")
        if self.action is not None:
            object.__setattr__(self, "action", operator.index(self.action))
        object.__setattr__(self, "text", str(self.text))

    def describe(self, seat_names: Sequence[str]) -> str:
        """In words, for a person who cannot see it."""
        if self.name or self.text:
            return " ".join((self.name or self.text).split())
        if isinstance(self.colour, int):
            return seat_names[self.colour]
        return "empty" if self.colour is None else f"{self.colour} {self.shape}"


@dataclass(frozen=True)
class Grid:
    """Cells row by row from the top left, in one row unless `columns` is given."""

    cells: Sequence[Cell]
    columns: int = 0
    title: str = ""
    style: Style = "squares"
    row_names: Sequence[str] = ()
    column_names: Sequence[str] = ()
    edges: tuple[Colour, Colour] | None = None  # of the top and bottom, and of the two sides

    def __post_init__(self) -> None:
        if self.style not in get_args(Style):
            raise ValueError(unknown("style", self.style, get_args(Style)))
        object.__setattr__(self, "cells", tuple(self.cells))
        object.__setattr__(self, "columns", int(self.columns) or max(1, len(self.cells)))
        if strangers := [cell for cell in self.cells if not isinstance(cell, Cell)]:
            raise TypeError(f"a Grid holds a flat list of Cell, and not {strangers[0]!r}")

    @property
    def rows(self) -> int:
        return max(1, -(-len(self.cells) // self.columns))

    @property
    def has_coordinates(self) -> bool:
        return len(self.column_names) > 0

    def labelled_cells(self) -> dict[int, int]:
        """[action] -> the index of the cell that stands for it.

        Where several cells have one action, as a column does, that is the last empty one.
        """
        found: dict[int, int] = {}
        for index, cell in enumerate(self.cells):
            if cell.action is not None and (cell.colour is None or cell.action not in found):
                found[cell.action] = index
        return found


class Drawing:
    """Grids, one below another, and then some lines of text."""

    def __init__(self, *grids: Grid, text: str = "") -> None:
        if strangers := [grid for grid in grids if not isinstance(grid, Grid)]:
            raise TypeError(f"a Drawing holds Grids, and not a {type(strangers[0]).__name__}")
        self.grids, self.text = grids, str(text)

    def __repr__(self) -> str:
        return f"Drawing(*{self.grids!r}, text={self.text!r})"

    @property
    def cells(self) -> list[Cell]:
        return [cell for grid in self.grids for cell in grid.cells]

    def as_text(self, seat_names: Sequence[str], legal: Mapping[int, str]) -> str:
        """An empty cell shows the name of its action, if that is among the `legal` ones."""
        parts = [_grid_as_text(grid, legal) for grid in self.grids]
        has_marks = any(
            isinstance(cell.colour, int) and not (cell.name or cell.text) for cell in self.cells
        )
        key = [
            f"{_mark_of(seat)} is {name}"
            for seat, name in enumerate(seat_names)
            if has_marks and name != _mark_of(seat)
        ]
        lines = [*parts, ", ".join(key) + "." if key else "", self.text]
        return "\n".join(line for line in lines if line)


# What a game's `render` may give: a drawing, text, or a picture as [row, column, RGB] bytes.
Frame = Drawing | str | np.ndarray


def as_frame(rendered: object) -> Frame:
    """What a `render` has returned. A picture may have alpha, or fractions in place of bytes."""
    if isinstance(rendered, Grid):
        return Drawing(rendered)
    if isinstance(rendered, np.ndarray) and rendered.ndim == 3 and rendered.shape[2] in (3, 4):
        is_fractions = rendered.dtype.kind != "u" and rendered.max() <= 1
        return (rendered[..., :3] * (255 if is_fractions else 1)).astype(np.uint8)
    return rendered if isinstance(rendered, Drawing) else str(rendered)


def actions_on(frame: Frame | None) -> set[int]:
    """Those that a click on one of its cells plays."""
    cells = frame.cells if isinstance(frame, Drawing) else []
    return {cell.action for cell in cells if cell.action is not None}


def letters(count: int) -> list[str]:
    """Names for the columns of a board."""
    return [chr(ord("a") + column) for column in range(count)]


def numbers(values: Iterable[int]) -> list[str]:
    return [str(value) for value in values]


def _mark_of(seat: int) -> str:
    return _SEAT_MARKS[seat] if seat < len(_SEAT_MARKS) else f"P{seat}"


def _cell_as_text(cell: Cell) -> str:
    if cell.name or cell.text:
        return cell.name or cell.text
    if cell.colour is None:
        return "."
    return _mark_of(cell.colour) if isinstance(cell.colour, int) else cell.colour


def _grid_as_text(grid: Grid, legal: Mapping[int, str]) -> str:
    marks = [_cell_as_text(cell) for cell in grid.cells]
    for action, index in grid.labelled_cells().items():
        if action in legal and marks[index] == "." and not grid.has_coordinates:
            marks[index] = legal[action]
    if grid.rows == 1 and not grid.has_coordinates:
        line = " ".join(" ".join(marks).split())
        return f"{grid.title}: {line}" if grid.title else line

    header = [[*grid.column_names]] if grid.has_coordinates else []
    rows = [marks[start : start + grid.columns] for start in range(0, len(marks), grid.columns)]
    width = max(len(part) for mark in [*marks, *grid.column_names] for part in mark.split("\n"))
    height = max(mark.count("\n") + 1 for mark in marks)
    width += 2 * (height > 1)
    is_slanted = grid.style == "hexagons"
    width |= is_slanted  # an odd width lets each row shift by half a cell
    names = [""] * len(header) + [*grid.row_names] + [""] * len(rows)
    margin = max(map(len, names), default=0)
    lines = [f"{grid.title}:"] if grid.title else []
    for number, (row, name) in enumerate(zip(header + rows, names, strict=False)):
        indent = " " * (number * (width + 1) // 2 if is_slanted else 0)
        start = indent + (name.rjust(margin) + " " if margin else "")
        for words in zip_longest(*(mark.split("\n") for mark in row), fillvalue=""):
            lines.append((start + " ".join(word.rjust(width) for word in words)).rstrip())
        if height > 1:
            lines.append("")
    return "\n".join(lines)
