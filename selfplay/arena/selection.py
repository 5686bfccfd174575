"""Whether games are played by their rules or live, and in how many lanes."""

import threading
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple
from weakref import WeakValueDictionary

from selfplay.arena.arena import Arena
from selfplay.arena.roster import Roster
from selfplay.arena.seating import Seating
from selfplay.errors import SpecError
from selfplay.games.game import WAYS_TO_A_MODEL, Game
from selfplay.games.live.following import new_episode
from selfplay.games.live.workers import SPARE_LANES, EnvWorkers, obstacle_to_workers
from selfplay.games.random import Random
from selfplay.players.policy import MOST_LANES, Actor
from selfplay.terminal import note

EngineName = Literal["auto", "aec", "compiled"]

# Those that are running, by their game and the thread that started them.
_WORKERS: WeakValueDictionary[tuple[int, int], EnvWorkers] = WeakValueDictionary()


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
    return Engine("aec", reason, lanes if lanes > 1 and _makes_new_environments(game) else 1)


def _makes_new_environments(game: Game) -> bool:
    """A game that was given as a ready-made environment has only that one."""
    return len(game.envs(2)) == 2


def equip(
    arena: Arena, engine: Engine, actors: Sequence[Actor], pauses: bool = False, workers: int = 1
) -> None:
    """`actors` has an example of each sort that will play.

    An arena that `pauses` with games under way needs environments that nothing else plays in.
    One with several `workers` should be closed. Until then, the game's other arenas use them too.
    """
    episodes = _remote_episodes(arena, engine.lanes, workers, pauses)
    if engine.name == "aec" and not episodes:
        game = arena.game
        if pauses and _makes_new_environments(game):
            envs = [game.make_env() for _ in range(engine.lanes)]
        else:
            envs, arena.shares_environment = game.envs(engine.lanes), pauses
        episodes = [new_episode(game, env) for env in envs]
    arena.lay_out(engine.lanes, episodes)
    arena.expect(actors)


def _remote_episodes(arena: Arena, lanes: int, workers: int, pauses: bool) -> list[Any]:
    """There are none if this process is to play the games."""
    game, place = arena.game, (id(arena.game), threading.get_ident())
    if game.has_model or lanes == 1:
        return []
    if workers > 1:
        if obstacle := obstacle_to_workers(game):
            note(f"The job's own process plays {game.name}, and no worker does, since {obstacle}.")
            return []
        arena.workers = _WORKERS[place] = EnvWorkers(game, lanes, min(workers, lanes))
        return arena.workers.episodes(lanes)
    running = _WORKERS.get(place)
    if running is None or not running.close.alive or pauses or lanes > SPARE_LANES:
        return []
    arena.workers = running
    return running.episodes(lanes, first=running.lanes)


def arena_for(
    game: Game,
    agent: Actor,
    others: Sequence[Actor],
    seating: Seating,
    random: Random,
    most_lanes: int = MOST_LANES,
    recording: bool = False,
    deals: int = 0,
    opening: int = 0,
) -> Arena:
    """One of `others` takes every other side. Several take the other sides, or else seats, in turn.

    Arenas with the same `deals`, unless that is 0, deal the same cards and openings in game n.
    """
    chance = Random(random.below(2**53), "chance")
    by_seat = len(others) == game.seats - 1
    arena = Arena(game, agent, seating, random, chance, recording, by_seat)
    arena.deals, arena.opening = deals, opening
    arena.line_up([Roster(game.seats, *others, by_place=len(others) > 1)], [1])
    actors = [agent, *others]
    equip(arena, choose_engine(game, actors, most_lanes=max(1, most_lanes)), actors)
    return arena
