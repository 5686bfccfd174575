"""Trains a learner through the engines alone, with no league around it."""

from functools import cache

from selfplay.engines.arena import Arena
from selfplay.engines.roster import Roster
from selfplay.engines.selection import ENGINES
from selfplay.games.built_in import BuiltInGame
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.learners.registry import LEARNERS
from selfplay.options import Limits


@cache
def game_of(name, **options):
    return BuiltInGame(f"selfplay/{name}-v0", options, Limits())


def make_learner(name, game, seed=0, **options):
    return LEARNERS[name](game, LEARNERS[name].Options.check(options), Random(seed, "learner"))


def play(game, agent, opponent, games, seat="random", engine="compiled", seed=0):
    """Play, and return the games' records."""
    arena = Arena(agent, seat, Random(seed, "play"), recording=True)
    arena.line_up([Roster(opponent)], [1])
    ENGINES[engine](game, arena, Random(seed, "chance")).play(games)
    return arena.records.take()


def turn_after(game, *actions):
    position = game.rules.position()
    for action in actions:
        game.rules.play(position, position.legal[: position.count].tolist().index(action))
    return Turn(position.mover, game.rules, position, Random(0))


def values_after(learner, game, *actions):
    """The learner's values of the legal moves, once these actions have been played."""
    turn = turn_after(game, *actions)
    learner.store.appraise(turn)
    return turn.values[: turn.position.count].tolist()
