"""A learner's latest moves, each linked to its seat's next turn in the same game."""

from typing import NamedTuple

import numpy as np

from selfplay.arrays import Arrays, checked, require
from selfplay.games.flat import View
from selfplay.games.index import enlarged
from selfplay.games.turn import Turn
from selfplay.neural.replay import Column
from selfplay_envs.bits import scramble
from selfplay_envs.native import Ints, Native, Singles, inline, kernel

# In place of a row.
ENDED = -1
UNKNOWN = -2


class Situations(NamedTuple):
    """Some rows, grouped by what their mover knew."""

    rows: np.ndarray  # [situation] -> one of its rows
    shares: np.ndarray  # [situation] -> its share of all the rows
    places: np.ndarray  # [one of the rows given] -> its situation


class Rollout(Native):
    """A row is *complete* once its reward and its next turn are known."""

    count: int
    complete: int
    seats: int
    latest: Ints  # [lane * seats + seat] -> the row of its last move in the game under way
    key: Ints
    action: Ints
    chance: Singles  # with which the action was taken
    value: Singles  # as the network then saw it
    reward: Singles
    following: Ints  # the row of the seat's next turn, ENDED or UNKNOWN

    def __init__(self, inputs: int, actions: int, seats: int, lanes: int) -> None:
        self.seats = seats
        self.columns = {
            "observation": Column(np.float32, (inputs,)),
            "mask": Column(bool, (actions,)),
            "seat": Column(np.int64, (), 0, seats - 1),
            "key": Column(np.int64),
            "action": Column(np.int64, (), 0, actions - 1),
            "chance": Column(np.float32, (), 0, 1),
            "value": Column(np.float32),
            "reward": Column(np.float32),
            "following": Column(np.int64, (), UNKNOWN),
        }
        self.observation = np.zeros((0, inputs), np.float32)
        self.mask, self.seat = np.zeros((0, actions), bool), np.zeros(0, np.int64)
        self.key = self.action = self.following = self.seat
        self.chance = self.value = self.reward = np.zeros(0, np.float32)
        self.latest = np.full(lanes * seats, UNKNOWN)

    def extend(self, view: View, values: np.ndarray) -> int:
        """Add a row for each turn, which `note` will finish, and return the first."""
        first = self.count
        self.count += len(values)
        if self.count > len(self.key):
            for name in self.columns:
                setattr(self, name, enlarged(getattr(self, name), self.count * 3 // 2))
        rows = slice(first, self.count)
        self.observation[rows], self.mask[rows], self.seat[rows], self.key[rows] = view
        self.value[rows] = values
        return first

    @inline
    def link(self, turn: Turn, following: int) -> None:
        place = turn.lane * self.seats + turn.seat
        if turn.moves:
            self.reward[self.latest[place]] = turn.reward
            self.following[self.latest[place]] = following
            self.complete += 1
        self.latest[place] = following

    @inline
    def note(self, turn: Turn, row: int, choice: int) -> None:
        self.action[row], self.chance[row] = turn.position.legal[choice], turn.weights[choice]
        self.reward[row], self.following[row] = 0.0, UNKNOWN
        self.link(turn, row)

    def complete_rows(self) -> np.ndarray:
        return np.flatnonzero(self.following[: self.count] != UNKNOWN)

    def returns(self, gamma: float, trace: float) -> np.ndarray:
        """Each row's lambda-return. A game under way is worth the value of its latest turn."""
        returns = np.zeros(self.count, np.float32)
        self._write_returns(gamma, trace, returns)
        return returns

    @kernel
    def _write_returns(self, gamma: float, trace: float, returns: Singles) -> None:
        for row in range(self.count - 1, -1, -1):
            after = self.following[row]
            returns[row] = self.value[row] if after == UNKNOWN else self.reward[row]
            if after >= 0:
                returns[row] += gamma * (trace * returns[after] + (1 - trace) * self.value[after])

    def situations(self, rows: np.ndarray) -> Situations:
        """So that the network works once on each. In small games and openings, most rows repeat."""
        slots = np.full(2 << len(rows).bit_length(), UNKNOWN)
        firsts, places = np.zeros((2, len(rows)), np.int64)
        count = self._group(rows, slots, firsts, places)
        shares = (np.bincount(places) / len(rows)).astype(np.float32)
        return Situations(firsts[:count], shares, places)

    @kernel
    def _group(self, rows: Ints, slots: Ints, firsts: Ints, places: Ints) -> int:
        count, last = 0, len(slots) - 1
        for index in range(len(rows)):
            key = self.key[rows[index]]
            slot = scramble(key) & last
            while slots[slot] != UNKNOWN and self.key[firsts[slots[slot]]] != key:
                slot = (slot + 1) & last
            if slots[slot] == UNKNOWN:
                slots[slot], firsts[count] = count, rows[index]
                count += 1
            places[index] = slots[slot]
        return count

    def clear(self) -> None:
        """Keep only the last moves of the games under way."""
        under_way = np.flatnonzero(self.latest >= 0)
        rows = self.latest[under_way]
        for name in self.columns:
            column = getattr(self, name)
            column[: len(rows)] = column[rows]
        self.latest[under_way] = np.arange(len(rows))
        self.count, self.complete = len(rows), 0

    def export(self) -> Arrays:
        return {name: getattr(self, name)[: self.count].copy() for name in self.columns}

    def restore(self, arrays: Arrays) -> None:
        self.count = count = len(checked(arrays, "key", np.int64, (None,)))
        for name, (dtype, shape, low, high) in self.columns.items():
            setattr(self, name, checked(arrays, name, dtype, (count, *shape), low, high))
        after = self.following
        leads_on = (after < 0) | ((after > np.arange(count)) & (after < count))
        require(leads_on.all(), "its stored moves do not follow each other")
        self.latest[:], self.complete = UNKNOWN, len(self.complete_rows())
