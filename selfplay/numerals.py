"""Numbers as people type them. `50.000` is fifty to some, and fifty thousand to others."""

import re
from typing import Any

_MAY_BE_GROUPED = re.compile(r"\+?[1-9][\d_]*\.\d{3}")
_WITH_EXPONENT = re.compile(r"\d+(\.\d+)?[eE]\+?\d+")


class Ambiguous(float):
    """Typed with three digits after its point. That will do for a rate, but not for a count."""


def read_float(text: str) -> float:
    return Ambiguous(text) if _MAY_BE_GROUPED.fullmatch(text) else float(text)


def unambiguous(count: Any) -> Any:
    """For a validator of whole numbers, which flags give as text."""
    if isinstance(count, str):
        text = count.strip()
        if _MAY_BE_GROUPED.fullmatch(text) or _WITH_EXPONENT.fullmatch(text):
            count = read_float(text)
    if isinstance(count, Ambiguous):
        typed = f"{count:.3f}"
        other = f" or {count:.0f}" if count.is_integer() else ""
        raise ValueError(
            f"{typed} is ambiguous, as its point may group thousands; "
            f"write {typed.replace('.', '_')}{other}"
        )
    return count
