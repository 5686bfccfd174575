"""The contract that every game implements, and a position played under it."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from selfplay_envs.bits import digest, scramble
from selfplay_envs.board import Board
from selfplay_envs.errors import GameError
from selfplay_envs.native import (
    Bytes,
    Floats,
    IntGrid,
    Ints,
    Native,
    Singles,
    inline,
    kernel,
    virtual,
)

# What `mover` gives when it is no seat's turn. Seats count from 0.
CHANCE = -1
OVER = -2


class Position(Native):
    """A state with what follows from it. `Model.begin`, `enter` and `play` keep it current."""

    state: Ints
    mover: int
    count: int
    legal: Ints  # the first `count` are the legal actions, in rising order
    key: int  # what the mover knows
    first_move: int  # the number of the move `legal[0]`, or -1 without `Model.numbered_moves`
    is_paid: bool  # if not, every score is 0 and `scores` is stale; most moves then skip it
    scores: Floats  # [seat]
    in_round: bool  # the next move belongs to a step that has begun; a lane keeps this current
    odds: Floats  # [choice]: room for `Model.deal`

    def __init__(self, words: int, width: int, seats: int) -> None:
        self.state = np.zeros(words, np.int64)
        self.legal = np.zeros(width, np.int64)
        self.first_move = -1
        self.scores = np.zeros(seats)
        self.odds = np.zeros(width)

    def returns(self) -> np.ndarray:
        """A copy of all that each seat has been paid."""
        return self.scores.copy() if self.is_paid else np.zeros_like(self.scores)

    def end(self, returns: Sequence[float]) -> None:
        """For a game that is over by no rule of a model."""
        self.mover, self.count = OVER, 0
        self.scores[:], self.is_paid = returns, True

    @inline
    def score(self, seat: int) -> float:
        return self.scores[seat] if self.is_paid else 0.0


class TaggedObservation(dict[str, np.ndarray]):
    """An observation that says where it came from, for a model that cannot `recall` its state."""

    signature: Hashable
    seat: int
    state: Ints | None  # only if the game hides nothing


@kernel
def observation_key(seat: int, planes: Singles, legal: Ints) -> int:
    """A key made of what a seat is shown. Saved agents are filed under it, so it never changes."""
    key = scramble(seat)
    for index in range(len(planes)):
        bits = int(np.float32(planes[index] + 0.0).view(np.int32))  # -0.0 becomes 0.0
        key += scramble(index << 32 ^ bits)
    for choice in range(len(legal)):
        key += scramble(~legal[choice] << 32)
    return scramble(key)


@inline
def paid_key(key: int, paid: float) -> int:
    """An afterstate's value includes what the move paid, so differently paid moves differ."""
    return key ^ scramble(round(paid / 1e-9)) if paid else key


