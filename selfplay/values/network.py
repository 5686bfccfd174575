"""A value function for line games: the squashed sum of the weights that a board selects."""

import math
from typing import NamedTuple

import numpy as np

from selfplay.arrays import Arrays, checked, require
from selfplay.errors import LimitError
from selfplay.games.turn import Turn
from selfplay.values.features import Features
from selfplay.values.payoffs import Payoffs
from selfplay.values.store import StateStore
from selfplay_envs.model import Model
from selfplay_envs.native import Bytes, Ints, Singles, inline, kernel

_BYTES_PER_WEIGHT = 24  # for each seat, the weight and its two sums of errors
_MOST_WEIGHTS = 2**31  # patterns select by 32-bit numbers
_ENDING = -1  # marks a move that ends the game; fitting its known payoff would only waste weights

# Temporal coherence (Beal and Smith 1999): a weight whose errors agree in sign takes a full step,
# and one whose errors cancel takes this share of it.
_NOISY_RATE = 0.2
# Once the sizes of a weight's errors sum to this, that share falls with the sum's square root.
_SETTLED = 400.0
# Rates soon fall and tanh flattens, so this gives alpha about the effect that it has on a table.
_GAIN = 3.0
_NEGLIGIBLE = 1e-9


class NetworkPlan(NamedTuple):
    model: Model
    payoffs: Payoffs
    knows_endings: bool
    symmetric: bool
    initial: float
    limit_mb: int


def check_size(weights: int, limit_mb: int) -> None:
    if weights >= _MOST_WEIGHTS:
        raise LimitError("a network has under 2**31 weights a seat; use fewer or shorter tuples")
    if weights * _BYTES_PER_WEIGHT > limit_mb << 20:
        raise LimitError(
            f"this network needs {-(-weights * _BYTES_PER_WEIGHT >> 20):,} MB, over its "
            f"{limit_mb:,} MB; raise limits.table_mb, or make it smaller"
        )


