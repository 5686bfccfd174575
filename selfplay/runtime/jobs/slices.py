"""A slice of one job's training, as a worker does it."""

import math
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from selfplay.algorithms.neural.placement import job_number
from selfplay.arrays import Arrays, require
from selfplay.errors import StorageError
from selfplay.games.game import Game
from selfplay.league.file.league import League
from selfplay.league.snapshots import Publication, Snapshot, SnapshotId, Subscription, open_snapshot
from selfplay.options import located
from selfplay.runtime.jobs.task import PackedGame, resident
from selfplay.runtime.storage.archive import pack
from selfplay.runtime.storage.run_folder import LOGS, Job
from selfplay.training.loop import Training

_SECONDS_TO_DRAIN = 2.0  # after which a job that stays reports without a checkpoint


@dataclass
class Delivery:
    """What a slice has added to a job."""

    games: int = 0
    progress: float = 0.0  # the share of its budget that is spent
    since: int = 0  # the position that earlier parts of its logs reach
    until: int = 0
    logs: bytes | None = None  # the next part, if anything was logged
    latest: dict[str, Any] | None = None  # the metrics of its last evaluation
    by_side: dict[str, float] = field(default_factory=dict)  # its returns then, if sides are unlike
    game_log: Arrays = field(default_factory=dict)
    first_game: int = 0  # the number of the first in that log
    opponents: list[str] = field(default_factory=list)
    kept: dict[int, bytes] = field(default_factory=dict)  # earlier agents, by their games
    checkpoint: bytes | None = None
    agents: dict[str, bytes] = field(default_factory=dict)  # once it has finished
    state: bytes | None = None  # with the agents: what more training would go on from
    round: int = 0
    published: list[Publication] = field(default_factory=list)  # all so far
    is_waiting: bool = False  # for the snapshots of that round
    saves_only_at_barriers: bool = False
    stay: str | None = None  # the mark under which the job waits in its worker
    worker: str = ""
    played: float = 0.0  # the share of its budget that this slice spent
    seconds: float = 0.0  # on that
    overhead_seconds: float = 0.0  # on a checkpoint, and on rebuilding from one


@dataclass(frozen=True)
class DamagedCheckpoint:
    error: str


class Evicted:
    """The job is not in this worker."""


class RoundSnapshots(NamedTuple):
    """What a job's pools hold in one round. Each snapshot comes with the key of its parcel."""

    round: int
    members: Mapping[Subscription, list[tuple[SnapshotId, str]]]


@dataclass(frozen=True)
class Slice:
    """Build a job, from its checkpoint if it has one, and train for some seconds."""

    league: League  # cut down to this job
    job: Job
    number: int  # of the job in its run, by which it gets a GPU
    game: PackedGame
    inputs: dict[str, bytes]
    checkpoint: bytes | None
    logged: int  # the position that its logs on disk reach
    snapshots: RoundSnapshots | None
    seconds: float
    stays: bool
    workers: int  # for its environments

    def run(self) -> Delivery | DamagedCheckpoint:
        began = time.monotonic()
        resident.drop_job()
        with job_number(self.number):
            training = Training(self.league, *self.job, self._game(), self.inputs, self.workers)
            if self.checkpoint and _goes_on_from_checkpoints(training):
                try:
                    self._resume(training, self.checkpoint)
                except StorageError as error:
                    return DamagedCheckpoint(str(error))
            else:
                training.start()
            _hand_over(self.snapshots, training)
        building = time.monotonic() - began
        seconds = self.seconds if self.stays or training.resumes_exactly else math.inf
        delivery = _train(training, self.number, seconds, saves=True, stays=self.stays)
        if not self.stays:
            delivery.overhead_seconds += building
        return delivery

    def _resume(self, training: Training, checkpoint: bytes) -> None:
        training.resume(checkpoint)
        with located(training.checkpoint_label):
            require(training.logs.taken_at <= self.logged, "the logs before it are missing")

    def _game(self) -> Game:
        """A group's members take turns in a worker, and share its snapshots and so their game."""
        if not self.league.ties(self.job.agent).group:
            return self.game.open(self.league)
        if self.game.key not in resident.games:
            resident.games = {self.game.key: self.game.open(self.league)}
        return resident.games[self.game.key]


@dataclass(frozen=True)
class NextSlice:
    """Go on with the job that stayed in this worker."""

    stay: str
    number: int
    snapshots: RoundSnapshots | None
    seconds: float
    saves: bool

    def run(self) -> Delivery | Evicted:
        if (training := resident.take_job(self.stay)) is None:
            return Evicted()
        with job_number(self.number):
            _hand_over(self.snapshots, training)
        return _train(training, self.number, self.seconds, self.saves, stays=True)


def _goes_on_from_checkpoints(training: Training) -> bool:
    """A member that cannot resume exactly is rebuilt for every round, and saved at no other time.

    So its results, too, depend neither on its worker nor on a resume.
    """
    return training.resumes_exactly or bool(training.context.group)


def _hand_over(snapshots: RoundSnapshots | None, training: Training) -> None:
    def opened(who: SnapshotId, key: str) -> Snapshot:
        if isinstance(content := resident.parcels[key], bytes):
            resident.parcels[key] = open_snapshot(who, content, training.context.players)
        return resident.parcels[key]

    if snapshots and training.is_waiting and snapshots.round == training.round:
        pools = snapshots.members.items()
        training.receive({pool: [opened(*each) for each in members] for pool, members in pools})


def _train(training: Training, number: int, seconds: float, saves: bool, stays: bool) -> Delivery:
    began, before = time.monotonic(), training.clock.progress
    is_rebuilt_each_round = bool(training.context.group) and not training.resumes_exactly
    saves = saves and not is_rebuilt_each_round
    with job_number(number):
        training.advance(began + seconds)
        if saves:
            training.advance(time.monotonic() + _SECONDS_TO_DRAIN if stays else math.inf, True)
    delivery = _news_of(training)
    delivery.played, delivery.seconds = delivery.progress - before, time.monotonic() - began
    delivery.saves_only_at_barriers = is_rebuilt_each_round
    if training.final:
        state = training.checkpoint()
        delivery.agents = {name: agent.pack() for name, agent in state.agents.items()}
        if _goes_on_from_checkpoints(training):
            delivery.state = state.pack(with_agents=False)
        training.close()
        return delivery
    if training.is_waiting or (saves and training.is_savable):
        saving = time.monotonic()
        delivery.checkpoint = training.checkpoint().pack()
        delivery.overhead_seconds = time.monotonic() - saving
    if stays and not (is_rebuilt_each_round and training.is_waiting):
        delivery.stay = uuid.uuid4().hex
        resident.keep_job(delivery.stay, training)
    else:
        training.close()
    return delivery


def _news_of(training: Training) -> Delivery:
    delivery = Delivery(
        games=training.arena.games,
        progress=training.clock.progress,
        since=training.logs.taken_at,
        until=training.position,
        latest=training.latest,
        by_side=training.evaluator.by_side,
        opponents=training.matchmaker.labels,
        kept=training.saver.take_kept(),
        round=training.round,
        published=list(training.published),
        is_waiting=training.is_waiting,
        worker=resident.worker,
    )
    delivery.first_game = training.logs.first_held_game
    tables, delivery.game_log = training.take_logs()
    if tables:
        part = {"agent": training.agent.name, "seed": training.context.seed, "tables": tables}
        delivery.logs = pack(LOGS, part | {"until": delivery.until}, {})
    return delivery
