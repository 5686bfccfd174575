"""How a game is shown to the person in one seat, without what that seat may not know."""

import io
import itertools
import json
import pprint
import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import redirect_stdout, suppress
from typing import Any, NamedTuple

import numpy as np
from pettingzoo import AECEnv
from rich.text import Text

from selfplay.errors import GameError, SpecError
from selfplay.games.game import Game
from selfplay.games.live.advice import traceback_of
from selfplay.games.random import Random
from selfplay.play.classics import classic
from selfplay.play.grid import Grid, Sample, find_grid, numbers_in, samples_wanted
from selfplay.play.table import Table
from selfplay_envs.poker_display import PokerDisplay

_SAMPLE_MOVES, _LIVE_SAMPLE_MOVES, _SAMPLE_PICTURES = 2000, 400, 40
_MIGHT_SHOW = "This is the game's own drawing, which may show what your seat cannot know."
_SHOWS = "This is the game's own drawing, which shows what your seat cannot know."
_WITHHELD = (
    "The game's own drawing shows what your seat cannot know, so you see your observation; "
    "--reveal shows the drawing."
)
_ONLY_PICTURES = "The game draws only pictures, so you see your observation; --web shows them."

Frame = str | np.ndarray | None


class Scene(NamedTuple):
    text: str
    picture: np.ndarray | None
    owners: np.ndarray | None  # [cell], if there is a grid


def _rendered(env: AECEnv) -> Frame:
    """What `render` returns, or else what it prints."""
    with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings(action="ignore"):
        try:
            frame = env.render()
        except NotImplementedError:
            return None
    if isinstance(frame, np.ndarray) and frame.ndim == 3:
        return frame
    text = printed.getvalue() if frame is None else str(frame)
    return Text.from_ansi(text).plain.strip("\n") or None


def _in_words(observation: Any) -> str:
    if isinstance(observation, Mapping):
        parts = {name: part for name, part in observation.items() if name != "action_mask"}
        return "\n".join(f"{name}: {_in_words(part)}" for name, part in parts.items())
    if isinstance(observation, np.ndarray):
        text = np.array2string(observation, precision=3, threshold=5000, suppress_small=True)
        return f"\n{text}" if "\n" in text else text
    return str(observation) if np.isscalar(observation) else pprint.pformat(observation)


def _random_games(table: Table, moves: int) -> Iterator[None]:
    """Stops at the start of each game, and after each move."""
    random, games = Random(0, "sample"), itertools.count()
    for made in range(moves):
        if made and (legal := table.legal):
            table.play(legal[random.below(len(legal))])
        else:
            table.start(0, next(games), 0)
        yield


