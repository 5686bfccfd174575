"""Trains a learner through the engines alone, with no league around it."""

from functools import cache

from selfplay.algorithms.registry import LEARNERS
from selfplay.arena.arena import Arena
from selfplay.arena.roster import Roster
from selfplay.arena.selection import choose_engine, equip
from selfplay.budget import Budget
from selfplay.games.built_in import built_in_game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.notation import Spec
from selfplay.options import Limits
from selfplay.specs import learners
from selfplay.training.collector import train

ENGINES = ("aec", "compiled")


@cache
def game_of(name, **options):
    return built_in_game(f"selfplay/{name}-v0", options, Limits())


def make_learner(name, game, seed=0, **options):
    return learners.make_learner(Spec(name, options), game, Random(seed, "learner"))


def arena_of(game, agent, opponent, seat="random", engine="compiled", seed=0):
    arena = Arena(game, agent, seat, Random(seed, "play"), Random(seed, "chance"), recording=True)
    arena.line_up([Roster(game.seats, opponent)], [1])
    equip(arena, choose_engine(game, [agent, opponent], engine), [agent, opponent])
    return arena


def play(game, agent, opponent, games, seat="random", engine="compiled", seed=0):
    """Play, and return the games' records."""
    arena = arena_of(game, agent, opponent, seat, engine, seed)
    train(arena, [agent, opponent], Budget(games))
    return arena.recorder.take()


def turn_after(game, *actions):
    position = game.model.position()
    for action in actions:
        game.model.play(position, position.legal[: position.count].tolist().index(action))
    return Turn(position.mover, game.model, position, Random(0))


def values_after(learner, game, *actions):
    """The learner's values of the legal moves, once these actions have been played."""
    turn = turn_after(game, *actions)
    learner.store.appraise(turn)
    return turn.values[: turn.position.count].tolist()


# Those that need PyTorch. tests/neural checks them.
NEURAL = [name for name, kind in LEARNERS.items() if "network" in kind.Options.model_fields]
