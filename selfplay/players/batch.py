"""Turns that wait, so that one call can answer them all."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from selfplay.games.flat import Flattener, View
from selfplay.games.index import enlarged
from selfplay.games.turn import InferenceQueue, Turn
from selfplay.players.policy import Policy
from selfplay_envs.native import (
    ByteGrid,
    FloatGrid,
    Ints,
    Native,
    SingleGrid,
    inline,
    interpreted,
    kernel,
    virtual,
)

Appraise = Callable[[View], tuple[np.ndarray, np.ndarray]]


def input_size(flattener: Flattener, actions: int, memory: int) -> int:
    """The observation, then each of `memory` earlier ones with its action, the latest first."""
    return flattener.size + memory * (flattener.size + actions)


class Batch(Native):
    """A row for each question. `answer` gets them as one view, whose arrays are reused.

    Every turn that waits is called again before the next answers, so they need last only so long.
    """

    columns: ClassVar[tuple[str, ...]] = ("inputs", "masks", "seats", "keys")

    round: int  # the queue's, when it was first asked
    count: int
    memory: int  # the seat's earlier turns that a row holds, from `turn.past`
    observations: SingleGrid  # the same array as `inputs`, unless that holds a picture's bytes
    masks: ByteGrid
    seats: Ints
    keys: Ints

    def __init__(
        self,
        flattener: Flattener,
        actions: int,
        answer: Callable[[View], None] | None = None,
        memory: int = 0,
    ) -> None:
        self.flattener, self.answer, self.memory = flattener, answer, memory
        self.inputs = np.zeros((0, input_size(flattener, actions, memory)), flattener.dtype)
        self.masks = np.zeros((0, actions), np.int8)
        self.seats = self.keys = np.zeros(0, np.int64)

    def view(self, rows: slice) -> View:
        masks = self.masks[rows].view(bool)
        return View(self.inputs[rows], masks, self.seats[rows], self.keys[rows])

    def serve(self) -> None:
        assert self.answer is not None
        self.round = 0
        self.answer(self.view(slice(self.count)))

    @interpreted
    def _join(self, queue: InferenceQueue) -> None:
        self.round, self.count = queue.round, 0
        queue.pending.append(self)

    @interpreted
    def grow(self) -> None:
        rows = 2 * len(self.seats) + 1
        for name in self.columns:
            setattr(self, name, enlarged(getattr(self, name), rows))
        if self.inputs.dtype == np.float32:
            self.observations = self.inputs

    @inline
    def add_row(self) -> int:
        if self.count == len(self.seats):
            self.grow()
        self.count += 1
        return self.count - 1

    @inline
    def reserve(self, turn: Turn) -> int:
        """Make the turn wait for a row, which the caller fills."""
        if self.round != turn.queue.round:
            self._join(turn.queue)
        turn.waiting, turn.ticket = True, self.add_row()
        return turn.ticket

    @kernel
    def ask(self, turn: Turn) -> None:
        """About the turn's own position."""
        self.write(turn, self.reserve(turn))

    @virtual
    def write(self, turn: Turn, row: int) -> None:
        """Fill a row with what the turn's seat sees."""
        self.write_observation(turn, row)
        self.write_mask(turn, row)

    @inline
    def write_observation(self, turn: Turn, row: int) -> None:
        if turn.has_planes and not self.memory:
            turn.model.observe(turn.position.state, turn.seat, self.observations[row])
        else:
            self._flatten(turn, row)
        self.seats[row], self.keys[row] = turn.seat, turn.position.key

    @inline
    def write_mask(self, turn: Turn, row: int) -> None:
        """A finished seat with no list of legal actions is allowed them all."""
        mask, position = self.masks[row], turn.position
        for action in range(len(mask)):
            mask[action] = position.count == 0
        for choice in range(position.count):
            mask[position.legal[choice]] = 1

    @interpreted
    def _flatten(self, turn: Turn, row: int) -> None:
        write, size, inputs = self.flattener.write, self.flattener.size, self.inputs[row]
        write(turn.observation, turn.seat, inputs[:size])
        if self.memory:
            inputs[size:] = 0
            parts = inputs[size:].reshape(self.memory, -1)
            for part, step in zip(parts, turn.past[::-1], strict=False):
                write(step.observation, turn.seat, part[:size])
                part[size + step.action] = 1


class BatchPolicy(Policy):
    """Subclasses write `probabilities`."""

    looks_ahead = False

    batch: Batch
    answers: FloatGrid  # [row, action]

    def __init__(self, flattener: Flattener, actions: int, lanes: int, memory: int = 0) -> None:
        self.batch = Batch(flattener, actions, self._answer, memory)
        self.lanes, self.needs_past, self.is_exact = lanes, memory > 0, memory == 0

    def probabilities(self, view: View) -> np.ndarray:
        """[row, action], where the legal actions of a row have a sum above zero."""
        raise NotImplementedError

    def _answer(self, view: View) -> None:
        self.answers = np.array(self.probabilities(view), np.float64, order="C")

    @kernel
    def weigh(self, turn: Turn) -> None:
        self.weigh_by_batch(turn)

    @inline
    def weigh_by_batch(self, turn: Turn) -> None:
        if not turn.waiting:
            self.batch.ask(turn)
            return
        turn.waiting = False
        answer, position, total = self.answers[turn.ticket], turn.position, 0.0
        for choice in range(position.count):
            turn.weights[choice] = answer[position.legal[choice]]
            total += turn.weights[choice]
        for choice in range(position.count):
            turn.weights[choice] /= total


class AppraisingPolicy(BatchPolicy):
    """It also values positions, by the game's rewards that a seat has yet to be paid."""

    @property
    def reward_scale(self) -> float:
        """The spread of the returns that it learned from."""
        return 1.0

    def appraise(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """For a search: priors [row, action], never sharpened, and values [row, place].

        Place 0 is the mover's. Either it is the only one, or every seat follows round the table.
        """
        raise NotImplementedError

    def require_fit_for_search(self) -> None:
        """Refuse a policy that cannot appraise a lone position."""

    def for_search(self) -> Appraise:
        """As `appraise` is now, but it may be rougher, and its priors may be any odds."""
        return self.appraise

    def probabilities(self, view: View) -> np.ndarray:
        probabilities, self._values = self.appraise(view)
        return probabilities

    def value(self, turn: Turn) -> float:
        """For the mover, in a turn that it has just weighed."""
        return float(self._values[turn.ticket, 0])
