"""The cells of any board, read from a model's observation planes.

A cell's content is what all the planes hold there. Seeded random games show which contents occur,
and that encoding is saved with the weights.
"""

import copy
import math
from functools import lru_cache
from typing import Literal, NamedTuple, Self

import numpy as np

from selfplay.algorithms.values.cells import Cells
from selfplay.arrays import Arrays, checked, require
from selfplay.errors import SpecError
from selfplay.games.random import Random
from selfplay_envs.bits import scramble, shift_right
from selfplay_envs.board import board_symmetries
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import Bytes, IntGrid, Ints, Singles, inline, kernel

Axis = Literal["first", "last"]

# Contents that no random game showed, and the rarest of too many, are hashed to spare numbers.
SPARES = 16
_MOST_CONTENTS = 111  # with the spares, what a signed byte can number
_SAMPLES, _MOST_ENTRIES, _MOST_PLIES = 2000, 2**22, 250
# Who follows a seat's move. A board may be worth far more to a seat that moves again.
_PHASES = _ANOTHER, _ITSELF, _BY_CHANCE = range(3)


class Encoding(NamedTuple):
    layout: Ints  # rows, columns, and 1 if the planes come first
    beside: np.ndarray  # bool [plane]: it fills the board with one value, which varies
    contents: Ints  # the names of what the grid's cells hold, rising
    asides: Ints  # and those of what the planes beside it hold together
    phases: np.ndarray  # bool [phase]: it has a bank of its own
    extent: np.ndarray  # the stake, and the most moves of a seat


class _Games(NamedTuple):
    seen: Singles  # [sample, entry]: what a seat observes after its own move
    phases: np.ndarray
    extent: np.ndarray