class Scenery:
    """Finds out once, from sample games, what can be shown. `pictures` says if those can be."""

    def __init__(self, game: Game, pictures: bool, reveal: bool) -> None:
        self.game, self._classic = game, classic(game)
        self.hides_nothing = game.has_afterstates or self._classic.hides is False
        self._reveals = reveal
        offered = () if game.display else getattr(game.env, "metadata", {}).get("render_modes", ())
        # Beside pictures, "human" is a window, which could not be withheld.
        wanted = ["rgb_array", "ansi"] if pictures else ["ansi"]
        wanted += [] if "rgb_array" in offered else ["human"]
        self._mode = next((mode for mode in wanted if mode in offered), None)
        self.seat_names = tuple(
            game.display.seat_names if game.display else map(str, game.env.possible_agents)
        )
        table = Table(game, self.make_env())
        self.grid = self._find_grid(table)
        self._shows_drawing, self.caution = self._judge_drawing(table)
        if "rgb_array" in offered and not self._mode and not (self.grid or self._classic.hides):
            self.caution = _ONLY_PICTURES
        if table.env is not None:
            table.env.close()

    def make_env(self) -> AECEnv | None:
        """For one table, or None if the rules play and a `Display` draws."""
        if self.game.display:
            return None
        if self._mode:
            with suppress(SpecError):  # its factory may take no render_mode
                return self.game.make_env(render_mode=self._mode)
        return self.game.make_env()

    @property
    def moves_are_public(self) -> bool:
        is_cards = self._classic.hides or isinstance(self.game.display, PokerDisplay)
        return self.hides_nothing or is_cards

    def _find_grid(self, table: Table) -> Grid | None:
        samples, seats = [], self.game.every_seat
        if table.env is None and not self.game.model.has_planes:
            return None
        table.start(0, 0, 0)
        wanted = samples_wanted(numbers_in(table.observation(0)), self.game.actions)
        most = _SAMPLE_MOVES if table.env is None else _LIVE_SAMPLE_MOVES
        for _ in _random_games(table, min(wanted, most)):
            if table.moves:
                seen = [numbers_in(table.observation(seat)) for seat in seats]
                samples.append(Sample(table.moves[-1], len(table.moves) - 1, seen, table.legal))
        grid = find_grid(samples, self.game.actions)
        if grid or self.hides_nothing:
            return grid
        return find_grid(samples, self.game.actions, blind=True)

    def _judge_drawing(self, table: Table) -> tuple[bool, str]:
        """Whether to show the game's own drawing, and what to say of it."""
        if self.hides_nothing or self.game.display:
            return True, ""
        table.start(0, 0, 0)
        if self._drawing(table, 0) is None:
            return False, ""
        if self._classic.hides or self._tells_more(table):
            return (True, _SHOWS) if self._reveals else (False, _WITHHELD)
        return True, _MIGHT_SHOW

    def _tells_more(self, table: Table) -> bool:
        """Whether two turns, before which a seat has seen and done the same, are drawn apart."""
        frames: dict[Hashable, Hashable] = {}
        known: dict[int, Hashable] = {}  # [seat]: all that it has seen and done in this game
        moves = _SAMPLE_PICTURES if self._mode == "rgb_array" else _LIVE_SAMPLE_MOVES
        for _ in _random_games(table, moves):
            if table.moves:
                mover, action = table.moves[-1]
                known[mover] = hash((known.get(mover), action))
            else:
                known.clear()
            if table.legal:
                turn = table.turn
                known[turn.seat] = hash((known.get(turn.seat), turn.position.key, turn.score))
                frame = self._drawing(table, turn.seat)
                drawn = hash(frame.tobytes() if isinstance(frame, np.ndarray) else frame)
                if frames.setdefault(known[turn.seat], drawn) != drawn:
                    return True
        return False

    def _drawing(self, table: Table, seat: int) -> Frame:
        try:
            if self.game.display:
                return self.game.display.text(table.lane.position, seat)
            return _rendered(table.lane.episode.env)
        except Exception as error:
            raise GameError(f"the game's render failed:\n{traceback_of(error)}") from error

    def scene(self, table: Table, seat: int) -> Scene:
        frame = self._drawing(table, seat) if self._shows_drawing else None
        observation, owners = table.observation(seat), None
        if self.grid:
            owners = self.grid.owners(
                observation, seat, table.moves[-1].seat if table.moves else None
            )
        if isinstance(frame, np.ndarray):
            return Scene("", frame, owners)
        if frame or self.grid:
            return Scene(frame or "", None, owners)
        if describe := self._classic.describe:
            return Scene(describe(table.unwrapped, seat), None, None)
        seen = observation if isinstance(observation, Mapping) else {"observation": observation}
        return Scene(_in_words(seen), None, None)

    def action_name(self, table: Table, seat: int, action: int) -> str:
        """What a person reads, and may type."""
        if self.game.display:
            return self.game.display.action_name(action)
        if name := self._classic.action_name:
            return name(table.unwrapped, seat, action)
        form = self.game.numberings[seat].form(action)
        return json.dumps(form, default=lambda array: array.tolist()).replace('"', "")
