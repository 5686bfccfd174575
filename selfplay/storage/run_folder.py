"""Where a run keeps its files."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError, ValidationInfo, field_validator

from selfplay.errors import StorageError
from selfplay.storage.archive import FORMAT, check_format
from selfplay.storage.files import PARTIAL, digest, read_bytes, storage_errors, write_atomically
from selfplay.storage.migrations import migrate_manifest

LOGS = "job log"  # the kind of a `logs_file`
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
    seats: int = 2
    has_stakes: bool
    paid_alike: bool = False
    reading: dict[Literal["rewards", "mask", "mask_lists", "paid_alike"], str | bool] = {}
    league: _ResolvedLeague
    folder: str
    unimportable: list[str]
    inputs: dict[str, str]
    ancestors: dict[str, list[str]]
    jobs: dict[str, dict[str, str]]
    agent_files: dict[str, dict[str, str]] = {}  # digests, by name and seed

    @field_validator("ancestors", "jobs")
    @classmethod
    def _covers_the_agents(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if "league" in info.data and table.keys() != info.data["league"].agents.keys():
            raise ValueError("its agents are not the league's")
        return table


class Job(NamedTuple):
    agent: str
    seed: int


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest_file = path / "manifest.json"
        self.league_file = path / "league.toml"
        self.work = path / "work"

    def table_file(self, name: str) -> Path:
        return self.path / f"{name}.parquet"

    def agent_file(self, name: str, seed: int) -> Path:
        return self.path / "agents" / name / f"seed-{seed}.npz"

    def games_file(self, job: Job) -> Path:
        return self.path / "games" / job.agent / f"seed-{job.seed}.parquet"

    def checkpoint_file(self, job: Job) -> Path:
        return self.work / job.agent / f"seed-{job.seed}.checkpoint.npz"

    def logs_file(self, job: Job) -> Path:
        """Written last of a job's files, so it marks the job as done until the logs are merged."""
        return self.work / job.agent / f"seed-{job.seed}.logs.npz"

    def logs_files(self) -> list[Path]:
        return sorted(self.work.glob("*/seed-*.logs.npz"))

    def set_aside(self, path: Path) -> None:
        """Keep a wrong file, which may be someone's only copy, from being overwritten."""
        with storage_errors("rename", path):
            if path.exists():
                path.replace(path.with_name(f"{path.name}.{digest(read_bytes(path))[:8]}.wrong"))

    def clear_work(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)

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
            include={"earlier_versions", "agent_files", "seats", "paid_alike"}
        )

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, "kind": _KIND, **manifest}, indent=1)
        write_atomically(self.manifest_file, text.encode())
