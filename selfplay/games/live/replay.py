"""Plays a live game's moves again, to see whether they decide its course."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from selfplay.games.live.episode import Episode

_SHOWN_CHARACTERS = 160


class Played(NamedTuple):
    seed: int
    moves: Sequence[Any]  # as in `Episode.moves`


class Sight(NamedTuple):
    mover: int | None  # None once the game is over
    key: int
    totals: tuple[float, ...]


def listed(moves: Sequence[Any]) -> str:
    """The first of them, for a message."""
    shown = [
        f"({', '.join(f'{part:.3g}' for part in move)})" if isinstance(move, tuple) else str(move)
        for move in moves[:_SHOWN_CHARACTERS]
    ]
    return f"[{textwrap.shorten(', '.join(shown), _SHOWN_CHARACTERS, placeholder=' ...')}]"


def _sight(episode: Episode, playing: bool) -> Sight:
    if playing:
        return Sight(episode.mover, episode.position.key, episode.totals())
    return Sight(None, 0, episode.totals())


def course(episode: Episode, played: Played) -> list[Sight]:
    """What is seen at the start and after each move, for as long as the moves can be made."""
    sights = [_sight(episode, episode.start(played.seed))]
    for move in played.moves:
        if not episode.allows(move):
            break
        sights.append(_sight(episode, episode.repeat(move)))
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


def _difference(one: Sight, other: Sight, moves: list[Any]) -> str:
    if moves:
        return f"the moves {listed(moves)} have different results"
    if one.mover != other.mover:
        return "a different player opens"
    return "the game starts differently"
