"""Turns a drawing into boxes, polygons and labels, which a browser or `painting` then fills in.

A cell is one unit wide, x runs to the right and y runs down.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from PIL import ImageColor

from selfplay_envs.drawing import Cell, Colour, Drawing, Grid

PAPER, INK = "#faf9f5", "#1d2330"
CHARACTER_WIDTH = 0.62  # of a font's size, roughly
_SOFT, _RED = "#646b78", "#c8281e"
_TILE, _DARK_TILE, _LINE = "#e6dfcf", "#c9b995", "#9c8c68"
_SEAT_COLOURS = ("#0072b2", "#e2701d", "#009e73", "#cc79a7", "#d9b800", "#7a5fd0")
_NAMED_COLOURS = {"black": "#16181d", "white": "#ffffff", "blue": "#0072b2", "red": "#d6402b"}

_MARGIN, _CARD_HEIGHT = 0.12, 1.35
_HEXAGON_ROW = math.sqrt(3) / 2
_LEAST_TITLED_WIDTH = 5
# The pips of each face of a die, as places in a square of three by three.
_PIPS = {"1": "4", "2": "26", "3": "246", "4": "0268", "5": "02468", "6": "023568"}


class Box(NamedTuple):
    """A rectangle about its centre. With the greatest radius for its corners, it is a disc."""

    x: float
    y: float
    width: float
    height: float
    radius: float
    fill: str
    outline: str | None = None


class Polygon(NamedTuple):
    points: list[tuple[float, float]]
    fill: str


class Label(NamedTuple):
    x: float
    y: float
    text: str
    size: float
    fill: str


Figure = Box | Polygon | Label


class Place(NamedTuple):
    """Where a cell is, by its centre."""

    grid: Grid
    number: int  # among the cells of its grid
    x: float
    y: float
    height: float


def colour_of(colour: Colour, seat_names: Sequence[str]) -> str:
    """As #rrggbb. A seat that is named after a colour, such as "black", has that colour."""
    if isinstance(colour, str):
        red, green, blue = ImageColor.getrgb(_NAMED_COLOURS.get(colour, colour))[:3]
        return f"#{red:02x}{green:02x}{blue:02x}"
    if colour >= len(seat_names):
        raise ValueError(f"a cell has the colour of seat {colour}, but seats count from 0")
    if seat_names[colour].lower() in ImageColor.colormap:
        return colour_of(seat_names[colour].lower(), seat_names)
    return _SEAT_COLOURS[colour % len(_SEAT_COLOURS)]


class Layout:
    """The figures of a drawing's grids, from back to front, and the places of their cells."""

    def __init__(self, drawing: Drawing, seat_names: Sequence[str]) -> None:
        self._seat_names = seat_names
        self.figures: list[Figure] = []
        self.places: list[Place] = []
        widths = [_extent(grid)[0] + 2 * _border(grid) for grid in drawing.grids]
        has_titles = any(grid.title for grid in drawing.grids)
        self.width = max([*widths, _LEAST_TITLED_WIDTH if has_titles else 1])
        self.height = 0.0
        for grid in drawing.grids:
            self._add(grid)

    def _add(self, grid: Grid) -> None:
        """Below all that there is so far."""
        if grid.title:
            size = _fitted(grid.title, self.width / 24, self.width)
            self.figures.append(Label(self.width / 2, self.height + size, grid.title, size, INK))
            self.height += 1.6 * size
        (width, height), border = _extent(grid), _border(grid)
        left, top = (self.width - width) / 2, self.height + border
        places = [_place(grid, index, left, top) for index in range(len(grid.cells))]
        if grid.edges:
            self.figures += self._edges(grid.edges, places)
        self.figures += [figure for place in places for figure in _tile(place)]
        self.figures += [figure for place in places for figure in self._piece(place)]
        self.figures += _coordinates(grid, places)
        self.places += places
        self.height = top + height + (border if grid.edges else _MARGIN)

    def _edges(self, colours: tuple[Colour, Colour], places: list[Place]) -> Iterator[Figure]:
        """Four triangles behind the board, of which only the rims show."""
        grid = places[0].grid
        first, last = places[0], places[-1]
        is_slanted = grid.style == "hexagons"
        out, up = (0.9, 0.74) if is_slanted else (0.66, 0.66)
        lean = up / math.sqrt(3) if is_slanted else 0.0
        width = grid.columns - 1 + 2 * out
        left, right = first.x - out - lean, last.x + out + lean
        top, bottom = first.y - up, last.y + up
        corners = [(left, top), (left + width, top), (right, bottom), (right - width, bottom)]
        centre = (left + right) / 2, (top + bottom) / 2
        for side in range(4):
            fill = colour_of(colours[side % 2], self._seat_names)
            yield Polygon([corners[side], corners[(side + 1) % 4], centre], fill)
        for place in places:
            yield _hexagon(place, 1.03, PAPER) if is_slanted else _square(place, 1.02, 0, PAPER)

    def _piece(self, place: Place) -> Iterator[Figure]:
        cell = place.grid.cells[place.number]
        fill = _TILE if cell.colour is None else colour_of(cell.colour, self._seat_names)
        if cell.colour is not None:
            yield from _shape(cell, place, fill)
        is_solid = cell.shape not in ("ring", "frame", "cross")
        ink = PAPER if is_solid and _is_dark(fill) else INK
        if cell.shape == "die" and cell.text in _PIPS:
            step = 0.22 * cell.size
            for row, column in (divmod(int(pip), 3) for pip in _PIPS[cell.text]):
                x, y = place.x + (column - 1) * step, place.y + (row - 1) * step
                yield Box(x, y, 0.7 * step, 0.7 * step, step, ink)
        elif cell.text:
            is_red = ink == INK and not {"♥", "♦"}.isdisjoint(cell.text)
            size = _fitted(cell.text, 0.6 * cell.size, 0.58 * cell.size)
            yield Label(place.x, place.y, cell.text, size, _RED if is_red else ink)


