"""A league tried out before any training, so that its faults are found first."""

from dataclasses import dataclass, field

from selfplay.engines.selection import Engine
from selfplay.games.game import Description, Game
from selfplay.games.live.preflight import vetted
from selfplay.league.file.league import League
from selfplay.league.training.loop import Training
from selfplay.options import located
from selfplay.specs.games import make_game
from selfplay.specs.imports import require_own_module
from selfplay.storage.files import as_path, read_bytes


@dataclass
class Plan:
    league: League
    game: Game
    files: dict[str, bytes] = field(default_factory=dict)  # saved agents that the league names
    engines: dict[str, Engine] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)  # remark -> the agents it is about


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
    needed = set().union(*map(league.needs, order))
    stand_ins: dict[str, bytes] = {}
    for name in order:
        inputs = {}
        for source in league.inputs(name):
            if source not in stand_ins and source not in plan.files:
                with located(f"agents.{name}"):
                    plan.files[source] = read_bytes(league.folder / as_path(source))
            inputs[source] = stand_ins.get(source) or plan.files[source]
        training = Training(league, name, league.settings.seeds[0], plan.game, inputs)
        plan.engines[name] = training.engine
        for remark in _remarks(training):
            plan.remarks.setdefault(remark, []).append(name)
        if name in needed:
            stand_ins |= training.saved_agents()
    return plan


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
