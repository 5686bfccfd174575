"""Records one game among players, as a GIF."""

import base64
import html
import io
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from selfplay.errors import SpecError
from selfplay.games.checks.playouts import global_generators_restored
from selfplay.games.game import Game
from selfplay.games.live.rounds import moves_at_once
from selfplay.play.playthrough import Move, Playthrough
from selfplay.play.renderer import PICTURES, Renderer
from selfplay.play.score import result_in_words
from selfplay.play.seating import seats_by_player
from selfplay.play.secrecy import Secrecy
from selfplay.players.player import Player
from selfplay.runtime.storage.files import as_path, write_atomically
from selfplay_envs.drawing import Frame
from selfplay_envs.layout import INK, PAPER
from selfplay_envs.painting import SIDE, font, paint

_TURNS_A_SECOND = 1.25
_USUAL_FPS = 5
_LAST_FRAME_MS, _SHORTEST_FRAME_MS = 2500, 20  # browsers slow down a GIF with shorter frames
_CAPTION_LINE = 1 / 18  # of the side


class Bounds(NamedTuple):
    side: int = SIDE  # in pixels, of the longer one
    frames: int = 1000  # a longer game is shown at every second step, or fourth, and so on
    steps: float = math.inf  # after so many, or so many seconds, the recording stops
    seconds: float = math.inf


@dataclass(frozen=True)
class Recording:
    """One game. In a notebook it shows itself."""

    frames: Sequence[Image.Image]
    milliseconds: int  # for each frame
    players: str  # who sat where
    result: str
    note: str  # why the game's own drawing is withheld, if it is

    def __str__(self) -> str:
        return f"{self.players}. {self.result} {self.note}".strip()

    __repr__ = __str__

    @cached_property
    def gif(self) -> bytes:
        first, *rest = self.frames
        durations = [self.milliseconds] * len(rest) + [_LAST_FRAME_MS]
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        return file.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(as_path(path), self.gif)

    def _repr_html_(self) -> str:
        source = base64.b64encode(self.gif).decode()
        return f'<img alt="{html.escape(str(self))}" src="data:image/gif;base64,{source}">'

    def show(self) -> None:
        """Play it in a window, until that is closed."""
        from matplotlib import animation, pyplot

        require_window()
        figure = pyplot.figure("selfplay", figsize=np.divide(self.frames[0].size, 80).tolist())
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        shown = axes.imshow(self.frames[0].convert("RGB"))

        def draw(frame: Image.Image) -> list:
            shown.set_data(np.asarray(frame.convert("RGB")))
            return [shown]

        _kept_alive = animation.FuncAnimation(
            figure, draw, self.frames, interval=self.milliseconds, repeat_delay=_LAST_FRAME_MS
        )
        pyplot.show()


def require_window() -> None:
    from matplotlib import pyplot
    from matplotlib.backends import backend_registry

    if backend_registry.resolve_backend(pyplot.get_backend())[1] is None:  # it has no toolkit
        raise SpecError("no window can be opened here; save the game instead, with --out FILE.gif")


