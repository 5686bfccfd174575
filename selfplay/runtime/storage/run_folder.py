"""Where a run keeps its files."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError, ValidationInfo, field_validator

from selfplay.errors import StorageError
from selfplay.games.live.description import READING
from selfplay.runtime.storage.archive import FORMAT, check_format
from selfplay.runtime.storage.files import (
    PARTIAL,
    digest,
    matching,
    read_bytes,
    storage_errors,
    write_atomically,
)
from selfplay.runtime.storage.migrations import migrate_manifest

CHECKPOINT_SUFFIX = ".checkpoint.npz"
LOGS = "job log"  # the kind of a `part_file`
_KIND = "run"
_LOCK = ".lock"


class _ResolvedLeague(BaseModel):
    seeds: int | list[int]
    agents: dict[str, dict[str, Any]]
    limits: dict[str, int]
    log_games: bool


class _Manifest(BaseModel):
    """What reading a run relies on."""

    versions: dict[str, str]
    earlier_versions: list[dict[str, str]] = []
    engine: str
    engines: dict[str, dict[str, Any]]
    seats: int = 2
    has_stakes: bool
    paid_alike: bool = False
    reading: dict[str, str | bool | dict[str, Any]] = {}
    league: _ResolvedLeague
    folder: str
    code: dict[str, str] = {}  # digests of the user's modules
    changed_code: list[str] = []
    unimportable: list[str]
    inputs: dict[str, str]
    ancestors: dict[str, list[str]]
    needs: dict[str, list[str]] = {}
    groups: list[list[str]] = []  # of agents that train together
    # The games and steps that went into an agent in other runs, by name and seed.
    outside_costs: dict[str, dict[str, dict[str, float]]] = {}
    jobs: dict[str, dict[str, str]]
    agent_files: dict[str, dict[str, str]] = {}  # digests, by name and seed

    @field_validator("reading")
    @classmethod
    def _is_a_reading(cls, reading: dict[str, Any]) -> dict[str, Any]:
        if reading.keys() - READING:
            raise ValueError("it has other parts of a game's description")
        return reading

    @field_validator("ancestors", "jobs")
    @classmethod
    def _covers_the_agents(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if "league" in info.data and table.keys() != info.data["league"].agents.keys():
            raise ValueError("its agents are not the league's")
        return table


class Job(NamedTuple):
    agent: str
    seed: int


def seed_file(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}.npz"


def checkpoint_for(agent_file: Path) -> Path:
    """Where its run keeps the agent until it has finished."""
    folder = agent_file.parent
    return folder.parent.parent / "work" / folder.name / (agent_file.stem + CHECKPOINT_SUFFIX)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest_file = path / "manifest.json"
        self.league_file = path / "league.toml"
        self.report_file = path / "report.html"
        self.work = path / "work"

    def table_file(self, name: str) -> Path:
        return self.path / f"{name}.parquet"

    def agent_file(self, name: str, seed: int) -> Path:
        return seed_file(self.path / "agents" / name, seed)

    def kept_folder(self, job: Job) -> Path:
        return self.path / "earlier" / job.agent / f"seed-{job.seed}"

    def kept_file(self, job: Job, games: int) -> Path:
        return self.kept_folder(job) / f"games-{games}.npz"

    def kept_games(self, job: Job) -> list[int]:
        counts = (path.stem[6:] for path in matching(self.kept_folder(job), "games-*.npz"))
        return sorted(int(count) for count in counts if count.isdecimal())

    def state_file(self, job: Job) -> Path:
        return seed_file(self.path / "states" / job.agent, job.seed)

    def events_folder(self, job: Job) -> Path:
        return self.path / "tensorboard" / job.agent / f"seed-{job.seed}"

    def games_file(self, job: Job) -> Path:
        return self.path / "games" / job.agent / f"seed-{job.seed}.parquet"

    def checkpoint_file(self, job: Job) -> Path:
        return self.work / job.agent / f"seed-{job.seed}{CHECKPOINT_SUFFIX}"

    def parts_folder(self, job: Job) -> Path:
        return self.work / job.agent / f"seed-{job.seed}"

    def part_file(self, job: Job, since: int) -> Path:
        """The logs after this position, up to its own `until`, where the next part begins."""
        if since:
            return self.parts_folder(job) / f"{since}.logs.npz"
        return self.work / job.agent / f"seed-{job.seed}.logs.npz"

    def games_part(self, job: Job, since: int) -> Path:
        return self.parts_folder(job) / f"{since}.parquet"

    def first_parts(self) -> list[Path]:
        return matching(self.work, "*/seed-*.logs.npz")

    def set_aside(self, path: Path) -> None:
        """Keep a wrong file, which may be someone's only copy, from being overwritten."""
        with storage_errors("rename", path):
            if path.exists():
                path.replace(path.with_name(f"{path.name}.{digest(read_bytes(path))[:8]}.wrong"))

    def supersede(self, path: Path) -> None:
        """Move an agent's file or folder to the first of `superseded/1`, `2`... that lacks it."""
        with storage_errors("move", path):
            if path.exists():
                own = Path(*path.relative_to(self.path).parts[1:])
                places = (self.path / "superseded" / str(n) / own for n in itertools.count(1))
                place = next(place for place in places if not place.exists())
                place.parent.mkdir(parents=True, exist_ok=True)
                path.replace(place)

    def is_unused(self) -> bool:
        with storage_errors("open", self.path):
            entries = self.path.iterdir() if self.path.exists() else ()
            return all(entry.name == _LOCK or entry.suffix == PARTIAL for entry in entries)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system drops the lock when its holder dies, however it dies."""
        lock = FileLock(self.path / _LOCK)
        with storage_errors("write to", self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                raise StorageError(
                    f"another process is writing {self.path}; wait for it or choose another folder"
                ) from None
        try:
            yield
        finally:
            lock.release()

    def read_manifest(self) -> dict[str, Any]:
        if not self.manifest_file.is_file():
            raise StorageError(f"{self.path} is not a run folder: it has no manifest.json")
        try:
            manifest = json.loads(read_bytes(self.manifest_file))
        except (ValueError, RecursionError):
            raise StorageError(f"{self.manifest_file} is cut short or damaged") from None
        check_format(manifest, _KIND, str(self.path))
        try:
            checked = _Manifest.model_validate(manifest)
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise StorageError(f"{self.manifest_file} is damaged at {key}") from None
        migrate_manifest(manifest)
        return manifest | checked.model_dump(
            include={
                "earlier_versions",
                "agent_files",
                "seats",
                "paid_alike",
                "code",
                "groups",
                "outside_costs",
                "changed_code",
            }
        )

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, "kind": _KIND, **manifest}, indent=1)
        write_atomically(self.manifest_file, text.encode())
