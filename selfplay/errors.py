"""The errors that a user can cause, and the wording that they share."""

from selfplay_envs.errors import GameError as GameError
from selfplay_envs.errors import SelfplayError as SelfplayError
from selfplay_envs.errors import unknown as unknown


class SpecError(SelfplayError, ValueError):
    """A league, spec or argument that cannot be used. As a ValueError, pydantic locates it."""


class LimitError(SelfplayError):
    """Work past a stated limit."""


class StorageError(SelfplayError):
    """A run folder or saved agent that cannot be read or written."""


class JobError(SelfplayError):
    """Some of a run's jobs failed. The others are saved."""
