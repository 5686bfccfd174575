"""Plays a live game's moves again, to see whether they decide its course."""

import textwrap
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from selfplay.games.live.episode import Episode

_SHOWN_CHARACTERS = 160


class _Sight(NamedTuple):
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


def _course(episode: Episode, seed: int, moves: Sequence[Any]) -> list[_Sight]:
    """What is seen at the start and after each move, for as long as the moves can be made."""

    def sight(playing: bool) -> _Sight:
        mover, key = (episode.mover, episode.position.key) if playing else (None, 0)
        return _Sight(mover, key, episode.totals())

    sights = [sight(episode.start(seed))]
    return sights + [sight(episode.repeat(move)) for move in takewhile(episode.allows, moves)]


def find_chance(episode: Episode, moves: Sequence[Any], seed: int, other_seed: int) -> str | None:
    """The evidence, if the same `Episode.moves` take another course under the other seed."""
    courses = _course(episode, seed, moves), _course(episode, other_seed, moves)
    seeds = f"seed {seed}, used twice," if seed == other_seed else f"seeds {seed} and {other_seed}"
    for made, (one, other) in enumerate(zip(*courses, strict=False)):
        if one == other:
            continue
        if made:
            return f"with {seeds} the moves {listed(moves[:made])} have different results"
        if one.mover != other.mover:
            return f"with {seeds} a different player opens"
        return f"with {seeds} the game starts differently"
    return None
