"""Builds the agent that a job will train."""

from collections.abc import Mapping

from selfplay.algorithms.learner import Learner
from selfplay.arena.seating import seats_of
from selfplay.errors import GameError, SpecError, unknown
from selfplay.evaluation.judge import Judge
from selfplay.games.checks.variety import suits_a_table
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.league.file.league import League
from selfplay.league.file.schema import Agent, Settings
from selfplay.league.matchmaking.opponents.opponent import Trainee
from selfplay.notation import Spec
from selfplay.options import Options, located
from selfplay.specs.agents import reading
from selfplay.specs.imports import load_code, names_file
from selfplay.specs.learners import make_learner
from selfplay.specs.players import Cast
from selfplay.specs.suiting import is_table

_SNAPSHOTS = 5
_LONG_FOR_A_TABLE = 50_000  # games


def make_trainee(
    league: League, name: str, seed: int, game: Game, inputs: Mapping[str, bytes]
) -> Trainee:
    agent = league.agents[name]
    classes = {spec.name: load_code(spec) for spec in league.own_learners}
    cast = Cast(game, inputs, classes, other_names=league.opponent_names)
    with located("learner"):
        learner = make_learner(agent.learner, game, Random(seed, name, "learner"))
    if agent.start_from:
        with located("start_from"):
            _start_from(agent.start_from, learner, cast, league)
    seats = seats_of(agent.seat, game)
    budget, judge = agent.budgets[0], Judge(game)
    return Trainee(name, seed, learner, agent.learner, seats, budget, cast, judge, agent.games)


def snapshots_of(settings: Settings, agent: Agent, game: Game) -> int:
    """By default, enough for a curve of ratings where no exact figure follows the training."""
    if settings.evaluation.snapshots is not None:
        return settings.evaluation.snapshots
    is_rated = settings.cross_play
    if is_rated is None:
        is_rated = not game.graph
    if not is_rated or game.paid_alike:
        return 0
    # Such a table grows with every game, and its copies would fill the disk.
    is_long = is_table(agent.learner) and agent.budgets[0] > _LONG_FOR_A_TABLE
    return 0 if is_long and not suits_a_table(game) else _SNAPSHOTS


def _start_from(spec: Spec, learner: Learner, cast: Cast, league: League) -> None:
    if spec.target is not None:
        raise SpecError("give an agent's name, or the path of a saved agent")
    if spec.name not in cast.agents and not names_file(spec):
        raise SpecError(unknown("agent", spec.name, league.owners))
    Options.check(spec.without("learner").options)  # only its arrays are read
    saved = cast.saved(spec.name)
    if not cast.home(saved).is_same(cast.game):
        raise GameError(f"{spec.name} learned {cast.home(saved).summary}, not {cast.game.summary}")
    if saved.facts.layout != learner.layout:
        raise SpecError(
            f"{spec.name} holds {saved.facts.layout}, but this learner keeps {learner.layout}; "
            "give them matching learners and options"
        )
    with reading(saved):
        learner.inherit(saved.learner)
