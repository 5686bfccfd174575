"""The work that is sent to a worker. It reads and writes no file, so any process can do it."""

import math
import time
import traceback
from dataclasses import dataclass, field
from typing import Any

import pettingzoo

from selfplay.arrays import Arrays
from selfplay.errors import SelfplayError, StorageError
from selfplay.games.game import Description
from selfplay.league.file.league import League
from selfplay.league.schedule.scheduler import TRAINING_COLUMNS
from selfplay.league.training.assessor import EVALUATION_COLUMNS
from selfplay.league.training.loop import LEARNING_COLUMNS, Training
from selfplay.specs.games import restore_game
from selfplay.specs.imports import look_for_modules_in
from selfplay.storage.archive import pack
from selfplay.storage.run_folder import LOGS, Job


@dataclass(frozen=True)
class Task:
    """Go on with a job for some seconds."""

    league: League  # cut down to this job
    job: Job
    game: Description
    game_arrays: Arrays
    inputs: dict[str, bytes]
    checkpoint: bytes | None
    seconds: float
    # A worker's registry lacks an environment that the user's script has registered.
    registration: Any = field(init=False)

    def __post_init__(self) -> None:
        entry = pettingzoo.aec_registry.get(self.league.settings.env.name)
        object.__setattr__(self, "registration", entry)


@dataclass(frozen=True)
class Delivery:
    """It has a checkpoint, or logs and agents, or an error."""

    games: int = 0
    checkpoint: bytes | None = None
    logs: bytes | None = None
    agents: dict[str, bytes] = field(default_factory=dict)
    game_log: Arrays = field(default_factory=dict)
    opponents: list[str] = field(default_factory=list)
    overhead_seconds: float = 0.0
    error: str | None = None
    checkpoint_is_damaged: bool = False  # if so, that is the error


def describe_error(error: BaseException) -> str:
    if isinstance(error, SelfplayError):
        return str(error)
    return "".join(traceback.format_exception(error)).rstrip()


def perform(task: Task) -> Delivery:
    try:
        return _perform(task)
    except Exception as error:
        return Delivery(error=describe_error(error))


def _perform(task: Task) -> Delivery:
    begun, league = time.monotonic(), task.league
    look_for_modules_in(league.folder)
    settings = league.settings
    if task.registration:
        pettingzoo.aec_registry.setdefault(settings.env.name, task.registration)
    game = restore_game(
        task.game, task.game_arrays, settings.limits, settings.env, settings.max_moves
    )
    training = Training(league, *task.job, game, task.inputs)
    if task.checkpoint:
        try:
            training.resume(task.checkpoint)
        except StorageError as error:
            return Delivery(error=str(error), checkpoint_is_damaged=True)
    else:
        training.start()
    started = time.monotonic()
    training.advance(started + task.seconds if training.resumes_exactly else math.inf)
    trained = time.monotonic() - started
    if training.final is None:
        checkpoint = training.checkpoint()
        overhead = time.monotonic() - begun - trained
        return Delivery(training.games, checkpoint, overhead_seconds=overhead)
    return Delivery(
        training.games,
        logs=_pack_logs(task.job, training, training.final),
        agents=training.saved_agents(),
        game_log=training.game_log.export(),
        opponents=training.scheduler.labels,
    )


def _pack_logs(job: Job, training: Training, final: dict[str, object]) -> bytes:
    tables = {
        "final": {"columns": list(final), "rows": [list(final.values())]},
        "evaluation": {"columns": EVALUATION_COLUMNS, "rows": training.assessor.rows},
        "training": {"columns": TRAINING_COLUMNS, "rows": training.scheduler.rows},
        "learning": {"columns": LEARNING_COLUMNS, "rows": training.learning},
    }
    return pack(LOGS, {"agent": job.agent, "seed": job.seed, "tables": tables}, {})
