"""Plays a live game's moves again, to see whether they decide its course."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from selfplay.games.live.episode import Episode


class Played(NamedTuple):
    seed: int
    moves: Sequence[int]  # as `Game.action_ranges` numbers them


class Sight(NamedTuple):
    mover: int | None  # None once the game is over
    key: int
    totals: tuple[float, ...]


def _sight(episode: Episode, playing: bool) -> Sight:
    if playing:
        return Sight(episode.mover, episode.position.key, episode.totals())
    return Sight(None, 0, episode.totals())


def course(episode: Episode, played: Played) -> list[Sight]:
    """What is seen at the start and after each move, for as long as the moves can be made."""
    playing = episode.start(played.seed)
    sights = [_sight(episode, playing)]
    for move in played.moves:
        action = move - episode.game.action_ranges[episode.mover].start
        if not playing or action not in episode.position.legal[: episode.position.count]:
            break
        playing = episode.step(action)
        sights.append(_sight(episode, playing))
    return sights


def find_chance(episode: Episode, played: Played, seeds: Iterable[int]) -> str | None:
    """The evidence, if the same moves take another course under one of the seeds."""
    first = course(episode, played)
    for seed in seeds:
        second = course(episode, Played(seed, played.moves))
        for made, (one, other) in enumerate(zip(first, second, strict=False)):
            if one != other:
                which = f"seeds {played.seed} and {seed}"
                which = f"seed {seed}, used twice," if seed == played.seed else which
                return f"with {which} {_difference(one, other, list(played.moves[:made]))}"
    return None


def _difference(one: Sight, other: Sight, moves: list[int]) -> str:
    if moves:
        return f"the moves {moves} have different results"
    if one.mover != other.mover:
        return "a different player opens"
    return "the game starts differently"
