"""A value function for boards: the squashed sum of the weights that a board selects."""

import math

import numpy as np

from selfplay.algorithms.values.cells import Cells
from selfplay.algorithms.values.features import Features
from selfplay.algorithms.values.payoffs import Payoffs
from selfplay.algorithms.values.planes import Axis
from selfplay.algorithms.values.store import StateStore, StoreSettings
from selfplay.arrays import Arrays, checked, require
from selfplay.errors import LimitError
from selfplay.games.index import enlarged
from selfplay.games.turn import Turn
from selfplay.options import Options
from selfplay_envs.model import OVER, Model
from selfplay_envs.native import (
    ByteGrid,
    Bytes,
    Floats,
    Ints,
    Singles,
    inline,
    interpreted,
    kernel,
    virtual,
)

_BYTES_PER_WEIGHT = 12  # the weight and its two sums of errors
_MOST_WEIGHTS = 2**31  # patterns select by 32-bit numbers
_LOCATED = 0
_ENDING = -1  # marks a move that ends the game; fitting its known payoff would only waste weights

# Temporal coherence (Beal and Smith 1999): a weight whose errors agree in sign takes a full step,
# and one whose errors cancel takes this share of it.
_NOISY_RATE = 0.2
# Once the sizes of a weight's errors sum to this, that share falls with the sum's square root.
_SETTLED = 400.0
# Rates soon fall and tanh flattens, so this gives alpha about the effect that it has on a table.
_GAIN = 3.0
_NEGLIGIBLE = 1e-9


class ApproximatorOptions(Options):
    planes: Axis | None = None


def check_size(weights: int, cells: Cells, limit_mb: int) -> None:
    if weights >= _MOST_WEIGHTS:
        raise LimitError("a network has under 2**31 weights a seat; use fewer or shorter tuples")
    if (size := weights * cells.banks * _BYTES_PER_WEIGHT) > limit_mb << 20:
        raise LimitError(
            f"this network needs {-(-size >> 20):,} MB, over its "
            f"{limit_mb:,} MB; raise limits.table_mb, or make it smaller"
        )


def _value_range(cells: Cells, payoffs: Payoffs) -> tuple[float, float]:
    """The least and the most that a game can be worth, under any discount."""
    own = cells.stake * np.array([1, 0, -1])
    results = np.where(np.isnan(payoffs.results), own, payoffs.results)
    moves = payoffs.move * cells.moves
    low = min(results.min().item(), 0) + min(moves, 0)
    high = max(results.max().item(), 0) + max(moves, 0)
    if not math.isfinite(high - low):
        raise LimitError("these rewards are too large to compute with; give smaller ones")
    return low, high


