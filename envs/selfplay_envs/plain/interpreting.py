"""Runs a user's methods as plain Python, and words their mistakes."""

import ctypes
import math
import numbers
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from selfplay_envs.errors import GameError
from selfplay_envs.plain.compiling import (
    CHANCES,
    GUESS,
    LEGAL,
    MOVER,
    OBSERVE,
    PLAY,
    SCORE,
    START,
    place,
    place_of,
)
from selfplay_envs.plain.declared import Declared
from selfplay_envs.plain.luck import Luck
from selfplay_envs.plain.program import METHODS

MOST_CHANCES_IN_A_ROW = 100_000
NO_SEAT, NO_CHANCE, NO_ACTION, BAD_WEIGHTS, BAD_SCORE, BAD_PLANES, TOO_LONG, ONLY_CHANCE = range(8)
OUT_OF_TURN = 8
_COMPLAINTS = {
    NO_SEAT: (MOVER, "gave {value:g}; it must give a seat from 0 to {last}, CHANCE or OVER"),
    NO_CHANCE: (MOVER, "gave CHANCE (-1); give OVER at the end, or declare chance_outcomes"),
    NO_ACTION: (LEGAL, "set no action; give the mover one, such as a pass, or end the game"),
    BAD_WEIGHTS: (
        CHANCES,
        "must set finite weights, none below 0 and some above, among its "
        "chance_outcomes={rules.chance_outcomes}",
    ),
    BAD_SCORE: (SCORE, "gave {value:g}; it must give a finite number"),
    BAD_PLANES: (OBSERVE, "wrote inf or nan; an observation must be finite"),
    TOO_LONG: (
        MOVER,
        "has not given OVER after longest={rules.longest} moves; end the game, or raise longest",
    ),
    ONLY_CHANCE: (MOVER, f"has given CHANCE {MOST_CHANCES_IN_A_ROW:,} times in a row"),
    OUT_OF_TURN: (
        MOVER,
        "gave {value:g} out of turn; with real_time=True, every seat moves once in each round, "
        "from seat 0 up",
    ),
}


class _WholeNumbers(np.ndarray):
    """A state that refuses a fraction, which NumPy would cut off in silence."""

    def __setitem__(self, index: Any, value: Any) -> None:
        if self.dtype.kind == "i" and np.any(np.asarray(value) % 1):
            raise TypeError(
                f"the state holds whole numbers, so {value} would lose its fraction; round it, "
                "or declare state_dtype=float"
            )
        super().__setitem__(index, value)


def _at(address: int, dtype: Any, shape: tuple[int, ...]) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, (ctypes.c_char * size).from_address(address))


def _error(rules: Declared, method: int, text: str, address: int, where: str = "") -> GameError:
    state = _at(address, rules.state_dtype, (rules.state_size,))
    shown = np.array2string(state, 10**6, separator=", ", threshold=200, formatter={"all": str})
    where = where or place_of(getattr(rules, METHODS[method]))
    return GameError(
        f"{type(rules).__name__}.{METHODS[method]} {text}\n  at {where}\n  in the state {shown}"
    )


def breach(rules: Declared, fault: int, address: int, value: float) -> GameError:
    """The error for a method that broke the contract in the state at `address`."""
    method, complaint = _COMPLAINTS[fault]
    text = complaint.format(value=value, last=rules.players - 1, rules=rules)
    return _error(rules, method, text, address)


def _user_line(error: Exception) -> str:
    """The innermost line of the traceback that is neither this package's nor NumPy's."""
    foreign = str(Path(np.__file__).parent), str(Path(__file__).parent)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(foreign)]
    return place(own[-1].filename, own[-1].lineno or 0) if own else ""


def interpret(
    rules: Declared, method: int, address: int, argument: int, out: int, is_strict: bool
) -> float:
    """Do as `compiling._entry` does. If it `is_strict`, storing a fraction is an error.

    The user gets copies of the arrays, since a traceback outlives the stack that they are on.
    """
    before = _at(address, rules.state_dtype, (rules.state_size,))
    forms: dict[int, tuple[Any, Any]] = {
        LEGAL: (rules.actions, np.bool_),
        CHANCES: (rules.chance_outcomes, np.float64),
        OBSERVE: (rules.observation_shape, np.float32),
    }
    state = filled = before.copy().view(_WholeNumbers if is_strict else np.ndarray)
    has_argument = method in (PLAY, SCORE, OBSERVE, GUESS)
    arguments: list[Any] = [argument] if has_argument else []
    if method == GUESS:
        arguments.append(Luck(_at(out, np.int64, (1,)).item()))
    if method in forms:
        filled = np.zeros(*forms[method])
        arguments.append(filled)
    try:
        with np.errstate(divide="raise", over="ignore"):
            result = getattr(rules, METHODS[method])(state, *arguments)
    except Exception as error:
        given = f"was given {argument} and " if has_argument else ""
        text = f"{given}raised {type(error).__name__}: {error}"
        if isinstance(error, ValueError) and "read-only" in str(error):
            text += "; an attribute cannot change during a game, so use the state or a local"
        raise _error(rules, method, text, address, _user_line(error)) from error
    if method not in (START, PLAY, GUESS) and state.tobytes() != before.tobytes():
        raise _error(
            rules, method, "changed the state, which only start, play and guess may", address
        )
    if method in (MOVER, SCORE):
        if not isinstance(result, numbers.Real | np.bool_):
            raise _error(rules, method, f"gave {result!r}; it must give a number", address)
        return float(result)
    if result is not None and result is not filled:
        text = "returned a value; it must write into its array, as in array[:] = value"
        raise _error(rules, method, text, address)
    _at(out, filled.dtype, filled.shape)[...] = filled
    return 0.0
