"""Whether games are played by their rules or live, and in how many lanes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from selfplay.arena.arena import Arena
from selfplay.arena.roster import Roster
from selfplay.arena.seating import Seating
from selfplay.errors import SpecError
from selfplay.games.game import WAYS_TO_A_MODEL, Game
from selfplay.games.live.following import new_episode
from selfplay.games.random import Random
from selfplay.players.policy import MOST_LANES, Actor

EngineName = Literal["auto", "aec", "compiled"]


class Engine(NamedTuple):
    name: str
    reason: str  # why it is the slow one
    lanes: int


def choose_engine(
    game: Game, actors: Sequence[Actor], wanted: EngineName = "auto", most_lanes: int = MOST_LANES
) -> Engine:
    lanes = min(max(each.lanes for each in actors), *(each.most_lanes for each in actors))
    lanes = min(lanes, most_lanes)
    if game.has_model and wanted != "aec":
        return Engine("compiled", "", lanes)
    reason = "it was asked for" if wanted == "aec" else f"{game.name} has no model"
    if wanted == "compiled":
        raise SpecError(
            f"the compiled engine cannot run this, since {reason}. {WAYS_TO_A_MODEL}; "
            "or use engine 'auto'"
        )
    return Engine("aec", reason, len(game.envs(lanes)))


def equip(arena: Arena, engine: Engine, actors: Sequence[Actor]) -> None:
    """`actors` has an example of each sort that will play."""
    game = arena.game
    envs = game.envs(engine.lanes) if engine.name == "aec" else []
    arena.lay_out(engine.lanes, [new_episode(game, env) for env in envs])
    arena.expect(actors)


def arena_for(
    game: Game,
    agent: Actor,
    others: Sequence[Actor],
    seating: Seating,
    random: Random,
    most_lanes: int = MOST_LANES,
    recording: bool = False,
) -> Arena:
    """`others` take the seats after the agent's in turn; one takes them all."""
    chance = Random(random.below(2**53), "chance")
    arena = Arena(game, agent, seating, random, chance, recording)
    arena.line_up([Roster(game.seats, *others, is_team=len(others) > 1)], [1])
    actors = [agent, *others]
    equip(arena, choose_engine(game, actors, most_lanes=max(1, most_lanes)), actors)
    return arena
