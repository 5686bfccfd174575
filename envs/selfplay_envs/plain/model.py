"""The one `Model` behind every `Rules`. It trusts nothing that the user's methods give it."""

import copy
import inspect
import json
import math
from collections.abc import Hashable
from typing import Any, Self

import numba
import numpy as np

from selfplay_envs.bits import scramble
from selfplay_envs.errors import GameError
from selfplay_envs.hiding import Secret
from selfplay_envs.model import CHANCE, OVER, Model, Position, observation_key
from selfplay_envs.native import Floats, Ints, Singles, inline, interpreted, kernel
from selfplay_envs.plain.compiling import (
    CHANCES,
    GUESS,
    LEGAL,
    MOVER,
    OBSERVE,
    PLAY,
    SCORE,
    START,
    Uncompilable,
    entry_address,
)
from selfplay_envs.plain.declared import Declared
from selfplay_envs.plain.interpreting import (
    BAD_PLANES,
    BAD_SCORE,
    BAD_WEIGHTS,
    MOST_CHANCES_IN_A_ROW,
    NO_ACTION,
    NO_CHANCE,
    NO_SEAT,
    ONLY_CHANCE,
    OUT_OF_TURN,
    TOO_LONG,
    breach,
    interpret,
)
from selfplay_envs.plain.memory import address_of, call_entry, cleared, copy_bytes
from selfplay_envs.plain.program import Program

_CHANCE_STEP = 1 << 32

# A kernel's loops are left as written, but one over an observation is long enough to vectorise.
_vectorised = numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
_observation_key = _vectorised(inspect.unwrap(observation_key))


@_vectorised
def _is_finite(planes: Singles) -> bool:
    faults = 0
    for index in range(len(planes)):
        faults |= not abs(planes[index]) < np.float32(np.inf)
    return not faults


def _frozen(rules: Declared) -> Declared:
    """A copy that neither its owner nor its own methods can change."""
    try:
        rules = copy.deepcopy(rules)
    except TypeError as error:
        raise GameError(
            f"{type(rules).__name__} has an attribute that cannot be copied ({error}); keep to "
            "numbers and arrays"
        ) from None
    for value in vars(rules).values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
    vars(rules)["_is_frozen"] = True
    return rules


