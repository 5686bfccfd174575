"""Decides what a person who plays may be shown.

Whatever a game has not declared public is withheld, unless sample games show that the person's own
observations would tell it anyway. That evidence goes on being checked in the person's own games.
"""

import itertools
import time
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from selfplay.games.random import Random
from selfplay.play.classics import classic
from selfplay.play.playthrough import Move, Playthrough
from selfplay.play.renderer import Renderer
from selfplay_envs.display import observation_as_text
from selfplay_envs.drawing import Frame

_SAMPLE_SEED, _OTHER_SEED = 2**62 + 1, 2**62 + 2  # beyond those that a person can give
_SAMPLE_MOVES, _LONGEST_SAMPLE = 1000, 200
_REPLAYED_GAMES, _FRAMES_A_REPLAY = 16, 3
_TEXT_TURNS, _PICTURE_TURNS, _LEAST_SHARE_REPEATED = 1000, 150, 0.9
_MOST_SECONDS = 10  # after which, whatever has not been shown to be public stays withheld

_WITHHELD = (
    "You see your seat's observation, since the game's own drawing could show what your seat "
    "cannot know. --reveal shows that drawing. To draw for one seat, give the game a method {}."
)
_REVEALED = "With --reveal, you may be shown what your seat cannot know."
_ONLY_PICTURES = "The game draws only pictures, so you see your seat's observation; try --web."


