"""The model whose state is the moves that led to it.

Searches copy states freely and never release them, so a state cannot be a handle on an object:

    word 0   a digest of the moves, which is the state's name
    word 1   how many there are
    word 2+  the moves, of 1, 2 or 4 bytes each, from the low byte up; then zeros
"""

import math
import threading
import warnings
from collections.abc import Callable, Hashable
from random import Random
from typing import Any, TypeVar

import numpy as np

from selfplay_envs.bits import copy_words, scramble, shift_right
from selfplay_envs.model import OVER, Model
from selfplay_envs.native import Floats, Ints, Singles, inline, interpreted, kernel
from selfplay_envs.simulated.pool import Pool, Simulation, Simulator

T = TypeVar("T")

_NAME, _LENGTH, _MOVES = range(3)
_TOPICS = _TURN, _ODDS, _KEYS, _PLANES, _GUESS = range(5)
# A small sample may miss the count of states severalfold, and a large one by a tenth.
_ROUGH_SAMPLE, _ROUGH_MARGIN = 100, 30
_SAMPLE, _MARGIN = 2000, 1.3
_MOST_LISTED_BYTES = 2**30
_CUT_SHORT = "a game went on past its declared length, and was ended with the rewards so far"


class SimulatedModel(Model):
    """A move costs only machine code. Python is asked when something about a state is wanted."""

    observes_bits = False
    is_slow = True

    move_bytes: int
    asked: Ints  # the state in question
    answered: Ints  # [topic] -> the name of the state that its answer is about, plus the seat
    # The latest answers:
    turn: Ints  # the mover, the count of legal actions, and whether the game was cut short
    legal_actions: Ints
    keys: Ints
    paid: Floats
    chances: Floats
    planes: Singles
    guessed_moves: Ints

    def __init__(
        self,
        simulator: Simulator,
        *,
        seats: int,
        actions: int,
        longest: int,
        observation_shape: tuple[int, ...],
        outcomes: int = 0,
        signature: Hashable = None,
    ) -> None:
        """A game ends after `longest` moves, chance's among them, whatever its rules say."""
        width = max(actions, outcomes)
        self.move_bytes = np.min_scalar_type(width - 1).itemsize
        words = _MOVES + math.ceil(longest * self.move_bytes / 8)
        super().__init__(
            seats=seats,
            words=words,
            actions=actions,
            longest=longest,
            observation_shape=observation_shape,
        )
        self.width, self.has_chance, self.has_odds = width, outcomes > 0, outcomes > 0
        self.asked, self.answered = np.zeros(words, np.int64), np.zeros(len(_TOPICS), np.int64)
        self.turn, self.legal_actions = np.zeros(3, np.int64), np.zeros(width, np.int64)
        self.keys = np.zeros(seats, np.int64)
        self.paid, self.chances = np.zeros(seats), np.zeros(outcomes)
        self.planes = np.zeros(math.prod(observation_shape), np.float32)
        self.guessed_moves = np.zeros(0, np.int64)
        self.pool, self._signature = Pool(simulator, self.move_bytes), signature
        self.lock = threading.RLock()  # held by whoever uses the simulator

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"lock": threading.RLock()})

    @property
    def signature(self) -> Hashable:
        return self._signature

    def inspect(self, state: Ints, look: Callable[[Any], T]) -> T:
        """What `look` finds in the state's simulation, which it must neither step nor keep."""
        path = state[_MOVES:].tobytes()[: state.item(_LENGTH) * self.move_bytes]
        with self.lock:
            return look(self.pool.find(path))

    def is_too_large(self, limit: int) -> bool:
        """Whether listing the states is hopeless, which would take long to find by trying."""
        limit = min(limit, _MOST_LISTED_BYTES // (8 * self.words))
        rough = self._count_states(_ROUGH_SAMPLE, _ROUGH_MARGIN * limit)
        if not limit / _ROUGH_MARGIN < rough <= _ROUGH_MARGIN * limit:
            return rough > limit
        return self._count_states(_SAMPLE, _MARGIN * limit) > _MARGIN * limit

    def _count_states(self, sampled: int, enough: float) -> float:
        """An estimate: each level of the tree is counted by the moves of a sample of the last."""
        random, actions = Random(0), np.zeros(self.width, np.int64)
        level, breadth, total = [self.position().state], 1.0, 1.0
        while level and total <= enough:
            moves = [
                (state, action)
                for state in level
                if self.mover(state) != OVER
                for action in actions[: self.legal(state, actions)].tolist()
            ]
            breadth *= len(moves) / len(level)
            total += breadth
            level = []
            for state, action in random.sample(moves, min(len(moves), sampled)):
                level.append(np.zeros_like(state))
                self.advance(state, action, level[-1])
        return total

    def mover_in(self, game: Simulation, moves: int) -> int:
        if game.mover != OVER and moves == self.longest:
            warnings.warn(_CUT_SHORT, stacklevel=1)
            return OVER
        return game.mover

    @inline
    def _ask(self, state: Ints, topic: int, seat: int) -> None:
        """Threads change only inside Python, so the answer stays put once this loop has ended."""
        name, size = state[_NAME], state[_LENGTH] * self.move_bytes
        while self.answered[topic] != name + seat:
            copy_words(state, self.asked, _MOVES + (size + 7) // 8)
            self._answer(topic, seat, name, size)

    @interpreted
    def _answer(self, topic: int, seat: int, name: int, size: int) -> None:
        with self.lock:
            asked = self.asked.view(np.uint8)[: 8 * _MOVES + size].tobytes()
            if int.from_bytes(asked[:8], "little", signed=True) != name:
                return  # another thread has asked since
            self.answered[topic] = 0
            path = asked[8 * _MOVES :]
            game = self.pool.find(path)
            if topic == _TURN:
                self._note_turn(game, size)
            elif topic == _KEYS:
                self.keys[:] = game.keys()
            elif topic == _PLANES:
                self.planes[:] = game.planes(seat)
            elif topic == _GUESS:
                self._note_guess(game, seed=seat)
            else:
                odds = game.odds()
                self.chances[: len(odds)] = odds
            self.answered[topic] = name + seat

    def _note_turn(self, game: Simulation, size: int) -> None:
        self.turn[0] = mover = self.mover_in(game, size // self.move_bytes)
        self.turn[2] = mover != game.mover or game.cut_short
        if mover != OVER:
            legal = game.legal()
            self.turn[1] = count = len(legal)
            self.legal_actions[:count] = legal
        if mover == OVER or self.pays_midgame:
            self.paid[:] = game.scores()

    def _note_guess(self, game: Any, seed: int) -> None:
        moves, guessed = game.resample(seed)
        self.pool.add(moves, guessed)
        self.guessed_moves = np.array(moves, np.int64)

    @kernel
    def guess(self, state: Ints, seat: int, seed: int, guessed: Ints) -> None:
        """For the mover, where the simulation can `resample`."""
        self._ask(state, _GUESS, shift_right(seed, 33))
        self.start(guessed)
        for move in range(len(self.guessed_moves)):
            self.advance(guessed, self.guessed_moves[move], guessed)

    @kernel
    def start(self, state: Ints) -> None:
        for word in range(self.words):
            state[word] = 0
        state[_NAME] = scramble(0)

    @kernel
    def advance(self, state: Ints, action: int, after: Ints) -> None:
        name, length = state[_NAME], state[_LENGTH]
        if after[_NAME] != name:
            copy_words(state, after, self.words)
        place = length * self.move_bytes
        after[_MOVES + place // 8] |= action << 8 * (place % 8)
        after[_NAME], after[_LENGTH] = scramble(name ^ action), length + 1

    @kernel
    def mover(self, state: Ints) -> int:
        self._ask(state, _TURN, 0)
        return self.turn[0]

    @kernel
    def legal(self, state: Ints, actions: Ints) -> int:
        self._ask(state, _TURN, 0)
        copy_words(self.legal_actions, actions, self.turn[1])
        return self.turn[1]

    @kernel
    def odds(self, state: Ints, outcomes: Ints, odds: Floats) -> None:
        self._ask(state, _ODDS, 0)
        for choice in range(len(outcomes)):
            odds[choice] = self.chances[choice]

    @kernel
    def score(self, state: Ints, seat: int) -> float:
        self._ask(state, _TURN, 0)
        return self.paid[seat] if self.turn[0] == OVER or self.pays_midgame else 0.0

    @kernel
    def is_cut_short(self, state: Ints) -> bool:
        self._ask(state, _TURN, 0)
        return self.turn[2] != 0

    @kernel
    def key(self, state: Ints, seat: int) -> int:
        self._ask(state, _KEYS, 0)
        return self.keys[seat]

    @kernel
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        self._ask(state, _PLANES, seat)
        for index in range(len(self.planes)):
            observation[index] = self.planes[index]
