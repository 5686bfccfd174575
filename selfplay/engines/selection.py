"""Which engine plays."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from selfplay.engines.aec import AecEngine
from selfplay.engines.arena import Arena, Seating
from selfplay.engines.compiled import CompiledEngine
from selfplay.engines.engine import Engine
from selfplay.engines.roster import Roster
from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.players.policy import Actor

EngineName = Literal["auto", "aec", "compiled"]
ENGINES: dict[str, type[Engine]] = {"aec": AecEngine, "compiled": CompiledEngine}


class EngineChoice(NamedTuple):
    name: str
    reason: str  # why it is the slow one


def choose_engine(game: Game, actors: Iterable[Actor], wanted: EngineName = "auto") -> EngineChoice:
    if wanted == "aec":
        return EngineChoice("aec", "it was asked for")
    if not game.has_model:
        reason = f"{game.name} has no model"
    elif any(actor.is_python for actor in actors):
        reason = "a learner or player is written in Python"
    else:
        return EngineChoice("compiled", "")
    if wanted == "compiled":
        raise SpecError(f"the compiled engine cannot run this, since {reason}; use engine 'auto'")
    return EngineChoice("aec", reason)


def duel(
    game: Game, first: Actor, second: Actor, seating: Seating, random: Random, recording: bool
) -> Engine:
    """An engine in which `first` is the agent and `second` its only opponent."""
    arena = Arena(first, seating, random, recording)
    arena.line_up([Roster(second)], [1])
    engine = ENGINES[choose_engine(game, (first, second)).name]
    return engine(game, arena, Random(random.below(2**53), "chance"))
