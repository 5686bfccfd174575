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
_NEARLY_ALL = 0.9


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
        usual = max(key for key in self._marks if key[0] == seat)
        marks = self._marks[usual] if last_mover is None else self._marks.get((seat, last_mover))
        features = self._layout.features(numbers_in(observation).ravel())
        held = features @ (self._marks[usual] if marks is None else marks).T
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


def _expected(layout: _Layout, samples: Sequence[Sample], seats: int) -> tuple[np.ndarray, ...]:
    """[sample, seat]: the cell that it has played in this round, or -1. [sample, cell]: empty."""
    rows, columns, _ = layout.entries.shape
    latest = np.full((len(samples), seats), -1)
    empty = np.zeros((len(samples), rows * columns), bool)
    for index, ((seat, action), ply, _, legal) in enumerate(samples):
        if ply == 0:
            free = np.full(columns, rows)
        else:
            latest[index] = latest[index - 1]
        if layout.falls:
            free[action] -= 1
            latest[index, seat] = free[action] * columns + action
            empty[index] = (np.arange(rows)[:, None] < free).ravel()
        else:
            latest[index, seat] = action if action < rows * columns else -1
            empty[index, [each for each in legal if each < rows * columns]] = True
    return latest, empty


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


def _learn_marks(
    features: np.ndarray, latest: np.ndarray, empty: np.ndarray, mover: int, has_owners: bool
) -> np.ndarray | None:
    """[owner, feature], from what one seat has seen after the moves of one `mover`."""
    # [seat][sample, feature], at the cell that it played last. It may have been captured since.
    played = [features[cells >= 0, cells[cells >= 0]] for cells in latest.T]
    hits = np.array([each.sum(axis=0) for each in played])
    if not has_owners:
        hits = hits.sum(axis=0, keepdims=True)
    likely = (hits > 0.55 * hits.sum(axis=0)) & ~features[empty].any(axis=0)
    marks = np.array([_marks_of(features.reshape(-1, len(each)), each) for each in likely])
    return marks if (played[mover] @ marks[mover if has_owners else 0]).all() else None


def find_grid(samples: Sequence[Sample], actions: int) -> Grid | None:
    shapes = {seen.shape for sample in samples for seen in sample.seen}
    if len(shapes) != 1:
        return None
    (shape,), seats = shapes, len(samples[0].seen)
    seen = np.array([sample.seen for sample in samples]).reshape(len(samples), seats, -1)
    movers = np.array([sample.move.seat for sample in samples])
    values = np.unique(seen)
    values = values if len(values) <= _MOST_VALUES else values[:0]
    for has_owners, layout in itertools.product((True, False), _layouts(shape, actions, values)):
        latest, empty = _expected(layout, samples, seats)
        found = {}
        for viewer, mover in itertools.product(range(seats), np.unique(movers).tolist()):
            after = movers == mover
            features = layout.features(seen[after, viewer])
            marks = _learn_marks(features, latest[after], empty[after], mover, has_owners)
            if marks is None or not marks.any():
                break
            found[viewer, mover] = marks
        else:
            return Grid(layout, found, has_owners)
    return None