class RulesModel(Model):
    """A state is the user's array and one more word, which counts moves:

        bits 0 to 31    the moves that seats have made
        bits 32 to 63   the moves that chance has made since the last of those

    It starts as plain Python. Once compiled, a method that raises is run again in Python, which
    knows the line. Its facts are at their safest until sample games have settled them.
    """

    entry: int  # the address of the compiled methods, or 0
    block: Ints  # their attributes
    outcomes: int
    planes: int  # the size of an observation

    observes_bits = bounds_returns = False
    sample_digest = ""  # a hash of sample games, which tells edited rules apart
    is_strict = False  # as plain Python, it refuses a fraction in a state of whole numbers

    def __init__(self, rules: Declared) -> None:
        moves_per_step = rules.players if rules.real_time else 1
        super().__init__(
            seats=rules.players,
            words=rules.state_size + 1,
            actions=rules.actions,
            longest=rules.longest * moves_per_step,
            observation_shape=rules.observation_shape,
        )
        self.moves_per_step, self.outcomes = moves_per_step, rules.chance_outcomes
        self.counters = 0 if rules.real_time else 1  # in real time, the count decides the end
        self.planes = math.prod(rules.observation_shape)
        self.width = max(rules.actions, rules.chance_outcomes)
        self.perfect_information = False
        self.has_chance = self.has_odds = rules.chance_outcomes > 0
        self.pays_midgame = True
        self.why_slow: str | None = None
        self.secret: Secret | None = None  # what sample games have shown that it may hide
        self.name = type(rules).__name__
        self.options = json.loads(json.dumps(getattr(rules, "_options", {}), default=_plain))
        sizes = self.seats, self.actions, self.observation_shape
        self._signature = self.name, json.dumps(self.options, sort_keys=True), sizes
        self._hold(rules)

    def _hold(self, rules: Declared) -> None:
        self.rules: Any = _frozen(rules)
        self.program = Program(self.rules)
        self.entry, self.block, self.can_guess = 0, self.program.block, self.program.can_guess

    def compile(self) -> None:
        try:
            self.entry = entry_address(self.program)
        except Uncompilable as error:
            self.slow_down(str(error))

    def slow_down(self, why: str) -> None:
        self.entry, self.why_slow, self.is_slow = 0, why, True

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"program": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._hold(self.rules)
        if state["entry"]:
            self.compile()

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # it never changes once it is in use

    @property
    def signature(self) -> Hashable:
        """Keys come from observations, so they outlast an edit of the rules or a move of a file."""
        return self._signature

    def own_state(self, position: Position) -> np.ndarray:
        """A copy of the state as the user's methods know it."""
        return position.state[:-1].copy().view(self.rules.state_dtype)

    @interpreted
    def _fail(self, fault: int, address: int, value: float) -> None:
        raise breach(self.rules, fault, address, value)

    @interpreted
    def _in_python(self, method: int, address: int, argument: int, out: int) -> float:
        return interpret(self.rules, method, address, argument, out, self.is_strict)

    @inline
    def _call(self, method: int, state: Ints, argument: int, out: int) -> float:
        result, address = math.nan, address_of(state)
        if self.entry:
            result = call_entry(self.entry, address_of(self.block), method, address, argument, out)
        return self._in_python(method, address, argument, out) if math.isnan(result) else result

    @kernel
    def start(self, state: Ints) -> None:
        for word in range(self.words):
            state[word] = 0
        self._call(START, state, 0, address_of(state))

    @kernel
    def mover(self, state: Ints) -> int:
        mover = self._call(MOVER, state, 0, 0)
        if not OVER <= mover < self.seats or mover != int(mover):
            self._fail(NO_SEAT, address_of(state), mover)
        if mover == CHANCE and not self.outcomes:
            self._fail(NO_CHANCE, address_of(state), 0.0)
        counter = state[self.words - 1]
        moves = counter % _CHANCE_STEP
        if mover >= 0 and self.moves_per_step > 1:
            if moves >= self.longest:
                return OVER
            if mover != moves % self.seats:
                self._fail(OUT_OF_TURN, address_of(state), mover)
        if mover >= 0 and moves >= self.longest:
            self._fail(TOO_LONG, address_of(state), 0.0)
        if mover == CHANCE and counter >= MOST_CHANCES_IN_A_ROW * _CHANCE_STEP:
            self._fail(ONLY_CHANCE, address_of(state), 0.0)
        return int(mover)

    @kernel
    def is_cut_short(self, state: Ints) -> bool:
        if self.moves_per_step == 1 or state[self.words - 1] % _CHANCE_STEP < self.longest:
            return False
        return self._call(MOVER, state, 0, 0) != OVER

    @kernel
    def _weigh(self, state: Ints, weights: Floats) -> float:
        """Fill cleared weights, and return their sum."""
        self._call(CHANCES, state, 0, address_of(weights))
        total = 0.0
        for outcome in range(self.outcomes):
            total += weights[outcome] if weights[outcome] >= 0.0 else math.nan
        if not 0.0 < total < math.inf:
            self._fail(BAD_WEIGHTS, address_of(state), total)
        return total

    @kernel
    def _list_outcomes(self, state: Ints, outcomes: Ints) -> int:
        weights, count = cleared(self.outcomes, np.float64), 0
        self._weigh(state, weights)
        for outcome in range(self.outcomes):
            if weights[outcome] > 0.0:
                outcomes[count] = outcome
                count += 1
        return count

    @kernel
    def _list_actions(self, state: Ints, actions: Ints) -> int:
        mask, count = cleared(self.actions, np.int8), 0
        self._call(LEGAL, state, 0, address_of(mask))
        for action in range(self.actions):
            actions[count] = action  # and overwritten unless it is legal: a branch would be slower
            count += mask[action] != 0
        if not count:
            self._fail(NO_ACTION, address_of(state), 0.0)
        return count

    @kernel
    def legal(self, state: Ints, actions: Ints) -> int:
        if self.mover(state) == CHANCE:
            return self._list_outcomes(state, actions)
        # The caller may have room for the legal ones alone.
        listed = cleared(self.actions, np.int64)
        count = self._list_actions(state, listed)
        copy_bytes(address_of(listed), address_of(actions), 8 * count)
        return count

    @kernel
    def odds(self, state: Ints, outcomes: Ints, odds: Floats) -> None:
        weights = cleared(self.outcomes, np.float64)
        total = self._weigh(state, weights)
        for choice in range(len(outcomes)):
            odds[choice] = weights[outcomes[choice]] / total

    @kernel
    def advance(self, state: Ints, action: int, after: Ints) -> None:
        counter = state[self.words - 1]
        by_chance = self.has_chance and self._call(MOVER, state, 0, 0) == CHANCE
        self._call(PLAY, state, action, address_of(after))
        after[self.words - 1] = counter + _CHANCE_STEP if by_chance else counter % _CHANCE_STEP + 1

    @kernel
    def guess(self, state: Ints, seat: int, seed: int, guessed: Ints) -> None:
        dealt = cleared(self.words, np.int64)
        dealt[0], dealt[self.words - 1] = seed, state[self.words - 1]
        self._call(GUESS, state, seat, address_of(dealt))
        copy_bytes(address_of(dealt), address_of(guessed), 8 * self.words)

    @kernel
    def score(self, state: Ints, seat: int) -> float:
        score = self._call(SCORE, state, seat, 0)
        if not math.isfinite(score):
            self._fail(BAD_SCORE, address_of(state), score)
        return score

    @kernel
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        for index in range(self.planes):
            observation[index] = 0.0
        self._fill(state, seat, observation)

    @inline
    def _fill(self, state: Ints, seat: int, planes: Singles) -> None:
        self._call(OBSERVE, state, seat, address_of(planes))
        if not _is_finite(planes[: self.planes]):
            self._fail(BAD_PLANES, address_of(state), 0.0)

    @kernel
    def _least_key(self, state: Ints, seat: int, symmetries: int) -> tuple[int, int]:
        """Among the state's images under the first so many symmetries."""
        legal, mover = cleared(self.actions, np.int64), self.mover(state)
        count = self._list_actions(state, legal) if mover == seat else 0
        planes = cleared(self.planes, np.float32)
        self._fill(state, seat, planes)
        least, best = self._key_of(seat, mover, planes, legal[:count]), 0
        moves, shown = cleared(count, np.int64), cleared(self.planes, np.float32)
        for symmetry in range(1, symmetries):
            for choice in range(count):
                moves[choice] = self.action_maps[symmetry, legal[choice]]
            for index in range(self.planes):
                shown[index] = planes[self.entry_orders[symmetry, index]]
            key = self._key_of(seat, mover, shown, moves)
            if key < least:
                least, best = key, symmetry
        return least, best

    @inline
    def _key_of(self, seat: int, mover: int, planes: Singles, legal: Ints) -> int:
        key = _observation_key(seat, planes, legal)
        # An observation need not say who moves next, but the worth of an afterstate depends on it.
        return scramble(key + mover) if self.perfect_information and mover != seat else key

    @kernel
    def key(self, state: Ints, seat: int) -> int:
        return self._least_key(state, seat, 1)[0]

    @kernel
    def canonical(self, state: Ints, seat: int) -> tuple[int, int]:
        return self._least_key(state, seat, len(self.action_maps))

    @kernel
    def enter(self, position: Position) -> None:
        state = position.state
        position.mover = mover = self.mover(state)
        position.count = position.key = 0
        if mover == CHANCE:
            position.count = self._list_outcomes(state, position.legal)
        elif mover != OVER:
            position.count = self._list_actions(state, position.legal)
            planes = cleared(self.planes, np.float32)
            self._fill(state, mover, planes)
            position.key = _observation_key(mover, planes, position.legal[: position.count])
        # Whatever sample games have shown, a rare one may pay before its end.
        is_paid = mover == OVER
        for seat in range(self.seats):
            position.scores[seat] = self.score(state, seat)
            is_paid |= position.scores[seat] != 0.0
        position.is_paid = is_paid


def _plain(option: Any) -> Any:
    return option.tolist() if hasattr(option, "tolist") else type(option).__name__
