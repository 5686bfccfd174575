"""The model whose state is the moves that led to it.

Searches copy states freely and never release them, so a state cannot be a handle on an object:

    word 0   a digest of the moves, which is the state's name
    word 1   how many there are
    word 2+  the moves, of 1, 2 or 4 bytes each, from the low byte up; then zeros
"""

import math
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from selfplay_envs.bits import copy_words, scramble, shift_right
from selfplay_envs.model import OVER, Model
from selfplay_envs.native import Floats, Ints, Singles, inline, interpreted, kernel
from selfplay_envs.simulated.cache import Simulation, SimulationCache, Simulator

T = TypeVar("T")

_NAME, _LENGTH, _MOVES = range(3)
_TOPICS = _TURN, _ODDS, _KEYS, _PLANES, _GUESS = range(5)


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
        """A game is cut short after `longest` moves, chance's among them."""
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
        self.cache, self._signature = SimulationCache(simulator, self.move_bytes), signature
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
            return look(self.cache.find(path))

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
            game = self.cache.find(path)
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
        self.turn[0] = mover = OVER if size == self.longest * self.move_bytes else game.mover
        self.turn[2] = mover != game.mover or game.cut_short
        if mover != OVER:
            legal = game.legal()
            self.turn[1] = count = len(legal)
            self.legal_actions[:count] = legal
        if mover == OVER or self.pays_midgame:
            self.paid[:] = game.scores()

    def _note_guess(self, game: Any, seed: int) -> None:
        moves, guessed = game.resample(seed)
        self.cache.add(moves, guessed)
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

    @inline
    def length(self, state: Ints) -> int:
        return state[_LENGTH]

    @kernel
    def identity(self, state: Ints) -> int:
        return state[_NAME]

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
