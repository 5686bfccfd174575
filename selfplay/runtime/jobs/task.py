"""The work that is sent to a worker. It reads and writes no file, so any process can do it."""

import threading
import traceback
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

from selfplay.arrays import Arrays
from selfplay.errors import SelfplayError
from selfplay.games.game import Description, Game
from selfplay.league.file.league import League
from selfplay.specs.environments import register, registrations
from selfplay.specs.games import restore_game
from selfplay.specs.imports import look_for_modules_in


class Task(Protocol):
    """It is pickled, and so is its result."""

    def run(self) -> Any: ...


class Failure(NamedTuple):
    """The result of a task that raised an error."""

    error: str


def describe_error(error: BaseException) -> str:
    if isinstance(error, SelfplayError):
        return str(error)
    return "".join(traceback.format_exception(error)).rstrip()


def _new_key() -> str:
    return uuid.uuid4().hex


@dataclass(eq=False)
class Parcel:
    """Bytes that many tasks read. A worker is sent them once, and keeps them while this lives."""

    content: bytes
    key: str = field(default_factory=_new_key)


class _Resident(threading.local):
    """What this thread keeps from one task for the next."""

    def __init__(self) -> None:
        self.worker = _new_key()
        self.parcels: dict[str, Any] = {}  # a task may replace the bytes with what they hold
        self.games: dict[str, Game] = {}
        self._job: dict[str, Any] = {}  # at most one, under its mark

    def keep_job(self, mark: str, job: Any) -> None:
        self._job = {mark: job}

    def take_job(self, mark: str) -> Any:
        return self._job.pop(mark, None)

    def drop_job(self) -> None:
        while self._job:
            self._job.popitem()[1].close()

    def clear(self) -> None:
        self.drop_job()
        self.parcels, self.games = {}, {}


resident = _Resident()


def perform(task: Task, parcels: Mapping[str, bytes], alive: Collection[str]) -> Any:
    """`parcels` has any that this worker may lack, and `alive` the keys of all to keep."""
    kept = resident.parcels
    resident.parcels = {**parcels, **{key: kept[key] for key in alive if key in kept}}
    try:
        return task.run()
    except Exception as error:
        return Failure(describe_error(error))


@dataclass(frozen=True)
class PackedGame:
    """A league's game, as a task carries it."""

    description: Description
    arrays: Arrays
    # A worker's registry lacks an environment that the user's script has registered.
    registrations: dict[str, Any]
    key: str = field(default_factory=_new_key)

    @classmethod
    def of(cls, game: Game, league: League) -> Self:
        return cls(game.description, game.export(), registrations(league.settings.env.name))

    def open(self, league: League) -> Game:
        look_for_modules_in(league.folder)
        settings = league.settings
        register(self.registrations)
        return restore_game(
            self.description, self.arrays, settings.limits, settings.env, settings.max_moves
        )
