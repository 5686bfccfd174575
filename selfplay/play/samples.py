"""Finds out from random games whether a game's moves and drawings give anything away.

The games are counted and never timed, so that any machine finds the same.
"""

import itertools
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from selfplay.games.random import Random
from selfplay.play.playthrough import Action, Playthrough
from selfplay.play.renderer import Renderer
from selfplay_envs.display import observation_as_text
from selfplay_envs.drawing import Frame

_SEED, _OTHER_SEED = 2**62 + 1, 2**62 + 2  # beyond those that a person can give
_MOVES, _LONGEST_GAME = 1000, 200
_REPLAYS, _LONGEST_REPLAY = 16, 32
_TEXTS, _PICTURES, _LEAST_SHARE_REPEATED = 1000, 150, 0.9


class Samples:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer, self._seats = renderer, renderer.game.every_seat
        self._game = Playthrough(renderer.game, renderer.make_env())

    def close(self) -> None:
        self._game.env.close()

    def has_frames(self) -> bool:
        self._game.start(_SEED, 0)
        return self._renderer.for_seat(self._game, self._game.mover or 0) is not None

    def observes_pictures(self) -> bool:
        self._game.start(_SEED, 0)
        return isinstance(self._renderer.observed(self._game, self._game.mover or 0), np.ndarray)

    def _frame(self, seat: int) -> Frame | None:
        return self._renderer.own(self._game, seat)

    def _random_actions(self, random: Random, most: int = _LONGEST_GAME) -> Iterator[Action]:
        """For the caller to play, until the game ends."""
        for _ in range(most):
            if self._game.is_over:
                return
            yield self._game.random_action(random)

    def moves_by_change(self) -> dict[Hashable, Action]:
        """[viewer, mover, the change in the viewer's observation] -> the action that made it.

        It is empty if two actions ever make the same change, so that a move may be a secret.
        """
        game, random = self._game, Random(0, "sample moves")
        found, made = dict[Hashable, Action](), 0
        for number in range(_MOVES):
            # Every second game branches off the one before, so that two actions are tried in one
            # position even where positions never repeat.
            earlier = game.actions if number % 2 else []
            game.start(_SEED, number // 2)
            game.replay(earlier[: random.below(len(earlier) or 1)])
            after = [numbers_observed(game, seat) for seat in self._seats]
            for action in self._random_actions(random):
                mover, made = game.turn.seat, made + 1
                game.play(action)
                before, after = after, [numbers_observed(game, seat) for seat in self._seats]
                for viewer in set(self._seats) - {mover}:
                    seen = change(before[viewer], after[viewer])
                    if found.setdefault((viewer, mover, seen), action) != action:
                        return {}
            if made >= _MOVES:
                break
        return found

    def ignore_luck(self) -> bool:
        """Whether the same moves give the same observations and frames under another seed."""
        return all(
            list(self._views(_SEED, number)) == list(self._views(_OTHER_SEED, number))
            for number in range(_REPLAYS)
        )

    def _views(self, seed: int, number: int) -> Iterator[Hashable]:
        game = self._game
        game.start(seed, number)
        for made, action in enumerate(self._random_actions(Random(number), _LONGEST_REPLAY)):
            yield game.turn.position.key
            if made % 8 == number % 2:  # frames are slow to draw
                yield digest(self._frame(game.turn.seat))
            game.play(action)
        yield digest(self._frame(game.mover or 0))

    def frame_with_other_luck(self, real: Playthrough, seat: int) -> Hashable:
        """The digest of the frame after the same moves in another game."""
        game, actions = self._game, real.actions
        if game.env.unwrapped is not real.env.unwrapped:  # a factory may give only one environment
            if game.actions != actions[: len(game.actions)]:
                game.start(_OTHER_SEED, 0)
            game.replay(actions[len(game.actions) :])
        return digest(self._frame(seat))

    def frames_by_situation(self) -> dict[Hashable, Hashable]:
        """Digests. It is empty unless situations nearly always repeat, each with one frame."""
        frames, repeats = dict[Hashable, Hashable](), []
        for known, frame in self._drawn_situations():
            repeats.append(known in frames)
            if frames.setdefault(known, digest(frame)) != digest(frame):
                return {}
            if len(repeats) >= (_TEXTS if isinstance(frame, str) else _PICTURES):
                break
        return frames if np.mean(repeats[len(repeats) // 2 :]) >= _LEAST_SHARE_REPEATED else {}

    def _drawn_situations(self) -> Iterator[tuple[Hashable, Frame | None]]:
        """At each turn of random games, and for each seat at their ends."""
        game, random = self._game, Random(0, "sample frames")
        for number in itertools.count():
            game.start(_SEED, number)
            seen = set()  # a repeat within one deal would show nothing
            for action in self._random_actions(random):
                known, frame = situation(game, game.turn.seat), self._frame(game.turn.seat)
                if (known, digest(frame)) not in seen:
                    seen.add((known, digest(frame)))
                    yield known, frame
                game.play(action)
            for seat in self._seats if game.is_over else ():
                yield situation(game, seat), self._frame(seat)


def digest(frame: Frame | None) -> Hashable:
    return hash(frame.tobytes()) if isinstance(frame, np.ndarray) else repr(frame)


def situation(playthrough: Playthrough, seat: int) -> Hashable:
    """All that the seat is told at its turn, or at the end."""
    if playthrough.is_over:
        return seat, observation_as_text(playthrough.observation(seat)), *playthrough.returns
    return seat, playthrough.turn.position.key


def numbers_observed(playthrough: Playthrough, seat: int) -> dict[str, np.ndarray]:
    """A copy of each part of the seat's observation, unless the game cannot give it out of turn."""
    try:
        return dict(_parts("", playthrough.observation(seat)))
    except Exception:
        return {}


def _parts(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, Mapping | tuple):
        for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
            if "mask" not in str(key):  # many games give the mover's mask to every seat
                yield from _parts(f"{name}/{key}", part)
    else:
        yield name, value.flatten() if isinstance(value, np.ndarray) else np.array([repr(value)])


def change(before: dict[str, np.ndarray], after: dict[str, np.ndarray]) -> tuple[Any, ...]:
    """The entries that differ, each with its old value and its new one."""
    changes = []
    for name, new in after.items():
        old = before.get(name, new[:0])
        if len(old) != len(new):
            changes.append((name, old.tobytes(), new.tobytes()))
        elif len(places := np.flatnonzero(old != new)):
            changes.append((name, places.tobytes(), old[places].tobytes() + new[places].tobytes()))
    return tuple(changes)