def _fitted(text: str, size: float, room: float) -> float:
    return min(size, room / (CHARACTER_WIDTH * max(1, len(text))))


def _is_dark(fill: str) -> bool:
    return sum(ImageColor.getrgb(fill)) < 420


def _row_height(grid: Grid) -> float:
    if grid.style == "hexagons":
        return _HEXAGON_ROW
    return _CARD_HEIGHT if any(cell.shape == "card" for cell in grid.cells) else 1.0


def _extent(grid: Grid) -> tuple[float, float]:
    if grid.style == "hexagons":
        return grid.columns + (grid.rows - 1) / 2, (grid.rows + 1 / 3) * _HEXAGON_ROW
    return grid.columns, grid.rows * _row_height(grid)


def _name_size(grid: Grid) -> float:
    """Larger boards are drawn smaller, so their coordinates take more of a cell."""
    return min(0.55, 0.15 + _extent(grid)[0] / 45)


def _border(grid: Grid) -> float:
    has_names = grid.has_coordinates or len(grid.row_names) > 0
    return _MARGIN + (0.35 if grid.edges else 0) + (1.4 * _name_size(grid) if has_names else 0)


def _place(grid: Grid, index: int, left: float, top: float) -> Place:
    (row, column), height = divmod(index, grid.columns), _row_height(grid)
    if grid.style == "hexagons":
        return Place(
            grid, index, left + column + (row + 1) / 2, top + (row + 2 / 3) * height, height
        )
    return Place(grid, index, left + column + 0.5, top + (row + 0.5) * height, height)


def _coordinates(grid: Grid, places: list[Place]) -> Iterator[Label]:
    size = _name_size(grid)
    gap = 0.8 * size + (0.35 if grid.edges else 0)
    lean = 0.5 if grid.style == "hexagons" else 0
    for place, name in zip(places, grid.column_names, strict=False):
        y = place.y - place.height / 2 - gap
        yield Label(place.x - lean, y, name, _fitted(name, size, 0.95), _SOFT)
    for place, name in zip(places[:: grid.columns], grid.row_names, strict=False):
        yield Label(
            place.x - 0.55 - lean / 2 - gap, place.y, name, _fitted(name, size, 1.4 * size), _SOFT
        )


def _square(place: Place, side: float, radius: float, fill: str, outline: str | None = None) -> Box:
    return Box(place.x, place.y, side, side, radius, fill, outline)


def _hexagon(place: Place, width: float, fill: str) -> Polygon:
    radius, angles = width / math.sqrt(3), [corner * math.pi / 3 for corner in range(6)]
    points = [(place.x + radius * math.sin(a), place.y + radius * math.cos(a)) for a in angles]
    return Polygon(points, fill)


def _tile(place: Place) -> Iterator[Figure]:
    """What lies under a cell's piece."""
    grid, (row, column) = place.grid, divmod(place.number, place.grid.columns)
    if grid.cells[place.number].shape == "card":
        yield Box(place.x, place.y, 0.88, place.height - 0.12, 0.08, _TILE)
    elif grid.style == "squares":
        yield _square(place, 0.94, 0.1, _TILE)
    elif grid.style == "checkered":
        yield _square(place, 1.0, 0, _DARK_TILE if (grid.rows - row + column) % 2 else _TILE)
    elif grid.style == "hexagons":
        yield _hexagon(place, 0.94, _TILE)
    elif grid.style == "lines":
        yield _square(place, 1.01, 0, _TILE)
        if column:
            yield Box(place.x - 0.5, place.y, 1.0, 0.04, 0, _LINE)
        if row:
            yield Box(place.x, place.y - 0.5, 0.04, 1.0, 0, _LINE)


def _shape(cell: Cell, place: Place, fill: str) -> Iterator[Figure]:
    outline = None if _is_dark(fill) else _SOFT
    side = cell.size * (0.92 if place.grid.style == "lines" else 0.8)
    if cell.shape == "card":
        yield Box(place.x, place.y, 0.88, place.height - 0.12, 0.08, fill, outline)
    elif cell.shape == "cross":
        arm = [(0, -0.11), (0.28, -0.39), (0.39, -0.28)]
        turns = [(x + 1j * y) * 1j**turn * side for turn in range(4) for x, y in arm]
        yield Polygon([(place.x + each.real, place.y + each.imag) for each in turns], fill)
    else:
        roundness = 0.5 if cell.shape in ("disc", "ring") else 0.12
        yield _square(place, side, roundness * side, fill, outline)
        if cell.shape in ("ring", "frame"):
            yield _square(place, 0.58 * side, 0.58 * roundness * side, _TILE, outline)
