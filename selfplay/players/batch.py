"""Turns that wait, so that one call can answer them all."""

from collections.abc import Callable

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
)

Appraise = Callable[[View], tuple[np.ndarray, np.ndarray]]


def input_size(flattener: Flattener, actions: int, memory: int) -> int:
    """The observation, then each of `memory` earlier ones with its action, the latest first."""
    return flattener.size + memory * (flattener.size + actions)


class Batch(Native):
    """A row for each question. `answer` gets them as one view, whose arrays are reused.

    Every turn that waits is called again before the next answers, so they need last only so long.
    """

    round: int  # the queue's, when it was first asked
    count: int
    memory: int  # the seat's earlier turns that a row holds, from `turn.past`
    observations: SingleGrid
    masks: ByteGrid
    seats: Ints
    keys: Ints

    def __init__(
        self, flattener: Flattener, actions: int, answer: Callable[[View], None], memory: int = 0
    ) -> None:
        self.flattener, self.answer, self.memory = flattener, answer, memory
        self.observations = np.zeros((0, input_size(flattener, actions, memory)), np.float32)
        self.masks = np.zeros((0, actions), np.int8)
        self.seats = self.keys = np.zeros(0, np.int64)

    def serve(self) -> None:
        rows, self.round = slice(self.count), 0
        masks = self.masks[rows].view(bool)
        self.answer(View(self.observations[rows], masks, self.seats[rows], self.keys[rows]))

    @interpreted
    def _join(self, queue: InferenceQueue) -> None:
        self.round, self.count = queue.round, 0
        queue.pending.append(self)

    @interpreted
    def _grow(self) -> None:
        for name in ("observations", "masks", "seats", "keys"):
            setattr(self, name, enlarged(getattr(self, name), 2 * self.count + 1))

    @interpreted
    def _flatten(self, turn: Turn) -> None:
        self.flattener.write(turn.observation, turn.seat, self.observations[turn.ticket])

    @interpreted
    def _flatten_with_past(self, turn: Turn) -> None:
        flatten, size = self.flattener.flatten, self.flattener.size
        row = self.observations[turn.ticket]
        row[:size], row[size:] = flatten(turn.observation, turn.seat), 0
        for part, step in zip(row[size:].reshape(self.memory, -1), turn.past[::-1], strict=False):
            part[:size], part[size + step.action] = flatten(step.observation, turn.seat), 1

    @inline
    def reserve(self, turn: Turn) -> int:
        """Make the turn wait for a row, which the caller fills."""
        if self.round != turn.queue.round:
            self._join(turn.queue)
        if self.count == len(self.seats):
            self._grow()
        turn.waiting, turn.ticket = True, self.count
        self.count += 1
        return turn.ticket

    @kernel
    def ask(self, turn: Turn) -> None:
        """About the turn's own position."""
        row, position = self.reserve(turn), turn.position
        if self.memory:
            self._flatten_with_past(turn)
        elif turn.has_planes:
            turn.model.observe(position.state, turn.seat, self.observations[row])
        else:
            self._flatten(turn)
        mask = self.masks[row]
        for action in range(len(mask)):
            mask[action] = 0
        for choice in range(position.count):
            mask[position.legal[choice]] = 1
        self.seats[row], self.keys[row] = turn.seat, position.key


class BatchPolicy(Policy):
    """Subclasses write `probabilities`."""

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

    def for_search(self) -> Appraise:
        """As `appraise` is now, but it may be rougher, and its priors may be any odds."""
        return self.appraise

    def decide(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """As `appraise`, with the probabilities by which it plays."""
        return self.appraise(view)

    def probabilities(self, view: View) -> np.ndarray:
        probabilities, self._values = self.decide(view)
        return probabilities

    def value(self, turn: Turn) -> float:
        """For the mover, in a turn that it has just weighed."""
        return float(self._values[turn.ticket, 0])
