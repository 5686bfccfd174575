"""What a game can raise or say without `selfplay`, whose `errors` module has the rest."""

import difflib
import multiprocessing
import numbers
import sys
from collections.abc import Iterable
from functools import cache


class SelfplayError(Exception):
    """A mistake in what was asked for. The message names the cause and the fix."""


class GameError(SelfplayError):
    """An environment or player that broke its contract, or that does not fit the other."""


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones."""
    choices = sorted(known)
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    if nearest:
        return f"unknown {kind} {name!r}; did you mean {folded[nearest[0]]!r}?"
    return f"unknown {kind} {name!r}; " + (
        f"choose from {', '.join(choices)}" if choices else "there are none"
    )


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """A game's option as an int, or a ValueError."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    wanted = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise ValueError(f"{name} must be a whole number {wanted}, not {value!r}")


@cache
def say_once(text: str) -> None:
    """Workers stay silent, since their parent has said it."""
    if multiprocessing.parent_process() is None:
        print(text, file=sys.stderr)
