"""A run folder, opened for reading."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from selfplay.errors import SpecError, StorageError, unknown
from selfplay.league.file.names import owner_of
from selfplay.options import Limits
from selfplay.players.player import Player
from selfplay.runtime.runs.cross_play import read_cross_play
from selfplay.runtime.runs.games import read_games
from selfplay.runtime.runs.logs import Logs
from selfplay.runtime.storage.agents import SavedAgent
from selfplay.runtime.storage.checkpoints import Checkpoint
from selfplay.runtime.storage.files import digest, read_bytes, read_if_there
from selfplay.runtime.storage.run_folder import Job, RunFolder
from selfplay.specs.agents import home_game, saved_player

_MOST_SHOWN = 10


def jobs_of(league: dict[str, Any]) -> list[Job]:
    """Of a league in its resolved form."""
    seeds = league["seeds"] if isinstance(league["seeds"], list) else range(league["seeds"])
    return [Job(agent, seed) for agent in league["agents"] for seed in seeds]


class Run:
    """The logs and agents of a league, finished or not. docs/leagues.md describes the columns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folder = RunFolder(path)
        while True:
            self._opened = self._stamp()
            try:
                self._read()
                return
            except StorageError:
                # Its writer may have replaced files between two reads.
                if self._stamp() == self._opened:
                    raise

    def _stamp(self) -> list[tuple[int, int]]:
        files = self._folder.manifest_file, self._folder.table_file("final")
        found = (path.stat() for path in files if path.is_file())
        return [(each.st_ino, each.st_mtime_ns) for each in found]

    @contextmanager
    def _finished_files(self) -> Iterator[None]:
        try:
            yield
        except StorageError as error:
            if self._stamp() != self._opened:
                raise StorageError(
                    f"{self.path} has been extended or changed since it was opened; "
                    "open it again with load_run"
                ) from None
            raise StorageError(f"{error}; resume the run to train it again") from None

    def _read(self) -> None:
        path = self.path
        self.manifest = self._folder.read_manifest()
        # The user's files that changed before a resume, which was told to go on all the same.
        self.changed_code: list[str] = self.manifest["changed_code"]
        self.logs = Logs(self._folder, self.manifest)
        played = read_cross_play(self._folder, self.manifest, self.logs.final)
        self.meetings, self.ratings = played
        self.final, self.latest = played.onto(self.logs.final), played.onto(self.logs.latest)
        rows = self.final[["agent", "seed", "games"]].itertuples(index=False)
        # The games that each finished job trained for.
        self.finished = {Job(agent, seed): games for agent, seed, games in rows}
        jobs, states = jobs_of(self.manifest["league"]), self.manifest["jobs"]
        self.missing = [job for job in jobs if job not in self.finished]
        unlogged = (job for job in self.missing if job not in self.logs.covered)
        if any(states[agent].get(str(seed)) == "done" for agent, seed in unlogged):
            raise StorageError(f"{path} has lost the logs of finished jobs; restore final.parquet")
        if len(self.final) + len(self.missing) > len(jobs):
            raise StorageError(
                f"{path} has the logs of a job twice, or of another run's; restore final.parquet"
            )

    def __repr__(self) -> str:
        state = f"{len(self.missing)} missing" if self.missing else "complete"
        return f"<Run {self.path}: {len(self.final)} jobs done, {state}>"

    def _repr_html_(self) -> str:
        rows = self.latest.drop(columns=["seed", "finished"]).groupby("agent", sort=False)
        table = rows.mean().drop(columns="exact").dropna(axis=1, how="all")
        table.insert(0, "finished seeds", self.latest.groupby("agent")["finished"].sum())
        state = f"Unfinished: {self.describe_missing()}. " if self.missing else ""
        caption = html.escape(f"{self.path}. {state}Means over seeds, as last evaluated.")
        return f"<p>{caption}</p>{table.to_html(float_format='{:,.6g}'.format, max_rows=60)}"

    @cached_property
    def judged(self) -> pd.DataFrame:
        """What comparisons go by: `final`, and the latest rows of agents that have none there."""
        waiting = self.latest[~self.latest["agent"].isin(self.final["agent"])]
        if waiting.empty:
            return self.final
        places = {name: place for place, name in enumerate(self.manifest["jobs"])}
        rows = pd.concat([self.final, waiting.drop(columns="finished")])
        return rows.sort_values(
            "agent", key=lambda names: names.map(places), kind="stable", ignore_index=True
        )

    def of_judged(self, log: pd.DataFrame) -> pd.DataFrame:
        """Without the seeds under way of agents that are judged by their finished ones."""
        judged = set(zip(self.judged["agent"], self.judged["seed"], strict=True))
        left_out = [job for job in self.logs.covered if job not in judged]
        jobs = pd.MultiIndex.from_frame(log[["agent", "seed"]]) if left_out else None
        return log if jobs is None else log[~jobs.isin(left_out)]

    @cached_property
    def evaluation(self) -> pd.DataFrame:
        return self.logs.table("evaluation")

    @cached_property
    def training(self) -> pd.DataFrame:
        return self.logs.table("training")

    @cached_property
    def learning(self) -> pd.DataFrame:
        return self.logs.table("learning")

    @property
    def league_text(self) -> str:
        path = self._folder.league_file
        return read_bytes(path).decode(errors="replace") if path.exists() else ""

    @cached_property
    def games(self) -> pd.DataFrame:
        """Every training game of the finished jobs, if the league said `log_games = true`."""
        if not self.manifest["league"]["log_games"]:
            raise SpecError(f"{self.path} kept no games; run the league with log_games = true")
        tables = [self.games_of(job) for job in self.finished]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def games_of(self, job: Job) -> pd.DataFrame:
        with self._finished_files():
            return read_games(self._folder, job, self.finished[job])

    def saved_names(self, agent: str) -> list[str]:
        """The agent's and its rivals'."""
        return self._names.get(agent, [])

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.logs.names:
            names.setdefault(owner_of(name, self.manifest["jobs"]), []).append(name)
        return names

    @cached_property
    def _seeds(self) -> dict[str, list[int]]:
        """The seeds that every agent and rival has begun, the finished ones first."""
        seeds: dict[str, list[int]] = {}
        for agent, seed in (*self.finished, *sorted(self.logs.covered)):
            for name in self.saved_names(agent):
                seeds.setdefault(name, []).append(seed)
        return seeds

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
            is_own = facts.version == (name, seed, games)
        if not is_own:
            raise StorageError(f"{path} is cut short, damaged or another agent's file")
        return content

    def kept(self, name: str, seed: int | None = None) -> list[int]:
        """The games after which an earlier agent was kept, for `agent(name, seed, games=...)`."""
        return self._folder.kept_games(Job(name, self._seed(name, seed)))

    def kept_bytes(self, name: str, seed: int, games: int) -> bytes:
        return read_bytes(self._folder.kept_file(Job(name, seed), games))

    def agent(
        self,
        name: str,
        seed: int | None = None,
        *,
        games: int | None = None,
        learner: type | None = None,
    ) -> Player:
        """By default of the first seed. An agent of your own learner needs `learner=TheClass`.

        `games` picks an earlier agent that was kept. An unfinished job gives its last checkpoint.
        """
        seed = self._seed(name, seed)
        job = Job(owner_of(name, self.manifest["jobs"]), seed)
        if games is not None and games != self.finished.get(job):
            saved = self._earlier(name, seed, games)
            saved = saved.named(f"{name} at {saved.facts.games:,} games")
        elif job in self.finished:
            saved = self._final(name, seed)
        else:
            saved = self._checkpointed(name, job)
        return saved_player(saved, home_game(saved, self._limits), seed, learner)

    def _seed(self, name: str, seed: int | None) -> int:
        if not isinstance(name, str) or name not in self._seeds:
            if owner_of(str(name), self.manifest["jobs"]) in {job.agent for job in self.missing}:
                raise SpecError(f"{name} has not begun training; wait, or resume the run")
            raise SpecError(unknown("agent", name, self._seeds))
        seeds = self._seeds[name]
        if seed is not None and seed not in seeds:
            raise SpecError(f"{name} has no finished seed {seed!r}; it has {number_ranges(seeds)}")
        return int(seeds[0] if seed is None else seed)

    def _final(self, name: str, seed: int) -> SavedAgent:
        with self._finished_files():
            content = self.agent_bytes(name, seed)
        return SavedAgent.unpack(content, str(self._folder.agent_file(name, seed)), self._limits)

    def _earlier(self, name: str, seed: int, games: int) -> SavedAgent:
        if name not in self.manifest["jobs"]:
            raise SpecError(f"{name} is a rival, of which only the latest is kept; leave out games")
        if games not in (kept := self.kept(name, seed)):
            shown = kept if len(kept) < _MOST_SHOWN else [*kept[:3], "...", kept[-1]]
            has = f"it has {', '.join(map(str, shown))}" if kept else "give the agent save_every"
            raise SpecError(f"{name}, seed {seed}, was not kept at {games!r} games; {has}")
        path = self._folder.kept_file(Job(name, seed), int(games))
        saved = SavedAgent.unpack(read_bytes(path), str(path), self._limits)
        if saved.facts.version != (name, seed, games):
            raise StorageError(f"{path} is another agent's file")
        return saved

    def _checkpointed(self, name: str, job: Job) -> SavedAgent:
        path = self._folder.checkpoint_file(job)
        content = read_if_there(path)
        if content is None and job in (now := Run(self.path)).finished:
            return now._final(name, job.seed)
        if content is None or name not in (stored := Checkpoint.unpack(content, str(path))).agents:
            raise SpecError(f"{name}, seed {job.seed}, is unfinished and has no checkpoint yet")
        return stored.unfinished(name)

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
