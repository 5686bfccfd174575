"""A league tried out before any training, so that its faults are found first."""

from dataclasses import dataclass, field
from pathlib import Path

from selfplay.arena.selection import Engine
from selfplay.errors import SpecError, StorageError
from selfplay.games.checks.first_look import vetted
from selfplay.games.game import Description, Game
from selfplay.league.file.league import League
from selfplay.league.file.names import folder_key
from selfplay.notation import Spec
from selfplay.options import located
from selfplay.runtime.runs.run import number_ranges
from selfplay.runtime.storage.files import as_path, digest, read_bytes
from selfplay.runtime.storage.run_folder import seed_file
from selfplay.specs.games import make_game
from selfplay.specs.imports import names_file, require_own_module
from selfplay.training.loop import Training


@dataclass
class Plan:
    league: League
    game: Game
    files: dict[str, bytes] = field(default_factory=dict)  # saved agents that the league names
    digests: dict[str, str] = field(default_factory=dict)  # of those, and of its folders' files
    # For each agent, the stages that cannot be added to it once the earlier ones are played.
    reaching_back: dict[str, list[int]] = field(default_factory=dict)
    engines: dict[str, Engine] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)  # remark -> the agents it is about

    def include(self, source: str) -> None:
        """A saved agent, or a folder with one for each seed, which are too many to hold."""
        path = self.league.folder / as_path(source)
        if names_file(Spec(source)):
            self.files[source] = read_bytes(path)
            self.digests[source] = digest(self.files[source])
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
            self.digests[_file_of(source, seed)] = digest(read_bytes(seed_file(path, seed)))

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
    order, seed = league.order, league.settings.seeds[0]
    for spec in league.code_specs():
        require_own_module(spec, league.folder)
    with located("env"):
        game = make_game(league.settings.env, league.settings, recorded=recorded)
        plan = Plan(league, vetted(game))
    needed = set().union(*map(league.needs, order))
    folders = {folder_key(name): name for name in order}
    stand_ins: dict[str, bytes] = {}
    for name in order:
        inputs = {}
        for source in league.inputs(name):
            if source not in stand_ins:
                with located(f"agents.{name}"):
                    plan.include(source)
                stand_ins[source] = plan.saved_agent(source, seed)
            inputs[source] = stand_ins[source]
        training = Training(league, name, seed, plan.game, inputs)
        _require_free_names(folders, training)
        stages = range(1, len(training.agent.stages))
        plan.reaching_back[name] = list(filter(training.scheduler.reaches_back, stages))
        plan.engines[name] = training.engine
        for remark in _remarks(training):
            plan.remarks.setdefault(remark, []).append(name)
        if name in needed:
            stand_ins |= training.saved_agents()
    return plan


def _require_free_names(folders: dict[str, str], training: Training) -> None:
    """Which names its rivals are saved under depends on the game's seats."""
    for opponent in training.scheduler.opponents:
        for pupil in opponent.pupils:
            if taken := folders.get(folder_key(pupil.name)):
                raise SpecError(
                    f"agents: the name {taken!r} is that of a rival of {training.trainee.name}; "
                    "choose another"
                )


def _remarks(training: Training) -> list[str]:
    trainee, engine = training.trainee, training.engine
    opponents = {entry.spec.name for entry in training.agent.entries}
    remarks = {
        trainee.learner.remark: bool(trainee.learner.remark),
        f"runs on the slower aec engine, since {engine.reason}": engine.name == "aec",
        "plays one game at a time, since its environment or an opponent can follow no more": (
            engine.lanes == 1 < trainee.learner.lanes
        ),
        "cannot resume exactly, so an interrupted seed starts again": not training.resumes_exactly,
        "trains in one seat, so its past selves are untrained in the seat that they take": (
            len(trainee.seats) == 1 and "past" in opponents and "self" not in opponents
        ),
    }
    return [remark for remark, applies in remarks.items() if applies]
