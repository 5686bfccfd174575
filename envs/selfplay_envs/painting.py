"""Paints a drawing or text as a picture, for `rgb_array` and for recordings."""

import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from selfplay_envs.drawing import Drawing, Frame
from selfplay_envs.layout import CHARACTER_WIDTH, INK, PAPER, Box, Figure, Layout, Polygon

SIDE = 480  # in pixels
_PADDING, _LARGEST_TEXT, _SMALLEST_TEXT = 12, 28, 7
_NOTE_TEXT = 1 / 30  # of the side
_LINE_HEIGHT = 1.25
_WIDEST_LINE = 90
# Pillow does not smooth edges, so figures are painted this much larger and then shrunk.
_OVERSAMPLING = 2


@cache
def font(size: int, name: str = "DejaVuSans") -> ImageFont.FreeTypeFont:
    """One of those that come with matplotlib, which have suits and chessmen."""
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
    return ImageFont.truetype(path, max(1, size), layout_engine=ImageFont.Layout.BASIC)


def paint(frame: Frame, seat_names: Sequence[str], side: int = SIDE) -> np.ndarray:
    """[row, column, RGB] bytes, in a square. A frame that is a picture stays as it is."""
    if isinstance(frame, np.ndarray):
        return frame
    if isinstance(frame, Drawing) and frame.grids:
        return np.array(_paint_drawing(frame, seat_names, side))
    return np.array(_paint_text(frame.text if isinstance(frame, Drawing) else frame, side))


def _wrapped(text: str, width: int) -> list[str]:
    lines = text.expandtabs().splitlines()
    return [part for line in lines for part in textwrap.wrap(line, width) or [""]]


def _paint_text(text: str, side: int) -> Image.Image:
    lines, room = _wrapped(text, _WIDEST_LINE) or [""], side - 2 * _PADDING
    across, down = max(1, *map(len, lines)) * CHARACTER_WIDTH, len(lines) * _LINE_HEIGHT
    size = int(np.clip(room / max(across, down), _SMALLEST_TEXT, _LARGEST_TEXT))
    picture = Image.new("RGB", (side, side), PAPER)
    canvas = ImageDraw.Draw(picture)
    for number, line in enumerate(lines[: side // size]):
        top = _PADDING + number * size * _LINE_HEIGHT
        canvas.text((_PADDING, top), line, INK, font(size, "DejaVuSansMono"))
    return picture


def _paint_drawing(drawing: Drawing, seat_names: Sequence[str], side: int) -> Image.Image:
    layout, room = Layout(drawing, seat_names), side - 2 * _PADDING
    size = round(side * _NOTE_TEXT)
    notes = _wrapped(drawing.text, int(room / (0.55 * size)))[:10]
    line_height = size * _LINE_HEIGHT
    height = room - len(notes) * line_height
    scale = _OVERSAMPLING * min(room / layout.width, height / layout.height)
    board = Image.new("RGB", (round(layout.width * scale), round(layout.height * scale)), PAPER)
    canvas = ImageDraw.Draw(board)
    for figure in layout.figures:
        _paint_figure(canvas, figure, scale)
    board = board.reduce(_OVERSAMPLING)

    picture = Image.new("RGB", (side, side), PAPER)
    picture.paste(board, ((side - board.width) // 2, _PADDING + int(height - board.height) // 2))
    canvas = ImageDraw.Draw(picture)
    for number, line in enumerate(notes):
        top = _PADDING + height + number * line_height
        canvas.text((side / 2, top), line, INK, font(size), anchor="ma")
    return picture


def _paint_figure(canvas: ImageDraw.ImageDraw, figure: Figure, scale: float) -> None:
    if isinstance(figure, Polygon):
        canvas.polygon([(x * scale, y * scale) for x, y in figure.points], figure.fill)
    elif isinstance(figure, Box):
        x, y, width, height, radius = (round(scale * number) for number in figure[:5])
        corners = x - width // 2, y - height // 2, x + width // 2, y + height // 2
        canvas.rounded_rectangle(corners, radius, figure.fill, figure.outline, _OVERSAMPLING)
    else:
        size = font(round(figure.size * scale))
        canvas.text((figure.x * scale, figure.y * scale), figure.text, figure.fill, size, "mm")
