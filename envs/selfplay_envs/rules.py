"""The contract that every game implements, and a position played under it."""

from typing import Any, ClassVar

import numpy as np

from selfplay_envs.native import Bytes, IntGrid, Ints, Native, inline, kernel, virtual

# What `mover` gives when it is neither seat's turn.
CHANCE = 2
OVER = 3

# What `cells` gives for a cell that neither seat (0 or 1) holds.
PLAYABLE = 2
UNREACHABLE = 3


class Position(Native):
    """A state with what follows from it. `Rules.begin`, `enter` and `play` keep it current."""

    state: Ints
    mover: int
    count: int
    legal: Ints  # the first `count` are the legal actions, in rising order
    key: int  # what the mover knows
    first_move: int  # with `Rules.numbered_moves`, the number of the move `legal[0]`
    score_0: float
    score_1: float

    def __init__(self, words: int, width: int) -> None:
        self.state = np.zeros(words, np.int64)
        self.legal = np.zeros(width, np.int64)

    @inline
    def score(self, seat: int) -> float:
        return self.score_1 if seat else self.score_0


class Rules(Native):
    """A two-player game as pure functions of a state, which is `words` integers.

    One situation has one state, so that transpositions meet. Callers pass only legal actions.
    An array that receives a state may be the one that supplies it, and may be longer than `words`.
    """

    words: int
    actions: int
    width: int  # the most actions or chance outcomes that any state offers
    longest: int  # no game has more moves
    greatest_return: float  # the most that a game can pay or cost; a forfeit costs this
    numbered_moves: int  # if not 0, every move of every state has a number below this
    perfect_information: bool
    has_chance: bool
    pays_midgame: bool
    action_maps: IntGrid  # [symmetry, action] -> the action's image; row 0 is the identity
    lines: IntGrid  # [line, k] -> cell; no rows unless holding a line wins the game
    rows: int  # a line game's board; cell = row * columns + column, from the top left
    columns: int

    # True where a win can be large or small, so that win rates mislead.
    has_stakes: ClassVar[bool] = False

    def __init__(
        self, *, words: int, actions: int, longest: int, observation_shape: tuple[int, ...]
    ) -> None:
        self.words = words
        self.actions = self.width = actions
        self.longest = longest
        self.observation_shape = observation_shape
        self.greatest_return = 1.0
        self.perfect_information = True
        self.action_maps = np.arange(actions).reshape(1, actions)
        self.lines = np.zeros((0, 0), np.int64)

    def position(self) -> Position:
        """A new position at the start of the game."""
        position = Position(self.words, self.width)
        self.begin(position)
        return position

    def observation(self, position: Position, seat: int) -> Any:
        """What the environment's `observe` gives the seat. Only the mover has legal actions."""
        planes = np.empty(self.observation_shape, np.int8)
        mask = np.zeros(self.actions, np.int8)
        self._observe_position(position, seat, planes.reshape(-1), mask)
        return {"observation": planes, "action_mask": mask}

    @kernel
    def _observe_position(self, position: Position, seat: int, planes: Bytes, mask: Bytes) -> None:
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
        """Write an unfinished state's actions or chance outcomes, rising, and return how many.

        Chance outcomes are equally likely.
        """
        raise NotImplementedError

    @virtual
    def advance(self, state: Ints, action: int, after: Ints) -> None:
        raise NotImplementedError

    @virtual
    def score(self, state: Ints, seat: int) -> float:
        """All the reward that the seat has been paid so far."""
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
    def observe(self, state: Ints, seat: int, observation: Bytes) -> None:
        """Write the seat's observation, flattened, as zeros and ones."""
        raise NotImplementedError

    @virtual
    def recall(self, observation: Bytes, state: Ints) -> bool:
        """Write a state in which the mover sees this observation, or return False if none can."""
        raise NotImplementedError

    @virtual
    def cells(self, state: Ints, cells: Bytes) -> None:
        """Line games only: write each cell's seat, PLAYABLE or UNREACHABLE."""
        raise NotImplementedError

    @virtual
    def cell_taken(self, state: Ints, action: int) -> int:
        """Line games only: the cell that a legal action fills."""
        return action

    @virtual
    def enter(self, position: Position) -> None:
        """Work out the rest of a position from its state."""
        state = position.state
        position.mover = mover = self.mover(state)
        position.count = 0 if mover == OVER else self.legal(state, position.legal)
        position.key = self.key(state, mover) if mover < CHANCE else 0
        paid = mover == OVER or self.pays_midgame
        position.score_0 = self.score(state, 0) if paid else 0.0
        position.score_1 = self.score(state, 1) if paid else 0.0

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