class Approximator(StateStore):
    """Each weight has its own step size. A *bank* is the set of weights for one seat and phase.

    A board need not show what the move to it has paid, so that is added to the move's value.
    A mark is a slot that holds a board. A move's is its own for the game; `locate` has one.
    """

    marks_name_states = False

    cells: Cells
    features: Features
    weights: Singles  # [bank * features.size + weight]
    errors: Singles  # [2 * weight]: the sum of its errors, then the sum of their sizes
    middle: float
    half_range: float  # values lie within this of the middle
    bias: float
    current: Singles  # [pattern] -> its weight in the turn being appraised
    board: Bytes
    slots: ByteGrid  # [mark, cell]
    banks: Ints  # [mark]
    paid: Floats  # [mark]
    ending: float  # the payoff of the move last marked _ENDING

    def __init__(
        self, model: Model, settings: StoreSettings, cells: Cells, features: Features
    ) -> None:
        super().__init__(model, settings)
        self.adopt(cells, features)

    def adopt(self, cells: Cells, features: Features) -> None:
        """Start afresh on these features."""
        self.cells, self.features = cells, features
        low, high = _value_range(cells, self.payoffs)
        self.middle, self.half_range = (low + high) / 2, (high - low) / 2 or 1.0
        initial = (self.settings.initial - self.middle) / self.half_range
        self.bias = math.atanh(np.clip(initial, -0.99, 0.99))
        self.board, self.slots = np.zeros(cells.size, np.int8), np.zeros((1, cells.size), np.int8)
        self.banks, self.paid = np.zeros(1, np.int64), np.zeros(1)
        self.current = np.zeros(len(features.selected), np.float32)
        self.weights = np.zeros(cells.banks * features.size, np.float32)
        self.errors = np.zeros(2 * len(self.weights), np.float32)

    def freeze(self) -> Arrays:
        return {"weights": self.weights.copy()} | self.cells.export()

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
        return self.middle + self.half_range * (1.0 - 2.0 / (1.0 + math.exp(2.0 * total)))

    @inline
    def _total(self, board: Bytes, bank: int) -> float:
        self.features.show(board)
        selected, weights = self.features.selected, self.weights[bank * self.features.size :]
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
    def _pay(self, turn: Turn) -> float:
        """What the move last looked at pays at once."""
        model = turn.model
        may_pay = model.pays_midgame or (self.knows_endings and model.mover(self.after) == OVER)
        return self.reward(turn) if may_pay else 0.0

    @inline
    def _appraise_stones(self, turn: Turn) -> None:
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

    # Virtual only to keep it out of line.
    @virtual
    def _appraise_boards(self, turn: Turn) -> None:
        for choice in range(turn.position.count):
            self.look_ahead(turn, choice)
            if self.ends_game(turn):
                turn.values[choice] = self.ending_payoff(turn)
            else:
                turn.values[choice] = self._pay(turn) + self.state_value(
                    turn.model, self.after, turn.seat
                )

    @kernel
    def appraise(self, turn: Turn) -> bool:
        if len(self.features.jumps):
            self._appraise_stones(turn)
        else:
            self._appraise_boards(turn)
        return True

    @kernel
    def state_value(self, model: Model, state: Ints, seat: int) -> float:
        bank = self.cells.read(model, state, seat, self.board)
        return self._squash(self._total(self.board, bank))

    @interpreted
    def _grow(self, mark: int) -> None:
        for name in ("slots", "banks", "paid"):
            setattr(self, name, enlarged(getattr(self, name), 2 * mark + 1))

    @kernel
    def mark(self, turn: Turn, choice: int) -> int:
        self.look_ahead(turn, choice)
        if self.ends_game(turn):
            self.ending = self.ending_payoff(turn)
            return _ENDING
        mark = _LOCATED + 1 + turn.model.seats * turn.moves + turn.seat
        if mark >= len(self.banks):
            self._grow(mark)
        self.banks[mark] = self.cells.read(turn.model, self.after, turn.seat, self.slots[mark])
        self.paid[mark] = self._pay(turn)
        return mark

    @kernel
    def locate(self, model: Model, state: Ints, seat: int) -> int:
        self.banks[_LOCATED] = self.cells.read(model, state, seat, self.slots[_LOCATED])
        return _LOCATED

    @kernel
    def read(self, mark: int) -> float:
        if mark == _ENDING:
            return self.ending
        return self.paid[mark] + self._squash(self._total(self.slots[mark], self.banks[mark]))

    @kernel
    def shift(self, mark: int, error: float, alpha: float) -> None:
        if mark == _ENDING or abs(error) < _NEGLIGIBLE * self.half_range:
            return
        self.features.show(self.slots[mark])
        selected, first = self.features.selected, self.banks[mark] * self.features.size
        weights, errors = self.weights[first:], self.errors[2 * first :]
        signed = np.float32(error / self.half_range)
        size, step = abs(signed), np.float32(_GAIN * alpha / len(selected)) * signed
        noisy, coherent = np.float32(_NOISY_RATE) * step, np.float32(1 - _NOISY_RATE) * step
        for pattern in range(len(selected)):
            weight = selected[pattern]
            net, gross = errors[2 * weight] + signed, errors[2 * weight + 1] + size
            errors[2 * weight], errors[2 * weight + 1] = net, gross
            decay = np.sqrt(min(np.float32(_SETTLED) / gross, np.float32(1)))
            weights[weight] += noisy * decay + coherent * (net / gross) * (net / gross)
