"""Passes each new row of the logs to trackers: TensorBoard's event files, or a user's callback."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from selfplay.algorithms.learner import FIGURES
from selfplay.errors import SpecError
from selfplay.evaluation.scorecard import MEASURES
from selfplay.runtime.jobs.plan import Plan
from selfplay.runtime.jobs.slices import Delivery
from selfplay.runtime.storage.archive import unpack
from selfplay.runtime.storage.files import storage_errors
from selfplay.runtime.storage.run_folder import LOGS, Job, RunFolder
from selfplay.training.logs import ROW_LOGS, Row, position_of

Tracker = Callable[[Job, list[Row]], None]

_EVALUATED = (*MEASURES, "exploitability", "nash_conv", "unseen")
_MOST_OPEN_FILES = 64


class NewRows:
    """Rows that a job logs again, when it goes back to a checkpoint, are not passed on twice."""

    def __init__(self, logged: Mapping[Job, int], trackers: Sequence[Tracker]) -> None:
        self._passed, self._trackers = dict(logged), trackers

    def hear(self, job: Job, delivery: Delivery) -> None:
        if delivery.logs is None:
            return
        passed = self._passed.get(job, -1) if delivery.since else -1
        self._passed[job] = max(passed, delivery.until)
        tables = unpack(delivery.logs, LOGS, "a log")[0]["tables"]
        rows = [
            {"log": log, **job._asdict(), **dict(zip(tables[log]["columns"], row, strict=True))}
            for log in (*ROW_LOGS, "final")
            if log in tables
            for row in tables[log]["rows"]
        ]
        rows = [row for row in rows if position_of(row) > passed or row["log"] == "final"]
        for tracker in self._trackers:
            tracker(job, rows)


def each_row(callback: Callable[[Row], object]) -> Tracker:
    def track(job: Job, rows: list[Row]) -> None:
        for row in rows:
            callback(row)

    return track


def require_tensorboard() -> None:
    if find_spec("tensorboardX") is None:
        raise SpecError("tensorboard needs a writer; install selfplay-league with [tensorboard]")


def _scalars(
    agent: str, rows: list[Row], unit: str, by_side: bool
) -> Iterator[tuple[int, str, float]]:
    """The games or steps so far, a tag and a value. Sides are averaged, unless `by_side`."""
    values: dict[tuple[int, str], list[float]] = defaultdict(list)
    played: dict[int, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for row in rows:
        games, whose = row[unit], row["agent"].removeprefix(agent).lstrip(".")
        whose = f"{whose}_" if whose else ""
        if row["log"] == "evaluation":
            side = f"{row['side']}/" if by_side else ""
            for name in _EVALUATED:
                values[games, f"{whose}evaluation/{row['opponent']}/{side}{name}"].append(row[name])
        elif row["log"] == "learning":
            for name in FIGURES:
                values[games, f"{whose}learning/{name}"].append(row.get(name, math.nan))
        elif row["log"] == "training":
            played[games][row["opponent"]] += row["wins"] + row["draws"] + row["losses"]
    for (games, tag), seats in values.items():
        if not math.isnan(total := sum(seats)):
            yield games, tag, total / len(seats)
    for games, counts in played.items():
        for opponent, count in counts.items():
            yield games, f"opponents/{opponent}", count / sum(counts.values())


class EventFiles:
    """A TensorBoard run for each job. One event holds all that happened at one point."""

    def __init__(self, folder: RunFolder, plan: Plan) -> None:
        self._folder, self._plan = folder, plan
        self._writers: dict[Job, Any] = {}

    def _writer(self, job: Job) -> Any:
        from tensorboardX.event_file_writer import EventsWriter

        if job not in self._writers:
            if len(self._writers) == _MOST_OPEN_FILES:
                self._writers.pop(next(iter(self._writers))).close()
            folder = self._folder.events_folder(job).absolute()
            folder.mkdir(parents=True, exist_ok=True)
            # TensorBoard reads a run's files in the order of their names, which count seconds.
            self._writers[job] = EventsWriter(str(folder / "events"), f".{time.time_ns()}")
        return self._writers[job]

    def write(self, job: Job, rows: list[Row]) -> None:
        from tensorboardX.proto.event_pb2 import Event

        events: dict[int, Any] = {}
        unit = "games" if self._plan.league.agents[job.agent].budget.unit == "games" else "steps"
        by_side = not self._plan.game.sides.are_alike
        for games, tag, value in _scalars(job.agent, rows, unit, by_side):
            if games not in events:
                events[games] = Event(wall_time=time.time(), step=games)
            events[games].summary.value.add(tag=tag, simple_value=value)
        with storage_errors("write", self._folder.events_folder(job)):
            writer = self._writer(job)
            for games in sorted(events):
                writer.write_event(events[games])
            if any(row["log"] == "final" for row in rows):
                self._writers.pop(job).close()
            else:
                writer.flush()

    def close(self) -> None:
        while self._writers:
            self._writers.popitem()[1].close()