def _value_range(model: Model, payoffs: Payoffs) -> tuple[float, float]:
    """The least and the most that a game can be worth, under any discount."""
    own = model.greatest_return * np.array([1, 0, -1])
    results = np.where(np.isnan(payoffs.results), own, payoffs.results)
    moves = payoffs.move * (model.longest // 2)
    return min(results.min(), 0) + min(moves, 0), max(results.max(), 0) + max(moves, 0)


class Network(StateStore):
    """Each seat has its own weights, and each weight its own step size.

    A mark is a slot that holds a board and a seat. A move's slot is its own for the game; those
    that `locate` gives come round again after `2 * rules.longest` calls.
    """

    marks_outlast_games = False

    features: Features
    weights: Singles  # [seat * features.size + weight]
    errors: Singles  # [2 * weight]: the sum of its errors, then the sum of their sizes
    middle: float
    reach: float  # values lie within this of the middle
    bias: float
    current: Singles  # [pattern] -> its weight in the turn being appraised
    board: Bytes
    slots: Bytes  # [slot * cells + cell]; a mark is 2 * slot + seat
    located: int
    ending: float  # the payoff of the move last marked _ENDING

    def __init__(self, settings: NetworkPlan, features: Features) -> None:
        model = settings.model
        super().__init__(model, settings.payoffs, settings.knows_endings)
        self.settings = settings
        low, high = _value_range(model, settings.payoffs)
        self.middle, self.reach = (low + high) / 2, (high - low) / 2 or 1.0
        self.bias = math.atanh(np.clip((settings.initial - self.middle) / self.reach, -0.99, 0.99))
        self.board = np.zeros(len(features.board), np.int8)
        self.slots = np.zeros((3 * model.longest + 1) * len(self.board), np.int8)
        self.adopt(features)

    def adopt(self, features: Features) -> None:
        """Start afresh on these features."""
        self.features = features
        self.current = np.zeros(len(features.selected), np.float32)
        self.weights = np.zeros(2 * features.size, np.float32)
        self.errors = np.zeros(4 * features.size, np.float32)

    def freeze(self) -> Arrays:
        return {"weights": self.weights.copy()}

    def export(self) -> Arrays:
        return self.freeze() | {"errors": self.errors.copy()}

    def restore(self, arrays: Arrays) -> None:
        self.weights = checked(arrays, "weights", np.float32, self.weights.shape)
        if "errors" in arrays:
            self.errors = checked(arrays, "errors", np.float32, self.errors.shape)
            require((abs(self.errors[::2]) <= self.errors[1::2]).all(), "errors do not add up")
        else:
            # Zeros that are never written take no memory, so a thawed network pays nothing.
            self.errors = np.zeros(self.errors.shape, np.float32)

    @inline
    def _squash(self, total: float) -> float:
        return self.middle + self.reach * (1.0 - 2.0 / (1.0 + math.exp(2.0 * total)))

    @inline
    def _total(self, board: Bytes, seat: int) -> float:
        self.features.show(board)
        selected, weights = self.features.selected, self.weights[seat * self.features.size :]
        total, current = self.bias, self.current
        for pattern in range(len(selected)):
            current[pattern] = weight = weights[selected[pattern]]
            total += weight
        return total

    @inline
    def _gain(self, cell: int, seat: int) -> float:
        """What a move would add to the last total. Only the patterns that it changes are read."""
        features, current = self.features, self.current
        patterns, selected = features.patterns, features.selected
        weights, jumps = (
            self.weights[seat * features.size :],
            features.jumps[seat * len(patterns) :],
        )
        gain = 0.0
        for entry in range(features.first_entry[cell], features.first_entry[cell + 1]):
            pattern = patterns[entry]
            gain += np.float64(weights[selected[pattern] + jumps[entry]]) - current[pattern]
        return gain

    @inline
    def _slot(self, mark: int) -> int:
        return (mark >> 1) * len(self.board)

    @kernel
    def appraise(self, turn: Turn) -> bool:
        model, position = turn.model, turn.position
        model.board.cells(position.state, self.board)
        total = self._total(self.board, turn.seat)
        for choice in range(position.count):
            cell = model.board.cell_taken(position.state, position.legal[choice])
            turn.values[choice] = total + self._gain(cell, turn.seat)
        for choice in range(position.count):
            self.look_ahead(turn, choice)
            if self.ends_game(turn):
                turn.values[choice] = self.ending_payoff(turn)
            else:
                turn.values[choice] = self._squash(turn.values[choice])
        return True

    @kernel
    def worth(self, model: Model, state: Ints, seat: int) -> float:
        model.board.cells(state, self.board)
        return self._squash(self._total(self.board, seat))

    @kernel
    def mark(self, turn: Turn, choice: int) -> int:
        self.look_ahead(turn, choice)
        if self.ends_game(turn):
            self.ending = self.ending_payoff(turn)
            return _ENDING
        mark = 2 * (2 * turn.model.longest + 2 * turn.moves + turn.seat) + turn.seat
        turn.model.board.cells(self.after, self.slots[self._slot(mark) :])
        return mark

    @kernel
    def locate(self, model: Model, state: Ints, seat: int) -> int:
        self.located = self.located + 1 if self.located + 1 < 2 * model.longest else 0
        mark = 2 * self.located + seat
        model.board.cells(state, self.slots[self._slot(mark) :])
        return mark

    @kernel
    def read(self, mark: int) -> float:
        if mark == _ENDING:
            return self.ending
        return self._squash(self._total(self.slots[self._slot(mark) :], mark & 1))

    @kernel
    def shift(self, mark: int, error: float, alpha: float) -> None:
        if mark == _ENDING or abs(error) < _NEGLIGIBLE * self.reach:
            return
        self.features.show(self.slots[self._slot(mark) :])
        selected, first = self.features.selected, (mark & 1) * self.features.size
        weights, errors = self.weights[first:], self.errors[2 * first :]
        signed = np.float32(error / self.reach)
        size, step = abs(signed), np.float32(_GAIN * alpha / len(selected)) * signed
        noisy, coherent = np.float32(_NOISY_RATE) * step, np.float32(1 - _NOISY_RATE) * step
        for pattern in range(len(selected)):
            weight = selected[pattern]
            net, gross = errors[2 * weight] + signed, errors[2 * weight + 1] + size
            errors[2 * weight], errors[2 * weight + 1] = net, gross
            youth = np.sqrt(min(np.float32(_SETTLED) / gross, np.float32(1)))
            weights[weight] += noisy * youth + coherent * (net / gross) * (net / gross)
