"""Which of a network's weights a board selects, kept current from the cells that change."""

from typing import NamedTuple

import numpy as np

from selfplay_envs.board import PLAYABLE, UNREACHABLE
from selfplay_envs.model import Model
from selfplay_envs.native import Bytes, IntGrid, Ints, Native, SmallInts, inline

CONTENTS = 4  # of a cell: seat 0, seat 1, PLAYABLE, UNREACHABLE


class Pattern(NamedTuple):
    """Selects the weight at `first` plus one digit for each of its cells."""

    first: int
    cells: Ints
    digits: IntGrid  # [place in `cells`, content]; zero for UNREACHABLE


def stones_fall(model: Model) -> bool:
    return model.actions < model.board.size


def cell_maps(model: Model, symmetric: bool) -> IntGrid:
    """[symmetry, cell] -> the cell's image."""
    maps = model.action_maps if symmetric else model.action_maps[:1]
    if not stones_fall(model):
        return maps
    row, column = np.divmod(np.arange(model.board.size), model.board.columns)
    return row * model.board.columns + maps[:, column]


class Features(Native):
    """The entries from `first_entry[cell]` up to the next cell's are the patterns it bears on.

    Those are the patterns that hold the cell and, where stones fall, those that hold the cell
    above it, which a stone there makes playable.
    """

    size: int  # weights that can be selected
    board: Bytes  # the cells last shown
    selected: SmallInts  # [pattern] -> a weight, for that board
    first_entry: Ints
    patterns: SmallInts  # [entry]
    digits: SmallInts  # [content * entries + entry]
    jumps: SmallInts  # [seat * entries + entry] -> how far a move to the cell shifts the selection

    def __init__(self, model: Model, patterns: list[Pattern], size: int) -> None:
        cells = model.board.size
        entries = _entries(patterns, model.board.columns if stones_fall(model) else cells)
        self.size = size
        self.board = np.full(cells, UNREACHABLE, np.int8)
        self.selected = np.array([pattern.first for pattern in patterns], np.int32)
        self.first_entry = np.searchsorted(entries[0], np.arange(cells + 1))
        self.patterns = entries[1].astype(np.int32)
        digits, opened = entries[2:-1], entries[-1]
        self.digits = digits.astype(np.int32).ravel()
        self.jumps = (digits[:PLAYABLE] - digits[PLAYABLE] + opened).astype(np.int32).ravel()

    @inline
    def show(self, board: Bytes) -> None:
        for cell in range(len(self.board)):
            if board[cell] != self.board[cell]:
                self._change(cell, board[cell])

    @inline
    def _change(self, cell: int, content: int) -> None:
        patterns, digits, selected = self.patterns, self.digits, self.selected
        new, old = content * len(patterns), self.board[cell] * len(patterns)
        for entry in range(self.first_entry[cell], self.first_entry[cell + 1]):
            selected[patterns[entry]] += digits[new + entry] - digits[old + entry]
        self.board[cell] = content


def _entries(patterns: list[Pattern], cells_to_below: int) -> IntGrid:
    """Rows: cell, pattern, the cell's four digits, the PLAYABLE digit of the cell above."""
    cells = np.concatenate([pattern.cells for pattern in patterns])
    owners = np.repeat(np.arange(len(patterns)), [len(pattern.cells) for pattern in patterns])
    digits = np.concatenate([pattern.digits for pattern in patterns])
    pairs = np.concatenate([cells, cells + cells_to_below]) * len(patterns) + np.tile(owners, 2)
    pairs, entry = np.unique(pairs, return_inverse=True)
    entries = np.zeros((3 + CONTENTS, len(pairs)), np.int64)
    entries[:2] = np.divmod(pairs, len(patterns))
    entries[2:-1, entry[: len(cells)]] = digits.T
    entries[-1, entry[len(cells) :]] = digits[:, PLAYABLE]
    return entries[:, entries[2:].any(axis=0)]