def _random_games(model: Model) -> _Games:
    random, position, entries = Random(0, "planes"), model.position(), _entries(model)
    seen = np.zeros((min(_SAMPLES, max(100, _MOST_ENTRIES // entries)), entries), np.float32)
    phases, stake, longest, count = np.arange(len(_PHASES)) == _ANOTHER, model.greatest_return, 1, 0
    for _ in range(len(seen)):
        model.begin(position)
        moves, scores = np.zeros(model.seats, int), [position.returns()]
        while position.mover != OVER and moves.sum() < _MOST_PLIES and count < len(seen):
            seat, choice = position.mover, random.below(position.count)
            if seat == CHANCE:
                outcomes = position.legal[: position.count]
                choice = model.deal(position.state, outcomes, position.odds, random.uniform())
            model.play(position, choice)
            scores.append(position.returns())
            if seat != CHANCE:
                model.observe(position.state, seat, seen[count])
                phases[_phase(position.mover, seat)] = True
                moves[seat] += 1
                count += 1
        stake, longest = max(stake, np.ptp(scores, axis=0).max()), max(longest, moves.max())
        if count == len(seen):
            break
    return _Games(seen[: max(count, 1)], phases, np.array([stake, min(model.longest, 2 * longest)]))


def _entries(model: Model) -> int:
    return math.prod(model.observation_shape)


@inline
def _phase(mover: int, seat: int) -> int:
    return _BY_CHANCE if mover == CHANCE else _ITSELF if mover == seat else _ANOTHER


@inline
def _name(planes: Singles, places: Ints) -> int:
    """Of the values in these places. It is 0 if they all are."""
    name = 0
    for plane in range(len(places)):
        if planes[places[plane]] != 0:
            bits = np.float32(planes[places[plane]]).view(np.int32)
            name += scramble(plane << 32 ^ int(bits))
    return name


@kernel
def _name_all(seen: Singles, entries: int, places: IntGrid, names: IntGrid) -> None:
    for sample in range(len(names)):
        for cell in range(len(places)):
            names[sample, cell] = _name(seen[sample * entries :], places[cell])


def _commonest(seen: np.ndarray, places: IntGrid) -> Ints:
    names = np.zeros((len(seen), len(places)), np.int64)
    _name_all(seen.ravel(), seen.shape[1], np.ascontiguousarray(places), names)
    distinct, counts = np.unique(names, return_counts=True)
    return np.sort(distinct[np.argsort(-counts, kind="stable")[:_MOST_CONTENTS]])


def _places(layout: Ints, entries: int) -> IntGrid:
    """[cell, plane] -> its place in a flat observation."""
    rows, columns, planes_first = layout
    every = np.arange(entries)
    return (
        every.reshape(-1, rows * columns).T if planes_first else every.reshape(rows * columns, -1)
    )


def _layouts(shape: tuple[int, ...], axis: Axis | None) -> list[list[int]]:
    if len(shape) == 3:
        either = {"last": [*shape[:2], 0], "first": [*shape[1:], 1]}
        return [either[axis]] if axis else list(either.values())
    if axis:
        raise SpecError(f"planes: observations of shape {shape} have no planes; leave it out")
    return [[*shape, 0] if len(shape) == 2 else [1, math.prod(shape), 0]]


# Every agent, snapshot and slice of a job asks again, and a slow model takes seconds.
@lru_cache(maxsize=8)
def find_encoding(model: Model, axis: Axis | None) -> Encoding:
    """Where no `axis` is given or known, one-hot cells decide, then squareness, then simplicity."""
    if model.channels_last and len(model.observation_shape) == 3:
        axis = axis or "last"
    layouts, games, ranked = _layouts(model.observation_shape, axis), _random_games(model), []
    for layout in map(np.array, layouts):
        places = _places(layout, _entries(model))
        values = games.seen[:, places]  # [sample, cell, plane]
        is_even = (values == values[:, :1]).all(axis=(0, 1))
        beside = is_even & (np.ptp(values[:, 0], axis=0) > 0) & (len(places) > 1)
        contents = _commonest(games.seen, places[:, ~beside])
        asides = _commonest(games.seen, places[:1, beside])
        one_hot = not is_even.all() and np.count_nonzero(values[..., ~is_even], axis=2).max() <= 1
        encoding = Encoding(layout, beside, contents, asides, games.phases, games.extent)
        ranked.append(((not one_hot, layout[0] != layout[1], len(contents)), encoding))
    return min(ranked, key=lambda pair: pair[0])[1]


@inline
def _content(name: int, known: Ints) -> int:
    low, high = 0, len(known) - 1
    while low < high:
        middle = (low + high) >> 1
        if known[middle] < name:
            low = middle + 1
        else:
            high = middle
    return low if known[low] == name else len(known) + shift_right(scramble(name), 1) % SPARES


class PlaneCells(Cells):
    """Planes that only ever fill the board, such as a piece in hand, make one cell beside it."""

    places: IntGrid  # [cell of the grid, plane]
    places_beside: Ints
    contents: Ints
    asides: Ints
    bank_of: Ints  # [phase]
    seats: int
    planes: Singles
    names: Ints  # [cell], as last read
    latest: Bytes  # [cell]: the content that has that name

    def __init__(self, model: Model, encoding: Encoding) -> None:
        super().__init__(model, 0, 0, 0, 0)
        self.seats, self.planes = model.seats, np.zeros(_entries(model), np.float32)
        self._follow(encoding)

    def _follow(self, encoding: Encoding) -> None:
        self.encoding, self.contents, self.asides = encoding, encoding.contents, encoding.asides
        places = _places(encoding.layout, len(self.planes))
        self.places = np.ascontiguousarray(places[:, ~encoding.beside])
        self.places_beside = places[0, encoding.beside]
        self.rows, self.columns = encoding.layout[:2].tolist()
        self.size = len(places) + bool(len(self.places_beside))
        self.bank_of = self.seats * np.where(encoding.phases, encoding.phases.cumsum() - 1, 0)
        self.banks = self.seats * int(encoding.phases.sum())
        self.stake, self.moves = encoding.extent.tolist()
        self.names = np.zeros(len(places), np.int64)
        self.latest = np.full(len(places), _content(0, self.contents), np.int8)

    def kinds(self, cell: int) -> int:
        """How many known contents the cell has. The spares follow them."""
        return len(self.contents if cell < len(self.places) else self.asides)

    @kernel
    def read(self, model: Model, state: Ints, seat: int, board: Bytes) -> int:
        planes, names, latest = self.planes, self.names, self.latest
        model.observe(state, seat, planes)
        for cell in range(len(names)):
            name = _name(planes, self.places[cell])
            if name != names[cell]:
                names[cell], latest[cell] = name, _content(name, self.contents)
            board[cell] = latest[cell]
        if len(self.places_beside):
            board[len(names)] = _content(_name(planes, self.places_beside), self.asides)
        return self.bank_of[_phase(model.mover(state), seat)] + seat

    def maps(self, symmetric: bool) -> IntGrid:
        maps, grid = np.arange(self.size)[None], len(self.places)
        if not symmetric:
            return maps
        images = self.action_maps[:, :grid]
        turnings = board_symmetries(self.rows, self.columns).tolist()
        if not all(image in turnings for image in images.tolist()):
            raise SpecError(
                "symmetry: a network needs action c to be cell c, and each symmetry to turn or "
                "mirror the board; leave it out"
            )
        return np.hstack([images, np.tile(maps[:, grid:], (len(images), 1))])

    def export(self) -> Arrays:
        return {f"planes/{name}": array for name, array in self.encoding._asdict().items()}

    def restored(self, arrays: Arrays) -> Self:
        entries = len(self.planes)
        layout = checked(arrays, "planes/layout", np.int64, (3,), 0, entries)
        cells = int(layout[0] * layout[1])
        require(cells and entries % cells == 0, "its planes do not fit its game")
        encoding = Encoding(
            layout,
            checked(arrays, "planes/beside", bool, (entries // cells,)),
            checked(arrays, "planes/contents", np.int64, (None,)),
            checked(arrays, "planes/asides", np.int64, (None,)),
            checked(arrays, "planes/phases", bool, (len(_PHASES),)),
            checked(arrays, "planes/extent", np.float64, (2,), 0),
        )
        if all(map(np.array_equal, encoding, self.encoding)):
            return self
        for names in (encoding.contents, encoding.asides):
            is_rising = (names[1:] > names[:-1]).all()
            require(0 < len(names) <= _MOST_CONTENTS and is_rising, "its contents are out of order")
        require(encoding.phases[_ANOTHER], "its planes have no weights")
        cells_then = copy.copy(self)
        cells_then._follow(encoding)
        return cells_then
