"""Builds the agent that a job will train."""

from collections.abc import Mapping

from selfplay.algorithms.learner import Learner
from selfplay.arena.arena import Arena
from selfplay.arena.seating import Seating, seats_of
from selfplay.errors import SpecError, unknown
from selfplay.evaluation.judge import Judge
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.league.clock import Clock, whole_budget
from selfplay.league.file.league import League
from selfplay.league.file.schema import Agent
from selfplay.league.matchmaking.context import Context, LearningAgent
from selfplay.notation import Spec
from selfplay.options import Options, located
from selfplay.runtime.storage.agents import SavedAgent
from selfplay.specs.agents import inherit_from
from selfplay.specs.imports import load_code, names_file
from selfplay.specs.learners import make_learner, shaped_like
from selfplay.specs.players import PlayerFactory


def make_context(
    league: League, name: str, seed: int, game: Game, inputs: Mapping[str, bytes]
) -> Context:
    settings = league.agents[name]
    classes = {spec.name: load_code(spec) for spec in league.own_learners}
    players = PlayerFactory(game, inputs, classes, other_names=league.opponent_names)
    learner = new_learner(settings, players, Random(seed, name, "learner"))
    seating = seating_of(settings.seat, settings.side, game)
    streams = Random(seed, name, "play"), Random(seed, name, "chance")
    arena = Arena(game, learner, seating, *streams, league.settings.log_games)
    agent = LearningAgent(name, learner, settings.learner, seats_of(seating, game))
    clock = Clock(arena, [stage.budget for stage in settings.stages])
    return Context(agent, seed, arena, clock, players, Judge(game), league.ties(name).group)


def new_learner(settings: Agent, players: PlayerFactory, random: Random) -> Learner:
    """As the agent starts, and as it starts again at a `restart`."""
    stages = [stage.budget for stage in settings.stages]
    budget = whole_budget(players.game, stages, stages[0].unit)
    if settings.restart:
        budget = settings.restart.limit or budget
    with located("start_from"):
        start = settings.start_from and _saved_start(settings.start_from, players)
    spec = shaped_like(settings.learner, start) if start else settings.learner
    with located("learner"):
        learner = make_learner(spec, players.game, random, budget)
    if start:
        with located("start_from"):
            inherit_from(start, learner, players.game)
    return learner


def _saved_start(start: Spec, players: PlayerFactory) -> SavedAgent:
    if start.target is not None:
        raise SpecError("give an agent's name, or the path of a saved agent")
    if start.name not in players.agents and not names_file(start):
        raise SpecError(unknown("agent", start.name, players.other_names))
    Options.check(start.without("learner").options)  # only its arrays are read
    return players.saved(start.name)


def seating_of(seat: Seating, side: str | int | None, game: Game) -> Seating:
    """A side's first seat stands for it."""
    if side is None:
        return seat
    sides = game.sides
    if side in sides.names:
        side = sides.names.index(str(side))
    if isinstance(side, str):
        raise SpecError(f"side: {unknown('side', side, sides.names)}; in {game.name}, {sides}")
    if not 0 <= side < len(sides):
        raise SpecError(f"side: {game.name} has the sides 0 to {len(sides) - 1}, not {side}")
    if isinstance(seat, int) and seat not in sides.seats[side]:
        raise SpecError(
            f"seat: {seat} is not on side {sides.names[side]}; give only one of the two"
        )
    return seat if sides.is_cooperative else sides.seats[side][0]
