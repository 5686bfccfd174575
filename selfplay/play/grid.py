"""Finds out from sample games whether a game is played on a board, and how to read that.

A guess says how an observation is laid out, and whether an action is a cell or a column. It stands
if some entries of the observation always mark the cell just played, and never an empty one. So a
click plays the cell on which the stone then appears, however the game itself draws its board.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from selfplay.play.table import Move

EMPTY = -1
_MOST_CELLS, _MOST_PLANES, _MOST_VALUES = 1024, 64, 8
_MOST_SAMPLED_NUMBERS = 4_000_000
_NEARLY_ALL, _CLEARLY_MORE = 0.9, 1.25


def numbers_in(observation: Any) -> np.ndarray:
    """The part of an observation that may be a board. It is empty if there is none."""
    if isinstance(observation, Mapping):
        parts = (numbers_in(part) for name, part in observation.items() if "mask" not in str(name))
        return max(parts, key=np.size, default=np.zeros(0))
    is_numeric = isinstance(observation, np.ndarray) and observation.dtype.kind in "biuf"
    return observation.astype(np.float32) if is_numeric else np.zeros(0)


class Sample(NamedTuple):
    """The table just after a move."""

    move: Move
    ply: int  # the earlier moves in its game
    seen: list[np.ndarray]  # [seat]
    legal: list[int]


@dataclass(frozen=True)
class _Layout:
    entries: np.ndarray  # [row, column, plane] -> a place in the flattened observation
    falls: bool  # an action is a column, and not a cell
    values: np.ndarray

    def features(self, seen: np.ndarray) -> np.ndarray:
        """bool [..., cell, feature]: for each plane, whether it has each value, or is not 0."""
        planes = seen[..., self.entries.reshape(-1, self.entries.shape[2]), None]
        tests = np.concatenate([planes == self.values, planes != 0], axis=-1)
        return tests.reshape(*tests.shape[:-2], -1)


@dataclass(frozen=True)
class Grid:
    """Cell c is in row c // columns, from the top left. Actions beyond the board are no cells."""

    _layout: _Layout
    # For each viewer and last mover, bool [owner, feature]. PettingZoo's Go needs the last mover.
    _marks: dict[tuple[int, int], np.ndarray]
    has_owners: bool  # if not, the pieces are everybody's, and all count as seat 0's

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.entries.shape[:2]

    @property
    def falls(self) -> bool:
        return self._layout.falls

    def action_at(self, cell: int) -> int:
        return cell % self.shape[1] if self.falls else cell

    def owners(self, observation: Any, seat: int, last_mover: int | None) -> np.ndarray:
        """[cell] -> a seat, or EMPTY."""
        usual = self._marks[max(key for key in self._marks if key[0] == seat)]
        marks = usual if last_mover is None else self._marks.get((seat, last_mover), usual)
        held = self._layout.features(numbers_in(observation).ravel()) @ marks.T
        return np.where(held.any(axis=1), held.argmax(axis=1), EMPTY)