class Model(Native):
    """A game as pure functions of a state, which is `words` integers.

    One situation has one state, so that transpositions meet. Callers pass only legal actions.
    An array that receives a state may be the one that supplies it, and may be longer than `words`.
    """

    seats: int
    words: int
    counters: int  # so many of the last words only count moves, and are no part of the situation
    actions: int
    width: int  # the most actions or chance outcomes that any state offers
    longest: int  # no game has more moves
    moves_per_step: int  # the count of seats if they move in rounds, each of which is one step
    greatest_return: float  # the most that a game can pay or cost; a forfeit costs this
    numbered_moves: int  # if not 0, every move of every state has a number below this
    perfect_information: bool
    has_chance: bool
    has_odds: bool  # whether some chance outcomes are likelier than others
    pays_midgame: bool
    action_maps: IntGrid  # [symmetry, action] -> the action's image; row 0 is the identity
    entry_orders: IntGrid  # [symmetry]: the entries of an observation, as its image has them
    board: Board  # only if `has_lines`

    # Facts that a game declares.
    zero_sum = False
    paid_alike = False  # every seat has the same return
    has_stakes = False  # a win can be large or small, so that win rates mislead
    bounds_returns = True  # if not, `greatest_return` and `zero_sum` come from sample games
    is_slow = False  # its moves run in Python
    observes_bits = True  # `observe` writes only zeros and ones
    can_guess = False  # it has `guess`
    channels_last = False  # an observation is known to be [row, column, channel]

    def __init__(
        self,
        *,
        seats: int,
        words: int,
        actions: int,
        longest: int,
        observation_shape: tuple[int, ...],
    ) -> None:
        self.seats = seats
        self.words = words
        self.actions = self.width = actions
        self.longest, self.moves_per_step = longest, 1
        self.observation_shape = observation_shape
        self.greatest_return = 1.0
        self.perfect_information = True
        self.action_maps = np.arange(actions).reshape(1, actions)
        self.entry_orders = np.arange(math.prod(observation_shape))[None]
        self.has_odds = type(self).odds is not Model.odds

    @property
    def has_planes(self) -> bool:
        """Whether it has `observe`. If not, its observations have no entries."""
        return 0 not in self.observation_shape

    @property
    def recalls(self) -> bool:
        """Whether it has `recall`. If not, `observed_key` and `state_of` read a live game."""
        return type(self).recall is not Model.recall

    @property
    def env_holds_state(self) -> bool:
        """Whether the live environment runs on this model. If not, it is followed move by move."""
        return self.signature is not None

    @property
    def has_lines(self) -> bool:
        """Whether holding a line of the board wins the game."""
        return "board" in vars(self)

    @property
    def signature(self) -> Hashable:
        """Rules with one signature have the same keys and actions. None if it has no own keys."""
        lines = self.board.lines.tobytes() if self.has_lines else None
        return type(self).__name__, self.observation_shape, lines

    def export(self) -> dict[str, np.ndarray]:
        """What another process needs, besides the game's name and options, to have these rules."""
        return {}

    def position(self) -> Position:
        """A new position at the start of the game."""
        position = Position(self.words, self.width, self.seats)
        self.begin(position)
        return position

    def observation(self, position: Position, seat: int) -> Any:
        """What the environment's `observe` gives the seat. Only the mover has legal actions."""
        planes = np.empty(self.observation_shape, np.float32)
        mask = np.zeros(self.actions, np.int8)
        self._observe_position(position, seat, planes.reshape(-1), mask)
        shown = planes.astype(np.int8) if self.observes_bits else planes
        return {"observation": shown, "action_mask": mask}

    def observed_key(self, observation: Any, legal: Ints, seat: int) -> int:
        """The mover's `key`, from its observation and legal actions alone."""
        return observation_key(
            seat, np.array(observation["observation"], np.float32).ravel(), legal
        )

    def state_of(self, env: Any) -> Ints:
        """The state that a live environment of this game is in."""
        inner = getattr(env, "unwrapped", None)
        model = getattr(inner, "model", None)
        if inner is None or not isinstance(model, Model) or model.signature != self.signature:
            raise GameError(f"env must be an environment of this player's game, not {env!r}")
        return inner.position.state

    @kernel
    def _observe_position(
        self, position: Position, seat: int, planes: Singles, mask: Bytes
    ) -> None:
        self.observe(position.state, seat, planes)
        if position.mover == seat:
            for choice in range(position.count):
                mask[position.legal[choice]] = 1

    @virtual
    def start(self, state: Ints) -> None:
        for word in range(self.words):
            state[word] = 0

    @virtual
    def mover(self, state: Ints) -> int:
        """The seat to move, CHANCE or OVER."""
        raise NotImplementedError

    @virtual
    def legal(self, state: Ints, actions: Ints) -> int:
        """Write an unfinished state's actions or chance outcomes, rising, and return how many."""
        raise NotImplementedError

    @virtual
    def odds(self, state: Ints, outcomes: Ints, odds: Floats) -> None:
        """Write the probability of each of the chance outcomes that `legal` gave."""
        for choice in range(len(outcomes)):
            odds[choice] = 1.0 / len(outcomes)

    @inline
    def deal(self, state: Ints, outcomes: Ints, odds: Floats, point: float) -> int:
        """The index of the chance outcome at a `point` from 0 to 1. It overwrites `odds`."""
        if not self.has_odds:
            return int(point * len(outcomes))
        self.odds(state, outcomes, odds)
        choice = 0
        while choice < len(outcomes) - 1 and point >= odds[choice]:
            point -= odds[choice]
            choice += 1
        return choice

    @virtual
    def advance(self, state: Ints, action: int, after: Ints) -> None:
        raise NotImplementedError

    @virtual
    def score(self, state: Ints, seat: int) -> float:
        """All the reward that the seat has been paid so far."""
        raise NotImplementedError

    @virtual
    def is_cut_short(self, state: Ints) -> bool:
        """Whether a finished game was stopped before its rules had ended it."""
        return False

    @virtual
    def identity(self, state: Ints) -> int:
        """A hash that two states share only if they are one node of the game's graph."""
        return digest(state[: self.words - self.counters], 0)

    @virtual
    def guess(self, state: Ints, seat: int, seed: int, guessed: Ints) -> None:
        """Write a state that the seat cannot tell from this one. The seed decides which."""
        raise NotImplementedError

    @virtual
    def key(self, state: Ints, seat: int) -> int:
        """A name for what the seat knows, which differs between seats.

        Saved agents are filed under these keys, so a released game's keys never change.
        """
        raise NotImplementedError

    @virtual
    def canonical(self, state: Ints, seat: int) -> tuple[int, int]:
        """The least key among the state's symmetric images, and the symmetry that gives it."""
        return self.key(state, seat), 0

    @virtual
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        """Write the seat's observation, flattened. It sets every entry."""
        raise NotImplementedError

    @virtual
    def recall(self, observation: Singles, state: Ints) -> bool:
        """Write a state in which the mover sees this observation, or return False if none can."""
        raise NotImplementedError

    @virtual
    def enter(self, position: Position) -> None:
        """Work out the rest of a position from its state."""
        state = position.state
        position.mover = mover = self.mover(state)
        position.count = 0 if mover == OVER else self.legal(state, position.legal)
        position.key = self.key(state, mover) if mover >= 0 else 0
        position.is_paid = mover == OVER or self.pays_midgame
        if position.is_paid:
            for seat in range(self.seats):
                position.scores[seat] = self.score(state, seat)

    @virtual
    def play(self, position: Position, choice: int) -> None:
        """Take the action `position.legal[choice]`."""
        self.advance(position.state, position.legal[choice], position.state)
        self.enter(position)

    @inline
    def begin(self, position: Position) -> None:
        self.start(position.state)
        self.enter(position)

    @virtual
    def afterstate_keys(
        self, position: Position, symmetric: bool, scratch: Ints, keys: Ints
    ) -> None:
        """Write the mover's key for the state after each legal action."""
        for choice in range(position.count):
            self.advance(position.state, position.legal[choice], scratch)
            if symmetric:
                keys[choice] = self.canonical(scratch, position.mover)[0]
            else:
                keys[choice] = self.key(scratch, position.mover)
            if self.pays_midgame:
                paid = self.score(scratch, position.mover) - position.score(position.mover)
                keys[choice] = paid_key(keys[choice], paid)
