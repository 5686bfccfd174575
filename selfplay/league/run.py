"""A run folder, opened for reading."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from selfplay.errors import SpecError, StorageError, unknown
from selfplay.league.logs import read_logs, read_parquet
from selfplay.league.names import RIVAL
from selfplay.options import Limits
from selfplay.players.player import Player
from selfplay.specs.agents import home_game, saved_player
from selfplay.specs.players import read_agent
from selfplay.storage.files import read_bytes
from selfplay.storage.run_folder import Job, RunFolder


def jobs_of(league: dict[str, Any]) -> list[Job]:
    """Of a league in its resolved form."""
    seeds = league["seeds"] if isinstance(league["seeds"], list) else range(league["seeds"])
    return [Job(agent, seed) for agent in league["agents"] for seed in seeds]


class Run:
    """The logs and agents of a league, finished or not. docs/runs.md describes the columns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folder = RunFolder(path)
        self.manifest = self._folder.read_manifest()
        logs = read_logs(self._folder, self.manifest["ancestors"])
        self.final = logs["final"]
        self.evaluation = logs["evaluation"]
        self.training = logs["training"]
        self._done = set(zip(self.final["agent"], self.final["seed"], strict=True))
        self.missing = [job for job in jobs_of(self.manifest["league"]) if job not in self._done]
        if any(self.manifest["jobs"][agent][str(seed)] == "done" for agent, seed in self.missing):
            raise StorageError(f"{path} has lost the logs of finished jobs; restore final.parquet")

    def __repr__(self) -> str:
        state = f"{len(self.missing)} missing" if self.missing else "complete"
        return f"<Run {self.path}: {len(self.final)} jobs done, {state}>"

    @property
    def league_text(self) -> str:
        path = self._folder.league_file
        return read_bytes(path).decode(errors="replace") if path.exists() else ""

    @cached_property
    def games(self) -> pd.DataFrame:
        """Every training game, if the league said `log_games = true`."""
        if not self.manifest["league"]["log_games"]:
            raise SpecError(f"{self.path} kept no games; run the league with log_games = true")
        jobs = (Job(*job) for job in zip(self.final["agent"], self.final["seed"], strict=True))
        tables = [read_parquet(self._folder.games_file(job), ["actions"]) for job in jobs]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def agent(self, name: str, seed: int | None = None, *, learner: type | None = None) -> Player:
        """By default of the first seed. An agent of your own learner needs `learner=TheClass`."""
        if name not in (known := self.evaluation["agent"].unique().tolist()):
            if str(name).removesuffix(RIVAL) in {job.agent for job in self.missing}:
                raise SpecError(f"{name} has not finished training for any seed; resume the run")
            raise SpecError(unknown("agent", name, known))
        seeds = self.final.loc[self.final["agent"] == name.removesuffix(RIVAL), "seed"].tolist()
        seed = seeds[0] if seed is None else seed
        if seed not in seeds:
            raise SpecError(f"{name} has no finished seed {seed!r}; it has {number_ranges(seeds)}")
        seed = int(seed)
        limits = Limits.check(self.manifest["league"]["limits"])
        saved = read_agent(self._folder.agent_file(name, seed), limits)
        return saved_player(saved, home_game(saved, limits), seed, learner)

    def describe_missing(self) -> str:
        seeds: dict[str, list[int]] = {}
        for agent, seed in self.missing:
            seeds.setdefault(agent, []).append(seed)
        return "; ".join(f"{agent} (seeds {number_ranges(seeds[agent])})" for agent in seeds)


def number_ranges(numbers: list[int]) -> str:
    """Such as "0-3, 7"."""
    present = set(numbers)
    starts = sorted(number for number in present if number - 1 not in present)
    ends = sorted(number for number in present if number + 1 not in present)
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True))
