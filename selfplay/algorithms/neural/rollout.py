"""A learner's latest moves, each linked to its seat's next turn in the same game."""

import numpy as np

from selfplay.algorithms.neural.replay import Column
from selfplay.algorithms.neural.situations import Situations
from selfplay.arrays import Arrays, checked, nested, require, within
from selfplay.games.index import enlarged
from selfplay.games.turn import Turn
from selfplay_envs.native import Ints, Native, Singles, inline, interpreted, kernel

# In place of a row.
ENDED = -1
UNKNOWN = -2


class Rollout(Native):
    """A row is *complete* once its reward and its next turn are known."""

    count: int
    complete: int
    seats: int
    latest: Ints  # [lane * seats + seat] -> the row of its last move in the game under way
    situations: Situations
    situation: Ints
    action: Ints
    chance: Singles  # with which the action was taken
    value: Singles  # as the network then saw it
    reward: Singles
    following: Ints  # the row of the seat's next turn, ENDED or UNKNOWN

    def __init__(self, inputs: int, actions: int, seats: int, lanes: int) -> None:
        self.seats, self.situations = seats, Situations(inputs, actions, seats)
        self.columns = {
            "situation": Column(np.int64, (), 0),
            "action": Column(np.int64, (), 0, actions - 1),
            "chance": Column(np.float32, (), 0, 1),
            "value": Column(np.float32),
            "reward": Column(np.float32),
            "following": Column(np.int64, (), UNKNOWN),
        }
        for name, column in self.columns.items():
            setattr(self, name, np.zeros(0, column.dtype))
        self.latest = np.full(lanes * seats, UNKNOWN)

    @interpreted
    def _grow(self) -> None:
        for name in self.columns:
            setattr(self, name, enlarged(getattr(self, name), 2 * self.count + 256))

    @inline
    def link(self, turn: Turn, following: int) -> None:
        place = turn.lane * self.seats + turn.seat
        if turn.moves:
            self.reward[self.latest[place]] = turn.reward
            self.following[self.latest[place]] = following
            self.complete += 1
        self.latest[place] = following

    @inline
    def note(self, turn: Turn, situation: int, choice: int) -> None:
        row = self.count
        if row == len(self.situation):
            self._grow()
        self.count += 1
        self.situation[row], self.value[row] = situation, self.situations.value[situation]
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

    def clear(self) -> None:
        """Keep only the last moves of the games under way."""
        under_way = np.flatnonzero(self.latest >= 0)
        rows = self.latest[under_way]
        for name in self.columns:
            column = getattr(self, name)
            column[: len(rows)] = column[rows]
        self.situation[: len(rows)] = self.situations.keep(self.situation[: len(rows)])
        self.latest[under_way] = np.arange(len(rows))
        self.count, self.complete = len(rows), 0

    def export(self) -> Arrays:
        moves = {name: getattr(self, name)[: self.count].copy() for name in self.columns}
        return moves | nested("situations", self.situations.export())

    def restore(self, arrays: Arrays) -> None:
        self.situations.restore(within("situations", arrays))
        last = self.situations.count - 1
        self.count = count = len(checked(arrays, "situation", np.int64, (None,), 0, last))
        for name, (dtype, shape, low, high) in self.columns.items():
            setattr(self, name, checked(arrays, name, dtype, (count, *shape), low, high))
        after = self.following
        leads_on = (after < 0) | ((after > np.arange(count)) & (after < count))
        require(leads_on.all(), "its stored moves do not follow each other")
        self.latest[:], self.complete = UNKNOWN, len(self.complete_rows())
