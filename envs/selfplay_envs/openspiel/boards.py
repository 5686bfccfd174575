"""The OpenSpiel games whose text we know: how to read each as a board, and its seats' names."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from selfplay_envs.board_display import chess_board, falling_discs, go_board, noughts_and_crosses
from selfplay_envs.drawing import Cell, Grid, letters, numbers


def _owners(rows: list[str], marks: str) -> list[int | None]:
    """`marks` has the character of each seat."""
    return [marks.index(mark) if mark in marks else None for mark in "".join(rows)]


def _in_a_row(text: str, seat: int | None) -> Grid:
    """A move is named by its row and column, from 0."""
    rows = text.split()
    board = noughts_and_crosses(_owners(rows, "xo"), len(rows[0]))
    row_names, column_names = numbers(range(board.rows)), numbers(range(board.columns))
    return replace(board, row_names=row_names, column_names=column_names)


def _connect_four(text: str, seat: int | None) -> Grid:
    rows = text.split()
    return falling_discs(_owners(rows, "xo"), len(rows[0]))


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
    kings = {2: Cell(0, text="♔", name="WK"), 3: Cell(1, text="♔", name="BK")}
    cells = [kings[kind] if kind in kings else Cell(kind) for kind in _owners(rows, marks)]
    return Grid(cells, len(files), style="checkered", row_names=ranks, column_names=files)


# Each reads a state's text, for a seat.
BOARDS: dict[str, Callable[[str, int | None], Grid]] = {
    "antichess": _chess,
    "breakthrough": partial(_moved_pieces, "bw"),
    "checkers": partial(_moved_pieces, "o+8*"),
    "chess": _chess,
    "clobber": partial(_moved_pieces, "ox"),
    "connect_four": _connect_four,
    "go": _go,
    "hex": _hex,
    "lines_of_action": partial(_moved_pieces, "xo"),
    "mnk": _in_a_row,
    "othello": _othello,
    "tic_tac_toe": _in_a_row,
}

# As the boards or OpenSpiel's own text call them. In chess, White opens from seat 1.
_GAMES_BY_SEAT_NAMES = {
    "X O": """amazons backgammon connect_four dark_hex dark_hex_ir latent_ttt mnk phantom_ttt
        python_tic_tac_toe tic_tac_toe twixt ultimate_tic_tac_toe""",
    "O @": "havannah pentago y",
    "blue red": "hex",
    "black white": """antichess breakthrough chess crazyhouse cursor_go dark_chess go gomoku
        kriegspiel lines_of_action othello phantom_go rbc""",
    "white black": "checkers clobber hive nine_mens_morris",
    "North East South West": "bridge euchre hearts spades",
}
SEAT_NAMES = {
    game: tuple(names.split())
    for names, games in _GAMES_BY_SEAT_NAMES.items()
    for game in games.split()
}