class Recorder:
    """Records games from one seat, with no more than a person who played there would be shown.

    A real-time game is shown as it draws itself, and so is any game with `reveal`.
    """

    def __init__(self, game: Game, reveal: bool = False, modes: tuple[str, ...] = PICTURES) -> None:
        self.game, renderer = game, Renderer(game, modes)
        self._names, self._fps = renderer.traits.seat_names, 0
        if moves_at_once(game.env):
            self._fps = renderer.metadata.get("render_fps") or _USUAL_FPS
        reveal = reveal or self._fps > 0 or renderer.traits.hides_nothing
        with global_generators_restored():
            self._secrecy = Secrecy(renderer, reveal)
            self._env = renderer.make_env()
        self.shows_only_numbers = self._secrecy.shows_only_numbers

    def close(self) -> None:
        self._secrecy.close()
        self._env.close()

    @global_generators_restored()
    def record(self, players: Sequence[Player], seat: int, seed: int, bounds: Bounds) -> Recording:
        """`players` has one for each seat."""
        film = _Film(bounds, self._names, _line_up_in_words(players, self._names))
        playthrough = Playthrough(self.game, self._env, [player.policy for player in players])
        playthrough.start(seed, 1)
        steps, caption, deadline = 0, "The game begins.", time.monotonic() + bounds.seconds
        while not playthrough.is_over and steps < bounds.steps and time.monotonic() < deadline:
            frame = None if steps % film.stride else self._secrecy.frame(playthrough, seat)
            if frame is not None:
                film.add(frame, caption)
            told = self._step(playthrough, players, seat)
            steps += 1
            caption = self._in_words(told) if told and not self._fps else f"Step {steps}."
        result = f"The recording stops here, after {steps:,} steps."
        if playthrough.is_over:
            result = result_in_words(playthrough, self._names)
        last = self._secrecy.frame(playthrough, seat)
        film.add(result if last is None else last, f"{caption} {result}")
        seconds = film.stride / self._fps if self._fps else 1 / _TURNS_A_SECOND
        milliseconds = max(_SHORTEST_FRAME_MS, round(1000 * seconds))
        return Recording(film.frames, milliseconds, film.title, result, self._secrecy.note)

    def _step(self, playthrough: Playthrough, players: Sequence[Player], seat: int) -> list[Move]:
        """One move or, in real time, one of each seat. Returns what `seat` is told of the last."""
        movers = set()
        while (mover := playthrough.mover) is not None and mover not in movers:
            told = self._secrecy.play(playthrough, playthrough.choose(players[mover].policy), seat)
            movers.add(mover)
            if not self._fps:
                break
        return told

    def _in_words(self, moves: Sequence[Move]) -> str:
        """A seat's move, and then those of chance."""
        (seat, _, name), *rest = moves
        luck = ", ".join(move.name for move in rest)
        return f"{self._names[seat]} plays {name}{f': {luck}' if luck else ''}."


class _Film:
    """Frames of one size, each with two lines of caption."""

    def __init__(self, bounds: Bounds, seat_names: Sequence[str], title: str) -> None:
        self._bounds, self._seat_names, self.title = bounds, seat_names, title
        self.frames: list[Image.Image] = []
        self.stride = 1  # the steps from one frame to the next
        self._size: tuple[int, int] | None = None

    def add(self, drawn: Frame, caption: str) -> None:
        side = self._bounds.side
        image = Image.fromarray(paint(drawn, self._seat_names, side))
        # A small picture is enlarged without blurring, since each of its pixels may be a cell.
        method = Image.Resampling.BOX if max(image.size) > side else Image.Resampling.NEAREST
        if self._size is None:
            self._size = side, ImageOps.contain(image, (side, side), method).height
        line = round(side * _CAPTION_LINE)
        frame = Image.new("RGB", (side, self._size[1] + 2 * line + line // 3), PAPER)
        frame.paste(ImageOps.pad(image, self._size, method, PAPER))
        canvas = ImageDraw.Draw(frame)
        for number, text in enumerate(" ".join(each.split()) for each in (caption, self.title)):
            size = 0.62 * line
            size *= np.clip(0.96 * side / (font(int(size)).getlength(text) + 1), 0.6, 1)
            middle = side / 2, self._size[1] + (number + 0.6) * line
            canvas.text(middle, text, INK, font(int(size)), "mm")
        self.frames.append(frame.quantize(method=Image.Quantize.FASTOCTREE))
        if len(self.frames) > self._bounds.frames:
            self.frames, self.stride = self.frames[:-1:2] + self.frames[-1:], 2 * self.stride


def _line_up_in_words(players: Sequence[Player], seat_names: Sequence[str]) -> str:
    held = seats_by_player(dict(enumerate(players)), seat_names)
    if len(held) == 1:
        return f"{players[0].name} in every seat"
    return "; ".join(f"{name} as {seats}" for name, seats in held.items())
