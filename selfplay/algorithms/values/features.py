"""Which of a network's weights a board selects, kept current from the cells that change."""

from typing import NamedTuple

import numpy as np

from selfplay.algorithms.values.cells import Cells, LineCells
from selfplay_envs.board import PLAYABLE
from selfplay_envs.native import Bytes, IntGrid, Ints, Native, SmallInts, inline


class Pattern(NamedTuple):
    """Selects the weight at `first` plus one digit for each of its cells."""

    first: int
    cells: Ints
    digits: IntGrid  # [place in `cells`, content]; zero for the blank content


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
    # Only in a line game, where a move fills one cell:
    jumps: SmallInts  # [seat * entries + entry] -> how far a move to the cell shifts the selection

    def __init__(self, cells: Cells, patterns: list[Pattern], size: int) -> None:
        falls = isinstance(cells, LineCells) and cells.stones_fall
        entries = _entries(patterns, cells.columns if falls else 0)
        self.size = size
        self.board = np.full(cells.size, cells.blank, np.int8)
        self.selected = np.array([pattern.first for pattern in patterns], np.int32)
        self.first_entry = np.searchsorted(entries[0], np.arange(cells.size + 1))
        self.patterns = entries[1].astype(np.int32)
        digits, opened = entries[2:-1], entries[-1]
        self.digits = digits.astype(np.int32).ravel()
        self.jumps = np.zeros(0, np.int32)
        if isinstance(cells, LineCells):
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
    """Rows: cell, pattern, the cell's digits, and if stones fall the PLAYABLE digit above."""
    cells = np.concatenate([pattern.cells for pattern in patterns])
    owners = np.repeat(np.arange(len(patterns)), [len(pattern.cells) for pattern in patterns])
    digits = np.concatenate([pattern.digits for pattern in patterns])
    pairs = np.concatenate([cells, cells + cells_to_below]) * len(patterns) + np.tile(owners, 2)
    pairs, entry = np.unique(pairs, return_inverse=True)
    entries = np.zeros((3 + digits.shape[1], len(pairs)), np.int64)
    entries[:2] = np.divmod(pairs, len(patterns))
    entries[2:-1, entry[: len(cells)]] = digits.T
    if cells_to_below:
        entries[-1, entry[len(cells) :]] = digits[:, PLAYABLE]
    return entries[:, entries[2:].any(axis=0)]
