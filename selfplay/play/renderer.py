"""Gets a frame from any game: by its display, or by its environment's own `render`."""

import io
import warnings
from contextlib import redirect_stdout, suppress
from typing import Any

import numpy as np
from pettingzoo import AECEnv
from rich.text import Text

from selfplay.errors import GameError, SpecError
from selfplay.games.game import Game
from selfplay.games.live.advice import traceback_of
from selfplay.play.playthrough import Playthrough
from selfplay.play.traits import traits_of
from selfplay_envs.display import observation_as_text
from selfplay_envs.drawing import Drawing, Frame, as_frame
from selfplay_envs.layout import colour_of

# The render modes to use, best first.
PICTURES, TEXT = ("rgb_array", "ansi", "human"), ("ansi", "human")


class Renderer:
    def __init__(self, game: Game, modes: tuple[str, ...]) -> None:
        self.game, self.traits = game, traits_of(game)
        self._takes_pictures = "rgb_array" in modes
        self.metadata: dict[str, Any] = getattr(game.env, "metadata", {})
        offered = () if game.display else self.metadata.get("render_modes") or ()
        # Beside pictures, "human" is a window. Otherwise it usually prints.
        usable = (mode for mode in modes if mode != "human" or "rgb_array" not in offered)
        self._mode = next((mode for mode in usable if mode in offered), None)
        self._can_render = bool(self._mode or not offered)
        has_pictures = bool(game.display) or "rgb_array" in offered
        self.omits_pictures = has_pictures and not self._takes_pictures

    def make_env(self) -> AECEnv:
        with redirect_stdout(io.StringIO()):
            if self._mode:
                with suppress(SpecError):  # its factory may take no render_mode
                    return self.game.make_env(render_mode=self._mode)
            return self.game.make_env()

    def for_seat(self, playthrough: Playthrough, seat: int) -> Frame | None:
        """The game's drawing for this seat if it has one, and else `own`."""
        if self.traits.render_for:
            return self._checked(self.traits.render_for, playthrough.env.unwrapped, seat)
        return self.own(playthrough, seat)

    def own(self, playthrough: Playthrough, seat: int) -> Frame | None:
        """The game's own drawing, which may show every secret. None if it has none."""
        env = playthrough.env
        if self.game.display:
            return self._checked(self.game.display.frame, env.position, seat, env.moves)
        return self._checked(env.render) if self._can_render else None

    def observed(self, playthrough: Playthrough, seat: int) -> Frame:
        """What the seat observes: its numbers, or the picture that they are."""
        seen = playthrough.observation(seat)
        is_bytes = isinstance(seen, np.ndarray) and seen.dtype == np.uint8 and seen.ndim == 3
        if self._takes_pictures and is_bytes and seen.shape[2] == 3 and min(seen.shape[:2]) >= 32:
            return seen
        return observation_as_text(seen)

    def _checked(self, render: Any, *arguments: Any) -> Frame | None:
        """What `render` returns, or else what it prints."""
        try:
            with (
                redirect_stdout(io.StringIO()) as printed,
                warnings.catch_warnings(action="ignore"),
            ):
                given = render(*arguments)
            frame = as_frame(printed.getvalue() if given is None else given)
            for cell in frame.cells if isinstance(frame, Drawing) else ():
                if cell.colour is not None:  # an unknown one is refused here, not when painted
                    colour_of(cell.colour, self.traits.seat_names)
        except NotImplementedError:
            return None
        except Exception as error:
            raise GameError(f"the game's render failed:\n{traceback_of(error)}") from error
        if isinstance(frame, str):
            return Text.from_ansi(frame).plain.strip("\n") or None
        return frame if self._takes_pictures or isinstance(frame, Drawing) else None
