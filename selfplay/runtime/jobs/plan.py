"""A league tried out before any training, so that its faults are found first."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path

from selfplay.algorithms.neural.placement import job_number
from selfplay.arena.selection import Engine
from selfplay.errors import SpecError, StorageError
from selfplay.games.checks.first_look import vetted
from selfplay.games.game import Description, Game
from selfplay.league.file.league import League
from selfplay.league.file.names import folder_key
from selfplay.league.matchmaking.opponents.pools import Past
from selfplay.league.snapshots import Snapshot, SnapshotId, Subscription, open_snapshot
from selfplay.notation import Spec
from selfplay.options import located
from selfplay.runtime.runs.run import number_ranges
from selfplay.runtime.storage.agents import Costs, costs_of, facts_of
from selfplay.runtime.storage.files import as_path, digest, read_bytes
from selfplay.runtime.storage.run_folder import Job, RunFolder, seed_file
from selfplay.specs.games import make_game
from selfplay.specs.imports import names_file, require_own_module
from selfplay.training.loop import Training


@dataclass
class Plan:
    league: League
    game: Game
    files: dict[str, bytes] = field(default_factory=dict)  # saved agents that the league names
    digests: dict[str, str] = field(default_factory=dict)  # of those, and of its folders' files
    costs: dict[str, Costs] = field(default_factory=dict)  # of the same files
    # Of each pooled agent of another run, the file of every snapshot by its games.
    snapshots: dict[Job, dict[int, Path]] = field(default_factory=dict)
    engines: dict[str, Engine] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)  # remark -> the agents it is about

    def include(self, source: str) -> None:
        """A saved agent, or a folder with one for each seed, which are too many to hold."""
        path = self.league.folder / as_path(source)
        if names_file(Spec(source)):
            self.files[source] = read_bytes(path)
            self._note(source, self.files[source])
            return
        if not path.is_dir():
            raise SpecError(
                f"{source!r} is no saved agent, whose path ends in .npz, nor an agent's folder, "
                "such as RUN/agents/NAME"
            )
        seeds = self.league.settings.seeds
        if lacking := [seed for seed in seeds if not seed_file(path, seed).is_file()]:
            raise SpecError(
                f"{source} has no seed-N.npz for seeds {number_ranges(lacking)}; name a run's "
                "agents/NAME that has finished all of this league's seeds, or one of its files"
            )
        for seed in seeds:
            self._note(_file_of(source, seed), read_bytes(seed_file(path, seed)))

    def include_snapshots(self, source: str) -> None:
        """Of an included folder: the earlier agents that its run has kept, and the last."""
        path = (self.league.folder / as_path(source)).resolve()
        run = RunFolder(path.parent.parent)
        for seed in self.league.settings.seeds:
            job, content = Job(path.name, seed), self.saved_agent(source, seed)
            if not (kept := {games: run.kept_file(job, games) for games in run.kept_games(job)}):
                raise SpecError(
                    f"past: of: {source} has kept no snapshots of seed {seed}; name it as a plain "
                    "opponent, or train it with save_every"
                )
            last = facts_of(content, source).games
            self.snapshots[Job(source, seed)] = kept | {last: seed_file(path, seed)}
            listed = digest(str(list(kept)).encode())
            self.digests[f"{_file_of(source, seed)}'s list of snapshots"] = listed

    def _note(self, file: str, content: bytes) -> None:
        self.digests[file], self.costs[file] = digest(content), costs_of(content, file)

    def outside_costs(self) -> dict[str, dict[str, dict[str, float]]]:
        """By agent and seed, the training in other runs that went into it or its ancestors."""
        league = self.league
        found: dict[str, dict[str, dict[str, float]]] = {}
        for name in league.agents if self.costs else ():
            specs = itertools.chain(*map(league.training_specs, league.ancestors(name)))
            sources = {spec.name for spec in specs if spec.name not in league.owners}
            for seed in league.settings.seeds:
                costs: Costs = {}
                for source in sources:
                    costs |= self.costs.get(source) or self.costs.get(_file_of(source, seed), {})
                if costs:
                    games, steps = map(sum, zip(*costs.values(), strict=True))
                    found.setdefault(name, {})[str(seed)] = {"games": games, "steps": steps}
        return found

    def saved_agent(self, source: str, seed: int) -> bytes:
        if source in self.files:
            return self.files[source]
        content = read_bytes(seed_file(self.league.folder / as_path(source), seed))
        if digest(content) != self.digests[_file_of(source, seed)]:
            raise StorageError(f"{_file_of(source, seed)} has changed since this run began")
        return content


def _file_of(source: str, seed: int) -> str:
    return seed_file(Path(source), seed).as_posix()


def make_plan(league: League, recorded: Description | None = None) -> Plan:
    """Builds every agent for one seed, with untrained agents standing in for those it needs.

    A run that resumes reads its environment as it has `recorded`.
    """
    order = league.order
    for spec in league.code_specs():
        require_own_module(spec, league.folder)
    with located("env"):
        game = make_game(league.settings.env, league.settings, recorded=recorded)
        plan = Plan(league, vetted(game))
    if league.settings.log_games and not plan.game.numbers_actions:
        raise SpecError(
            f"log_games: a log holds numbered actions, and those of {game.name} are continuous or "
            "too many to number; leave it out"
        )
    with job_number(None):
        stand_ins = _StandIns(plan)
        for name in order:
            training = stand_ins.training(name)
            if training.is_waiting:
                pools = (pool.subscription for pool in training.matchmaker.published)
                training.receive({pool: stand_ins.snapshots(pool, training) for pool in pools})
            _require_free_names(league, training)
            plan.engines[name] = training.engine
            for remark in _remarks(training):
                plan.remarks.setdefault(remark, []).append(name)
    return plan


class _StandIns:
    """Untrained agents, in place of those that others will need."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._league = plan, plan.league
        self._seed = plan.league.settings.seeds[0]
        league = plan.league
        self._needed = set().union(*map(league.needs, league.agents), *league.groups)
        self._files: dict[str, bytes] = {}
        self._snapshots: dict[str, Snapshot] = {}

    def training(self, name: str) -> Training:
        inputs = self._league.inputs(name)
        for source in inputs - self._files.keys():
            with located(f"agents.{name}"):
                self._plan.include(source)
            self._files[source] = self._plan.saved_agent(source, self._seed)
        for source in self._league.pooled_folders(name):
            with located(f"agents.{name}"):
                self._plan.include_snapshots(source)
        files = {source: self._files[source] for source in inputs}
        training = Training(self._league, name, self._seed, self._plan.game, files)
        if name in self._needed:
            self._files |= {own: saved.pack() for own, saved in training.saver.agents().items()}
        return training

    def snapshots(self, pool: Subscription, reader: Training) -> list[Snapshot]:
        for name in set(pool.agents) - self._snapshots.keys():
            if name not in self._files:  # a member of the reader's group, whose turn has not come
                self.training(name)
            players = reader.context.players
            self._snapshots[name] = open_snapshot(SnapshotId(name, 0), self._files[name], players)
        return [self._snapshots[name] for name in pool.agents]


def _require_free_names(league: League, training: Training) -> None:
    """Which names its rivals are saved under depends on the game's sides."""
    rivals = {folder_key(rival.name) for rival in training.matchmaker.rivals}
    for name in league.agents if rivals else ():
        if folder_key(name) in rivals:
            raise SpecError(
                f"agents: the name {name!r} is that of a rival of {training.agent.name}; "
                "choose another"
            )


def _remarks(training: Training) -> list[str]:
    agent, engine, game = training.agent, training.engine, training.context.game
    has_past = any(isinstance(each, Past) for each in training.matchmaker.opponents)
    names = {entry.spec.name for entry in training.settings.entries}
    remarks = {
        agent.learner.remark: bool(agent.learner.remark),
        f"runs on the slower aec engine, since {engine.reason}": engine.name == "aec",
        "plays one game at a time, since its environment or an opponent can follow no more": (
            engine.lanes == 1 < agent.learner.lanes
        ),
        "cannot resume exactly, so an interrupted seed starts again": (
            not training.resumes_exactly and not training.context.group
        ),
        "trains on one side, so its past selves are untrained on the side that they take": (
            agent.seats != game.every_seat and has_past and "self" not in names
        ),
    }
    return [remark for remark, applies in remarks.items() if applies]
