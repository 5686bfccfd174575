"""A slice of one job's training, as a worker does it."""

import math
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

from selfplay.arrays import Arrays, require
from selfplay.errors import StorageError
from selfplay.league.file.league import League
from selfplay.options import located
from selfplay.runtime.jobs.task import PackedGame
from selfplay.runtime.jobs.workers import resident
from selfplay.runtime.storage.archive import pack
from selfplay.runtime.storage.run_folder import LOGS, Job
from selfplay.training.loop import Training


@dataclass
class Delivery:
    """What a slice has added to a job."""

    games: int = 0
    since: int = 0  # the games that earlier parts of its logs cover
    logs: bytes | None = None  # the next part, if anything was logged
    latest: dict[str, Any] | None = None  # the metrics of its last evaluation
    game_log: Arrays = field(default_factory=dict)
    opponents: list[str] = field(default_factory=list)
    kept: dict[int, bytes] = field(default_factory=dict)  # earlier agents, by their games
    checkpoint: bytes | None = None
    agents: dict[str, bytes] = field(default_factory=dict)  # once it has finished
    state: bytes | None = None  # with the agents: what more training would go on from
    stay: str | None = None  # the mark under which the job waits in its worker
    worker: str = ""
    played: int = 0  # in this slice
    seconds: float = 0.0
    overhead_seconds: float = 0.0  # of those, on a checkpoint and on rebuilding from one


@dataclass(frozen=True)
class DamagedCheckpoint:
    error: str


class Evicted:
    """The job is not in this worker."""


@dataclass(frozen=True)
class Slice:
    """Build a job, from its checkpoint if it has one, and train for some seconds."""

    league: League  # cut down to this job
    job: Job
    game: PackedGame
    inputs: dict[str, bytes]
    checkpoint: bytes | None
    logged: int  # the games that its logs on disk cover
    seconds: float
    stays: bool

    def run(self) -> Delivery | DamagedCheckpoint:
        begun = time.monotonic()
        resident.clear()
        training = Training(self.league, *self.job, self.game.open(self.league), self.inputs)
        if self.checkpoint and training.resumes_exactly:
            try:
                training.resume(self.checkpoint)
                with located(training.checkpoint_label):
                    require(training.logged <= self.logged, "the logs before it are missing")
            except StorageError as error:
                return DamagedCheckpoint(str(error))
        else:
            training.start()
        building = time.monotonic() - begun
        seconds = self.seconds if self.stays or training.resumes_exactly else math.inf
        delivery = _train(training, seconds, saves=True, stays=self.stays)
        delivery.seconds += building
        if not self.stays:
            delivery.overhead_seconds += building
        return delivery


@dataclass(frozen=True)
class NextSlice:
    """Go on with the job that stayed in this worker."""

    stay: str
    seconds: float
    saves: bool

    def run(self) -> Delivery | Evicted:
        training = resident.take(self.stay)
        return _train(training, self.seconds, self.saves, stays=True) if training else Evicted()


def _train(training: Training, seconds: float, saves: bool, stays: bool) -> Delivery:
    begun, before = time.monotonic(), training.games
    training.advance(begun + seconds, within_memory=seconds < math.inf)
    delivery = Delivery(training.games, training.logged, latest=training.latest)
    delivery.worker, delivery.played = resident.worker, training.games - before
    delivery.kept, delivery.opponents = training.take_kept(), training.scheduler.labels
    tables, delivery.game_log = training.take_logs()
    if tables:
        part = {"agent": training.trainee.name, "seed": training.trainee.seed, "tables": tables}
        delivery.logs = pack(LOGS, part | {"until": training.games}, {})
    if training.final is not None:
        delivery.agents, delivery.state = training.saved_agents(), training.state
    else:
        if saves:
            saving = time.monotonic()
            delivery.checkpoint = training.checkpoint()
            delivery.overhead_seconds = time.monotonic() - saving
        if stays:
            delivery.stay = uuid.uuid4().hex
            resident.keep(delivery.stay, training)
    delivery.seconds = time.monotonic() - begun
    return delivery
