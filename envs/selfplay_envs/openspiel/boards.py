"""The OpenSpiel games whose text we know, and how to read each as a board."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from selfplay_envs.board_display import chess_board, falling_discs, go_board, noughts_and_crosses
from selfplay_envs.drawing import Cell, Grid, letters, numbers


class Board(NamedTuple):
    seat_names: tuple[str, str]
    read: Callable[[str, int | None], Grid]  # from a state's text, for a seat


def _owners(rows: list[str], marks: str) -> list[int | None]:
    """`marks` has the character of each seat."""
    return [marks.index(mark) if mark in marks else None for mark in "".join(rows)]


def _in_a_row(draw: Callable[..., Grid], text: str, seat: int | None) -> Grid:
    rows = text.split()
    return draw(_owners(rows, "xo"), len(rows[0]))


def _placed(rows: list[str]) -> list[Cell]:
    """An action is a cell, counted from the top left."""
    return [Cell(owner, action=at) for at, owner in enumerate(_owners(rows, "xo"))]


def _hex(text: str, seat: int | None) -> Grid:
    # The option string_rep="explicit" tells stones apart by the edges that they touch.
    plain = text.translate(str.maketrans("XyzOpq", "xxxooo", " "))
    rows = plain.split()
    names = numbers(range(1, len(rows) + 1))
    width = len(rows[0])
    return Grid(_placed(rows), width, "", "hexagons", names, letters(width), edges=(0, 1))


def _othello(text: str, seat: int | None) -> Grid:
    rows = [row.replace(" ", "") for row in re.findall(r"(?m)^\d ([-xo ]+) \d$", text)]
    black, white = ("".join(rows).count(mark) for mark in "xo")
    title = f"black {black}, white {white}"
    return Grid(_placed(rows), 8, title, row_names=numbers(range(1, 9)), column_names=letters(8))


def _go(text: str, seat: int | None) -> Grid:
    rows = re.findall(r"(?m)^ ?\d+ ([+XO]+)$", text)
    actions = np.arange(len(rows) ** 2).reshape(len(rows), -1)[::-1]  # they begin at the bottom
    return go_board(_owners(rows, "XO"), actions.ravel().tolist(), len(rows))


def _chess(text: str, seat: int | None) -> Grid:
    return chess_board(text, is_blacks_view=seat == 0)


def _moved_pieces(marks: str, text: str, seat: int | None) -> Grid:
    """Each row follows its name. `marks` has each seat's piece, and then any kings."""
    *lines, footer = text.split("\n\n")[0].rstrip().splitlines()
    files = footer.strip()
    rows = [line[-len(files) :] for line in lines]
    ranks = [line[: -len(files)].strip() for line in lines]
    cells = [
        Cell(kind % 2, text="♔", name="BW"[kind == 2] + "K") if kind in (2, 3) else Cell(kind)
        for kind in _owners(rows, marks)
    ]
    return Grid(cells, len(files), style="checkered", row_names=ranks, column_names=files)


_CROSSES, _BLACK_FIRST, _WHITE_FIRST = ("X", "O"), ("black", "white"), ("white", "black")
BOARDS = {
    "tic_tac_toe": Board(_CROSSES, partial(_in_a_row, noughts_and_crosses)),
    "mnk": Board(_CROSSES, partial(_in_a_row, noughts_and_crosses)),
    "connect_four": Board(_CROSSES, partial(_in_a_row, falling_discs)),
    "hex": Board(("blue", "red"), _hex),
    "othello": Board(_BLACK_FIRST, _othello),
    "go": Board(_BLACK_FIRST, _go),
    "chess": Board(_BLACK_FIRST, _chess),  # White opens, though it is seat 1
    "antichess": Board(_BLACK_FIRST, _chess),
    "breakthrough": Board(_BLACK_FIRST, partial(_moved_pieces, "bw")),
    "lines_of_action": Board(_BLACK_FIRST, partial(_moved_pieces, "xo")),
    "clobber": Board(_WHITE_FIRST, partial(_moved_pieces, "ox")),
    "checkers": Board(_WHITE_FIRST, partial(_moved_pieces, "o+8*")),
}
