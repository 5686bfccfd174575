"""The errors that a user can cause, and the wording that they share."""

import difflib
from collections.abc import Iterable

from selfplay_envs.errors import GameError as GameError
from selfplay_envs.errors import SelfplayError as SelfplayError


class SpecError(SelfplayError, ValueError):
    """A league, spec or argument that cannot be used. As a ValueError, pydantic locates it."""


class LimitError(SelfplayError):
    """Work past a stated limit."""


class StorageError(SelfplayError):
    """A run folder or saved agent that cannot be read or written."""


class JobError(SelfplayError):
    """Some of a run's jobs failed. The others are saved."""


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
