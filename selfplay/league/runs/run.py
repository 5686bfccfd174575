"""A run folder, opened for reading."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from selfplay.errors import SpecError, StorageError, unknown
from selfplay.league.file.names import owner_of
from selfplay.league.runs.logs import read_logs, read_parquet
from selfplay.options import Limits
from selfplay.players.player import Player
from selfplay.specs.agents import home_game, saved_player
from selfplay.storage.agents import SavedAgent
from selfplay.storage.files import digest, read_bytes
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
        self.learning = logs["learning"]
        rows = self.final[["agent", "seed", "games"]].itertuples(index=False)
        # The games that each finished job trained for.
        self.finished = {Job(agent, seed): games for agent, seed, games in rows}
        jobs, states = jobs_of(self.manifest["league"]), self.manifest["jobs"]
        self.missing = [job for job in jobs if job not in self.finished]
        if any(states[agent].get(str(seed)) == "done" for agent, seed in self.missing):
            raise StorageError(f"{path} has lost the logs of finished jobs; restore final.parquet")
        if len(self.final) + len(self.missing) > len(jobs):
            raise StorageError(
                f"{path} has the logs of a job twice, or of another run's; restore final.parquet"
            )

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
        tables = [self.games_of(job) for job in self.finished]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def games_of(self, job: Job) -> pd.DataFrame:
        path = self._folder.games_file(job)
        table = read_parquet(path, ["agent", "seed", "actions"])
        own = (table["agent"] == job.agent) & (table["seed"] == job.seed)
        if len(table) != self.finished[job] or not own.all():
            raise StorageError(f"{path} does not hold the games of {job.agent}, seed {job.seed}")
        return table

    @cached_property
    def _seeds(self) -> dict[str, list[int]]:
        """The finished seeds of every agent and rival."""
        seeds: dict[str, list[int]] = {}
        for agent, seed in self.finished:
            seeds.setdefault(agent, []).append(seed)
        owners = {
            name: owner_of(name, self.manifest["jobs"])
            for name in self.evaluation["agent"].unique()
        }
        return {name: seeds[owner] for name, owner in owners.items() if owner in seeds}

    @cached_property
    def _limits(self) -> Limits:
        return Limits.check(self.manifest["league"]["limits"])

    def agent_bytes(self, name: str, seed: int) -> bytes:
        """A finished agent's file, if it is still the one that this run saved."""
        path = self._folder.agent_file(name, seed)
        content = read_bytes(path)
        if recorded := self.manifest["agent_files"].get(name, {}).get(str(seed)):
            is_own = digest(content) == recorded
        else:  # the run is older than digests, or its manifest is a few seconds behind
            facts = SavedAgent.unpack(content, str(path), self._limits).facts
            games = self.finished[Job(owner_of(name, self.manifest["jobs"]), seed)]
            is_own = (facts.name, facts.seed, facts.games) == (name, seed, games)
        if not is_own:
            raise StorageError(f"{path} is cut short, damaged or another agent's file")
        return content

    def agent(self, name: str, seed: int | None = None, *, learner: type | None = None) -> Player:
        """By default of the first seed. An agent of your own learner needs `learner=TheClass`."""
        if not isinstance(name, str) or name not in self._seeds:
            if owner_of(str(name), self.manifest["jobs"]) in {job.agent for job in self.missing}:
                raise SpecError(f"{name} has not finished training for any seed; resume the run")
            raise SpecError(unknown("agent", name, self._seeds))
        seeds = self._seeds[name]
        seed = seeds[0] if seed is None else seed
        if seed not in seeds:
            raise SpecError(f"{name} has no finished seed {seed!r}; it has {number_ranges(seeds)}")
        seed = int(seed)
        try:
            content = self.agent_bytes(name, seed)
        except StorageError as error:
            raise StorageError(f"{error}; resume the run to train it again") from None
        saved = SavedAgent.unpack(content, str(self._folder.agent_file(name, seed)), self._limits)
        return saved_player(saved, home_game(saved, self._limits), seed, learner)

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
