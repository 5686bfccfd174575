"""Records one game among players, as a GIF."""

import base64
import html
import io
import math
import os
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from selfplay.errors import SpecError
from selfplay.games.checks.playouts import global_luck_restored
from selfplay.games.game import Game
from selfplay.games.live.rounds import Rounds
from selfplay.games.turn import WIN, result_among
from selfplay.play.playthrough import Move, Playthrough
from selfplay.play.renderer import PICTURES, Renderer
from selfplay.play.seating import in_words
from selfplay.players.player import Player
from selfplay.runtime.storage.files import as_path, write_atomically
from selfplay_envs.layout import INK, PAPER
from selfplay_envs.model import CHANCE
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

    def __str__(self) -> str:
        return f"{self.players}. {self.result}"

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

    figure = pyplot.figure()
    pyplot.close(figure)
    if not figure.canvas.required_interactive_framework:
        raise SpecError("no window can be opened here; save the game instead, with --out FILE.gif")


def record(
    game: Game,
    players: Sequence[Player],
    seat: int,
    seed: int,
    bounds: Bounds = Bounds(),  # noqa: B008
    modes: tuple[str, ...] = PICTURES,
) -> Recording:
    """`players` has one for each seat. A game that draws for a seat is seen from `seat`."""
    renderer, deadline = Renderer(game, modes), time.monotonic() + bounds.seconds
    names, fps = renderer.seat_names, _real_time_fps(renderer)
    film = _Film(bounds, _line_up_in_words(players, names))

    def shoot(caption: str) -> None:
        frame = renderer.own(playthrough, seat)
        frame = renderer.for_seat(playthrough, seat) if frame is None else frame
        frame = renderer.observed(playthrough, seat) if frame is None else frame
        film.add(paint(frame, names, bounds.side), caption)

    with global_luck_restored(), closing(renderer.make_env()) as env:
        playthrough = Playthrough(game, env, [player.policy for player in players])
        playthrough.start(seed, 1)
        steps, caption = 0, "The game begins."
        while not playthrough.is_over and steps < bounds.steps and time.monotonic() < deadline:
            if steps % film.stride == 0:
                shoot(caption)
            moves = _step(playthrough, players, is_round=fps is not None)
            steps += 1
            caption = f"Step {steps}." if fps else _moves_in_words(moves, names)
        result = _result_in_words(playthrough, names, steps)
        shoot(result if fps else f"{caption} {result}")
    seconds = film.stride / fps if fps else 1 / _TURNS_A_SECOND
    milliseconds = max(_SHORTEST_FRAME_MS, round(1000 * seconds))
    return Recording(film.frames, milliseconds, film.title, result)


def _real_time_fps(renderer: Renderer) -> float | None:
    """None for a game of turns, whose frames must stay long enough to be read."""
    metadata = renderer.metadata
    has_rounds = metadata.get("is_parallelizable") or isinstance(renderer.game.env, Rounds)
    return (metadata.get("render_fps") or _USUAL_FPS) if has_rounds else None


def _step(playthrough: Playthrough, players: Sequence[Player], is_round: bool) -> list[Move]:
    """One move, or one move of each seat that is in the round."""
    made, movers = len(playthrough.moves), set()
    while (mover := playthrough.mover) is not None and mover not in movers:
        playthrough.play(playthrough.choose(players[mover].policy))
        movers.add(mover)
        if not is_round:
            break
    return playthrough.moves[made:]


class _Film:
    """Frames of one size, each with two lines of caption."""

    def __init__(self, bounds: Bounds, title: str) -> None:
        self._bounds, self.title = bounds, title
        self.frames: list[Image.Image] = []
        self.stride = 1  # the steps from one frame to the next
        self._size: tuple[int, int] | None = None

    def add(self, picture: np.ndarray, caption: str) -> None:
        image, side = Image.fromarray(picture), self._bounds.side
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
    seats: dict[str, list[str]] = {}
    for player, seat_name in zip(players, seat_names, strict=True):
        seats.setdefault(player.name, []).append(seat_name)
    if len(seats) == 1:
        return f"{players[0].name} in every seat"
    return "; ".join(f"{name} as {in_words(held)}" for name, held in seats.items())


def _moves_in_words(moves: Sequence[Move], seat_names: Sequence[str]) -> str:
    (seat, _, name), *rest = moves
    luck = ", ".join(move.name for move in rest if move.seat == CHANCE)
    return f"{seat_names[seat]} plays {name}{f': {luck}' if luck else ''}."


def _result_in_words(playthrough: Playthrough, seat_names: Sequence[str], steps: int) -> str:
    if not playthrough.is_over:
        return f"The recording stops here, after {steps:,} steps."
    sides, returns = playthrough.game.sides, playthrough.returns
    if playthrough.was_cut_short:
        return "The game was cut short."
    if sides.is_cooperative:
        return f"The return is {returns[0]:z.4g}."
    if not sides.are_alike:  # so the higher return need not be the better play
        leaders = [
            f"{seat_names[first]}'s side" if rest else seat_names[first]
            for first, *rest in sides.seats
        ]
        each = (f"{paid:z.4g} for {name}" for name, paid in zip(leaders, returns, strict=True))
        return f"Returns: {', '.join(each)}."
    best = int(returns.argmax())
    if result_among(returns, best) != WIN:
        return "A draw."
    winners = [seat_names[seat] for seat in sides.seats[best]]
    paid = "" if returns[best] == 1 else f", with a return of {returns[best]:z.4g}"
    return f"{in_words(winners)} win{'' if len(winners) > 1 else 's'}{paid}."
