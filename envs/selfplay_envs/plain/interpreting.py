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
    LEGAL,
    MOVER,
    OBSERVE,
    PLAY,
    SCORE,
    START,
    place,
    place_of,
)
from selfplay_envs.plain.program import METHODS
from selfplay_envs.rules import Rules

MOST_CHANCES_IN_A_ROW = 100_000
NO_SEAT, NO_CHANCE, NO_ACTION, BAD_WEIGHTS, BAD_SCORE, BAD_PLANES, TOO_LONG, ONLY_CHANCE = range(8)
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
}


def _at(address: int, dtype: Any, shape: tuple[int, ...]) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, (ctypes.c_char * size).from_address(address))


def _error(rules: Rules, method: int, text: str, address: int, where: str = "") -> GameError:
    state = _at(address, np.int64, (rules.state_size,))
    shown = np.array2string(state, 10**6, separator=", ", threshold=200, formatter={"int": str})
    where = where or place_of(getattr(rules, METHODS[method]))
    return GameError(
        f"{type(rules).__name__}.{METHODS[method]} {text}\n  at {where}\n  in the state {shown}"
    )


def breach(rules: Rules, fault: int, address: int, value: float) -> GameError:
    """Of the contract, by what a method gave for the state at `address`."""
    method, complaint = _COMPLAINTS[fault]
    text = complaint.format(value=value, last=rules.players - 1, rules=rules)
    return _error(rules, method, text, address)


def _user_line(error: Exception) -> str:
    """The innermost that is neither ours nor NumPy's."""
    foreign = str(Path(np.__file__).parent), __file__, Rules.env.__code__.co_filename
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(foreign)]
    return place(own[-1].filename, own[-1].lineno or 0) if own else ""


def interpret(rules: Rules, method: int, address: int, argument: int, out: int) -> float:
    """As `compiling._entry`. The user gets copies, since a traceback outlives our stack."""
    before = _at(address, np.int64, (rules.state_size,))
    forms: dict[int, tuple[Any, Any]] = {
        LEGAL: (rules.actions, np.bool_),
        CHANCES: (rules.chance_outcomes, np.float64),
        OBSERVE: (rules.observation_shape, np.float32),
    }
    state = filled = before.copy()
    arguments: list[Any] = [argument] if method in (PLAY, SCORE, OBSERVE) else []
    if method in forms:
        filled = np.zeros(*forms[method])
        arguments.append(filled)
    try:
        with np.errstate(divide="raise", over="ignore"):
            result = getattr(rules, METHODS[method])(state, *arguments)
    except Exception as error:
        given = f"was given {argument} and " if method in (PLAY, SCORE, OBSERVE) else ""
        text = f"{given}raised {type(error).__name__}: {error}"
        if isinstance(error, ValueError) and "read-only" in str(error):
            text += "; an attribute cannot change during a game, so use the state or a local"
        raise _error(rules, method, text, address, _user_line(error)) from error
    if method not in (START, PLAY) and state.tobytes() != before.tobytes():
        raise _error(rules, method, "changed the state, which only start and play may", address)
    if method in (MOVER, SCORE):
        if not isinstance(result, numbers.Real | np.bool_):
            raise _error(rules, method, f"gave {result!r}; it must give a number", address)
        return float(result)
    if result is not None and result is not filled:
        text = "returned a value; it must write into its array, as in array[:] = value"
        raise _error(rules, method, text, address)
    _at(out, filled.dtype, filled.shape)[...] = filled
    return 0.0
