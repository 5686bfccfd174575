"""The work that is sent to a worker. It reads and writes no file, so any process can do it."""

import traceback
from dataclasses import dataclass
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


def perform(task: Task) -> Any:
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