def _arrangements(shape: tuple[int, ...], actions: int) -> Iterator[np.ndarray]:
    places = np.arange(math.prod(shape))
    if len(shape) in (2, 3):
        whole = np.atleast_3d(places.reshape(shape))
        yield from (whole, np.moveaxis(whole, 0, 2))
    for side in {math.isqrt(actions), math.isqrt(actions // 2)} - {0}:
        planes = places[: len(places) - len(places) % side**2]
        yield planes.reshape(side, side, -1)
        yield np.moveaxis(planes.reshape(-1, side, side), 0, 2)


def _layouts(shape: tuple[int, ...], actions: int, values: np.ndarray) -> Iterator[_Layout]:
    for upright in _arrangements(shape, actions):
        for entries in (upright, upright.swapaxes(0, 1)):
            rows, columns, planes = entries.shape
            if min(rows, columns) < 2 or rows * columns > _MOST_CELLS:
                continue
            if not 0 < planes <= _MOST_PLANES:
                continue
            if actions == columns:
                yield from (_Layout(each, True, values) for each in (entries, entries[::-1]))
            elif rows * columns <= actions <= 2 * rows * columns + 2:
                yield _Layout(entries, False, values)


class _Expected(NamedTuple):
    """What a layout says of the samples."""

    played: np.ndarray  # [sample] -> the cell just played, or -1
    latest: np.ndarray  # [sample, seat] -> the cell that it played last, or -1
    empty: np.ndarray  # bool [sample, cell]: it is known to be empty


def _expected(layout: _Layout, samples: Sequence[Sample], seats: int) -> _Expected:
    rows, columns, _ = layout.entries.shape
    played, latest = np.full(len(samples), -1), np.full((len(samples), seats), -1)
    empty = np.zeros((len(samples), rows * columns), bool)
    for index, ((seat, action), ply, _, legal) in enumerate(samples):
        if ply == 0:
            free = np.full(columns, rows)
        else:
            latest[index] = latest[index - 1]
        if layout.falls:
            free[action] -= 1
            played[index] = latest[index, seat] = free[action] * columns + action
            empty[index] = (np.arange(rows)[:, None] < free).ravel()
            continue
        if action < rows * columns:
            played[index] = latest[index, seat] = action
        empty[index, [each for each in legal if each < rows * columns]] = True
    return _Expected(played, latest, empty)


def _expected_blind(layout: _Layout, samples: Sequence[Sample], seats: int) -> _Expected:
    """Where the others' stones are hidden, a move may be legal and find its cell taken."""
    cells = math.prod(layout.entries.shape[:2])
    played, latest = np.full(len(samples), -1), np.full((len(samples), seats), -1)
    empty = np.ones((len(samples), cells), bool)
    for index, ((seat, action), ply, _, _) in enumerate(samples):
        if ply:
            latest[index], empty[index] = latest[index - 1], empty[index - 1]
        if action < cells and empty[index, action]:
            played[index] = latest[index, seat] = action
            empty[index, action] = False
    return _Expected(played, latest, empty)


def _marks_of(features: np.ndarray, likely: np.ndarray) -> np.ndarray:
    """Of the likely features, one that marks the most cells, and those that mark only others.

    Of two that mark nearly as many, the later is taken to be a plane of history.
    """
    counts = features.sum(axis=0) * likely
    chosen, covered = np.zeros_like(likely), np.zeros(len(features), bool)
    while counts.any():
        feature = np.argmax(counts >= _NEARLY_ALL * counts.max())
        if not (covered & features[:, feature]).any():
            chosen[feature] = True
            covered |= features[:, feature]
        counts[feature] = 0
    return chosen


def _at(features: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """[sample, feature], of the samples that have a cell."""
    return features[cells >= 0, cells[cells >= 0]]


def _learn_marks(
    features: np.ndarray, expected: _Expected, mover: int, has_owners: bool, blind: bool
) -> np.ndarray | None:
    """[owner, feature], from what one seat has seen after the moves of one `mover`."""
    # Shares, and not certainties, since a stone may have been captured or turned since.
    at_latest = [_at(features, cells) for cells in expected.latest.T]
    shares = np.array([each.sum(axis=0) / max(len(each), 1) for each in at_latest])
    if has_owners:
        second = np.sort(shares, axis=0)[-2]
        # A blind seat seldom sees the others' stones, so even a small share is theirs.
        likely = (shares > 0) & (second == 0) if blind else shares > _CLEARLY_MORE * second
    else:
        likely = shares.any(axis=0, keepdims=True)
    likely &= ~features[expected.empty].any(axis=0)
    marks = np.array([_marks_of(features.reshape(-1, len(each)), each) for each in likely])
    shows_moves = _at(features, expected.played) @ marks[mover if has_owners else 0]
    return marks if shows_moves.all() and marks.any() else None


def samples_wanted(seen: np.ndarray, actions: int) -> int:
    """As many as a board of this observation's shape can afford, or 0 if there can be none."""
    is_possible = any(_layouts(seen.shape, actions, np.zeros(0)))
    return _MOST_SAMPLED_NUMBERS // seen.size if is_possible else 0


def find_grid(samples: Sequence[Sample], actions: int, blind: bool = False) -> Grid | None:
    """With `blind`, a seat need see only its own moves, as in dark Hex."""
    shapes = {seen.shape for sample in samples for seen in sample.seen}
    if len(shapes) != 1:
        return None
    (shape,), seats = shapes, len(samples[0].seen)
    seen = np.array([sample.seen for sample in samples]).reshape(len(samples), seats, -1)
    movers = np.array([sample.move.seat for sample in samples])
    values = np.unique(seen)
    values = values if len(values) <= _MOST_VALUES else values[:0]
    views = list(itertools.product(range(seats), np.unique(movers).tolist()))
    if blind:
        views = [(seat, seat) for seat in range(seats)]
    for has_owners, layout in itertools.product((True, False), _layouts(shape, actions, values)):
        if blind and layout.falls:
            continue
        expected = (_expected_blind if blind else _expected)(layout, samples, seats)
        found = {}
        for viewer, mover in views:
            after = movers == mover
            features = layout.features(seen[after, viewer])
            said = _Expected(*(each[after] for each in expected))
            marks = _learn_marks(features, said, mover, has_owners, blind)
            if marks is None:
                break
            found[viewer, mover] = marks
        else:
            return Grid(layout, found, has_owners)
    return None
