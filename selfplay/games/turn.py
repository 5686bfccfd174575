"""What a seat is told when it must move and when the game ends, and its memory of that game."""

import copy
import itertools
import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from selfplay.games.actions import Numbering, Unnumbered
from selfplay.games.index import enlarged
from selfplay.games.random import Random
from selfplay_envs.model import Model, Position
from selfplay_envs.native import Floats, Ints, Native, SingleGrid, inline, interpreted

WIN, DRAW, LOSS = 0, 1, 2
TOLERANCE = 1e-9

_ROUNDS = itertools.count(1)


@inline
def result_of(own_return: float, best_other: float) -> int:
    """A win is the highest return alone, and a draw a share of the highest."""
    lead = own_return - best_other
    return DRAW - (lead > TOLERANCE) + (lead < -TOLERANCE)


@inline
def result_among(returns: Floats, seat: int) -> int:
    best = -math.inf
    for other in range(len(returns)):
        best = max(best, -math.inf if other == seat else returns[other])
    return result_of(returns[seat], best)


class Served(Protocol):
    def serve(self) -> None:
        """Answer all the turns that wait for it."""


class InferenceQueue(Native):
    """The batches that have questions from waiting turns, and have yet to answer them."""

    round: int  # changes whenever the queue is served; no two queues ever share a number

    def __init__(self) -> None:
        self.pending: list[Served] = []
        self.round = next(_ROUNDS)

    def serve(self) -> bool:
        """Have every question answered. False if there was none."""
        pending, self.pending, self.round = self.pending, [], next(_ROUNDS)
        for batch in pending:
            batch.serve()
        return bool(pending)


class Trajectory(Native):
    """One seat's game so far, for a tabular learner.

    Step t is the seat's move t, and its reward until its next turn. A mark names a move's value.
    """

    marks: Ints
    rewards: Floats
    best_values: Floats  # the greatest value on offer when the move was made

    def __init__(self) -> None:
        self.marks = np.zeros(16, np.int64)
        self.rewards = np.zeros(16)
        self.best_values = np.zeros(16)

    @interpreted
    def _grow(self) -> None:
        steps = 2 * len(self.marks)
        self.marks = enlarged(self.marks, steps)
        self.rewards = enlarged(self.rewards, steps)
        self.best_values = enlarged(self.best_values, steps)

    @inline
    def write(self, step: int, mark: int, best_value: float) -> None:
        if step == len(self.marks):
            self._grow()
        self.marks[step] = mark
        self.best_values[step] = best_value


class Step(NamedTuple):
    """One of a seat's earlier turns."""

    observation: Any
    mask: np.ndarray
    action: int


class Turn(Native):
    """One seat of one lane, reused from move to move and from game to game.

    A move is given as a *choice*, an index into `position.legal`, so it cannot be illegal.
    `model` and `position.state` are only for a player that has called `Game.require_model`.
    """

    lane: int
    seat: int
    actions: int
    model: Model
    has_planes: bool  # whether `model.observe` gives what the seat sees
    position: Position
    random: Random
    queue: InferenceQueue
    waiting: bool  # its actor has queued a question, and is called again once that is answered
    ticket: int  # while it waits, its question's row
    moves: int  # this seat's earlier moves in this game
    ply: int  # every seat's earlier moves in this game
    reward: float  # its side's, since this seat last moved
    score: float  # its side's, in the whole game
    over: bool
    result: int  # its side's WIN, DRAW or LOSS, once over
    # Once over: the game was cut short, so the seat's last view is still worth something. Where
    # `position.count` is above 0, the position holds that view's key and legal actions.
    truncated: bool
    # Truncated by a stop in training, so the seat's last move has no outcome and no view follows.
    interrupted: bool
    unseen: int  # a policy adds one for a move in a state about which it has learned nothing
    values: Floats  # [choice]: room for the player's own use
    weights: Floats  # [choice]: where a policy writes its probabilities
    trajectory: Trajectory
    # Where actions have no numbers, the only choice is 0, and the actor writes the action here.
    parts: Floats
    # A recurrent network's state for this seat and game. Move t reads row t % 2 and writes the
    # other, so asking twice about one move changes nothing.
    hidden: SingleGrid

    def __init__(
        self,
        seat: int,
        model: Model | None,
        position: Position,
        random: Random,
        queue: InferenceQueue | None = None,
    ) -> None:
        self.seat = seat
        self.actions = width = len(position.legal)
        if model is not None:
            self.model, self.actions, self.has_planes = model, model.actions, model.has_planes
        self.position = position
        self.random = random
        self.queue = queue or InferenceQueue()
        self.values = np.zeros(width)
        self.weights = np.zeros(width)
        self.trajectory = Trajectory()
        self.parts, self.hidden = np.zeros(0), np.zeros((2, 0), np.float32)
        self.episode: Any = None  # the live game that it belongs to, in an arena
        self.given: tuple[Any, Any] | None = None  # outside an arena, its observation and info
        self.past: list[Step] = []  # of this game, kept only if some actor `needs_past`
        self.memory: dict[Any, Any] = {}  # for Python actors, each under a key of its own

    @property
    def live(self) -> tuple[Any, Any] | None:
        """The observation and info from an environment. Without one, the rules supply them."""
        return self.episode.views[self.seat] if self.episode else self.given

    @property
    def observation(self) -> Any:
        live = self.live
        return live[0] if live else self.model.observation(self.position, self.seat)

    def observation_of(self, seat: int) -> Any:
        """What another seat sees now. Only a central critic may ask."""
        if self.episode:
            return self.episode.central[seat]
        return self.model.observation(self.position, seat)

    def act_in(self, numbering: Numbering) -> None:
        """Say what its seat's actions are."""
        if isinstance(numbering, Unnumbered):
            self.space, self.parts = numbering, np.zeros(len(numbering.sizes))

    def action(self, choice: int) -> Any:
        """The action's number, or else its parts."""
        return tuple(self.parts.tolist()) if len(self.parts) else self.position.legal.item(choice)

    def legal_parts(self) -> list[np.ndarray]:
        assert self.live is not None
        return self.space.legal_parts(*self.live)

    @inline
    def random_choice(self, random: Random) -> int:
        """Any legal move, each as likely."""
        if len(self.parts):
            self.draw_parts(random)
        return random.below(self.position.count)

    @interpreted
    def draw_parts(self, random: Random) -> None:
        assert self.live is not None
        self.parts[:] = self.space.sample(*self.live, random.uniform)

    @interpreted
    def widen_hidden(self, units: int) -> None:
        self.hidden = np.zeros((2, units), np.float32)

    @inline
    def clear_hidden(self) -> None:
        for unit in range(self.hidden.shape[1]):
            self.hidden[0, unit] = self.hidden[1, unit] = 0.0

    @property
    def mask(self) -> np.ndarray:
        mask = np.zeros(self.actions, np.int8)
        mask[self.legal] = 1
        return mask

    @property
    def legal(self) -> np.ndarray:
        return self.position.legal[: self.position.count]

    def probabilities(self) -> np.ndarray:
        """`weights`, by action."""
        probabilities = np.zeros(self.actions)
        probabilities[self.legal] = self.weights[: self.position.count]
        return probabilities

    def remember(self, choice: int) -> None:
        seen = copy.deepcopy(self.observation)  # an environment may reuse its arrays
        self.past.append(Step(seen, self.mask, self.position.legal.item(choice)))