class Secrecy:
    def __init__(self, renderer: Renderer, reveal: bool) -> None:
        self._renderer, self._reveals = renderer, reveal
        game, known = renderer.game, classic(renderer.game)
        self.hides_nothing = game.has_afterstates or known.hides_nothing
        self._declares_moves = self.hides_nothing or known.moves_are_public or reveal
        self._declares_frames = (
            self.hides_nothing or known.draws_no_secret or renderer.draws_for_seats or reveal
        )
        # [viewer, mover, how the viewer's observation changed] -> the action that did it
        self._actions: dict[Hashable, int] = {}
        # [what a seat observed] -> the frame that was drawn then
        self._frames: dict[Hashable, Hashable] = {}
        self._deadline = time.monotonic() + _MOST_SECONDS
        self._sample = Playthrough(game, renderer.make_env())
        self._sample.start(_SAMPLE_SEED, 0)
        has_frames = renderer.for_seat(self._sample, self._sample.mover or 0) is not None
        self.moves_are_public = self._declares_moves or self._observations_tell_moves()
        # A game with a model has said for itself whether it hides anything.
        is_open_question = has_frames and not (self._declares_frames or game.display)
        self._ignores_luck = is_open_question and self.moves_are_public and self._replays_alike()
        if is_open_question and not self._ignores_luck:
            self._frames = self._frames_by_observation()

        self.note = ""
        if reveal and not self.hides_nothing:
            self.note = _REVEALED
        elif has_frames and not (self._declares_frames or self._ignores_luck or self._frames):
            self.note = _WITHHELD.format(
                "render(state, seat)" if game.display else "render_for(agent)"
            )
        elif not has_frames and renderer.has_pictures:
            self.note = _ONLY_PICTURES

    @property
    def shows_every_move(self) -> bool:
        """Whether the person can watch the other seats' moves being made, one by one."""
        return self.moves_are_public and self._declares_frames

    def frame(self, playthrough: Playthrough, seat: int) -> Frame | None:
        """What the seat may see. During another's turn, that may be nothing."""
        renderer = self._renderer
        if playthrough.mover not in (seat, None) and not self.shows_every_move:
            return None
        frame = None
        if self._reveals:
            frame = renderer.own(playthrough, seat)
        if frame is None and (self._declares_frames or self._ignores_luck or self._frames):
            frame = renderer.for_seat(playthrough, seat)
        if frame is None or not (self._declares_frames or self._confirms(playthrough, seat, frame)):
            return renderer.observed(playthrough, seat)
        return frame

    def play(self, playthrough: Playthrough, action: int, viewer: int) -> list[Move]:
        """Make the move. Returns it, and what chance then did, if the viewer may know of it."""
        made, mover = len(playthrough.moves), playthrough.turn.seat
        if self._declares_moves or mover == viewer or not self.moves_are_public:
            playthrough.play(action)
            is_public = self._declares_moves or mover == viewer
        else:
            before = _copied_numbers(playthrough, viewer)
            playthrough.play(action)
            change = _change(before, _copied_numbers(playthrough, viewer))
            # A move that changed nothing is told only if sample games had the same.
            expected = self._actions.get((viewer, mover, change), action if change else None)
            is_public = expected == action
        return playthrough.moves[made:] if is_public else []

    def close(self) -> None:
        self._sample.env.close()

    def _confirms(self, playthrough: Playthrough, seat: int, frame: Frame) -> bool:
        """Whether a game with other luck has been drawn in just this way."""
        if not self._ignores_luck:
            return self._frames.get(_situation(playthrough, seat)) == _digest(frame)
        if self._sample.env.unwrapped is playthrough.env.unwrapped:
            return True  # its factory gives one environment only, so no second game can be played
        self._sample.start(_OTHER_SEED, len(playthrough.moves), playthrough.actions)
        return _digest(self._renderer.own(self._sample, seat)) == _digest(frame)

    def _random_actions(self, random: Random) -> Iterator[int]:
        """For the caller to play in the sample game, until it ends or has gone on for long."""
        for _ in range(_LONGEST_SAMPLE):
            if time.monotonic() > self._deadline:
                raise TimeoutError
            if not (legal := self._sample.legal):
                return
            yield legal[random.below(len(legal))]

    def _observations_tell_moves(self) -> bool:
        """Whether no two actions ever change another seat's observation in the same way."""
        sample, random, made = self._sample, Random(0, "sample moves"), 0
        seats = sample.game.every_seat
        try:
            for number in itertools.count():
                # Every second game branches off the one before, so that two actions are tried in
                # one position even where positions never repeat.
                earlier = sample.actions if number % 2 else []
                sample.start(_SAMPLE_SEED, number // 2, earlier[: random.below(len(earlier) or 1)])
                after = [_copied_numbers(sample, seat) for seat in seats]
                for action in self._random_actions(random):
                    mover, made = sample.turn.seat, made + 1
                    sample.play(action)
                    before, after = after, [_copied_numbers(sample, seat) for seat in seats]
                    for viewer in set(seats) - {mover}:
                        change = _change(before[viewer], after[viewer])
                        if self._actions.setdefault((viewer, mover, change), action) != action:
                            return False
                if max(made, number) >= _SAMPLE_MOVES:
                    break
        except TimeoutError:
            return False
        return True

    def _replays_alike(self) -> bool:
        """Whether the same moves give the same observations and frames under another seed."""
        sample, random = self._sample, Random(0, "sample replays")
        try:
            for number in range(_REPLAYED_GAMES):
                sample.start(_SAMPLE_SEED, number)
                for action in self._random_actions(random):
                    sample.play(action)
                actions = sample.actions
                if self._course(_SAMPLE_SEED, number, actions) != self._course(
                    _OTHER_SEED, number, actions
                ):
                    return False
        except TimeoutError:
            return False
        return True

    def _course(self, seed: int, number: int, actions: list[int]) -> list[Hashable]:
        """What the movers observe, with a few of the frames."""
        sample, course = self._sample, list[Hashable]()
        drawn = np.linspace(0, len(actions) - 1, _FRAMES_A_REPLAY).astype(int)
        sample.start(seed, number)
        for made, action in enumerate(actions):
            if action not in sample.legal:
                break
            course.append(sample.turn.position.key)
            if made in drawn:
                course.append(_digest(self._renderer.own(sample, sample.turn.seat)))
            sample.play(action)
        return course

    def _frames_by_observation(self) -> dict[Hashable, Hashable]:
        """Empty unless observations nearly always repeat, and always with the same frame."""
        frames: dict[Hashable, Hashable] = {}
        repeats: list[bool] = []
        try:
            for situation, frame in self._sample_frames():
                repeats.append(situation in frames)
                if frames.setdefault(situation, _digest(frame)) != _digest(frame):
                    return {}
                if len(repeats) >= (_TEXT_TURNS if isinstance(frame, str) else _PICTURE_TURNS):
                    break
        except TimeoutError:
            return {}
        return frames if np.mean(repeats[len(repeats) // 2 :]) >= _LEAST_SHARE_REPEATED else {}

    def _sample_frames(self) -> Iterator[tuple[Hashable, Frame | None]]:
        """At each turn of random games, and for each seat at their ends."""
        sample, random = self._sample, Random(0, "sample frames")
        for number in itertools.count():
            sample.start(_SAMPLE_SEED, number)
            seen: dict[Hashable, Frame | None] = {}  # a repeat within one deal would show nothing
            for action in self._random_actions(random):
                seat = sample.turn.seat
                situation, frame = _situation(sample, seat), self._renderer.own(sample, seat)
                if situation not in seen or _digest(seen[situation]) != _digest(frame):
                    seen[situation] = frame
                    yield situation, frame
                sample.play(action)
            for seat in sample.game.every_seat if sample.is_over else ():
                yield _situation(sample, seat), self._renderer.own(sample, seat)


def _digest(frame: Frame | None) -> Hashable:
    return hash(frame.tobytes()) if isinstance(frame, np.ndarray) else repr(frame)


def _situation(playthrough: Playthrough, seat: int) -> Hashable:
    """All that the seat is shown at its turn, or at the end."""
    if playthrough.is_over:
        return seat, observation_as_text(playthrough.observation(seat)), *playthrough.returns
    return seat, playthrough.turn.position.key


def _copied_numbers(playthrough: Playthrough, seat: int) -> dict[str, np.ndarray]:
    """The parts of the seat's observation. None, if the game cannot give it out of turn."""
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


def _change(before: dict[str, np.ndarray], after: dict[str, np.ndarray]) -> tuple[Any, ...]:
    """The entries that differ, each with its old value and its new one."""
    changes = []
    for name, new in after.items():
        old = before.get(name, new[:0])
        if len(old) != len(new):
            changes.append((name, old.tobytes(), new.tobytes()))
        elif len(places := np.flatnonzero(old != new)):
            changes.append((name, places.tobytes(), old[places].tobytes() + new[places].tobytes()))
    return tuple(changes)
