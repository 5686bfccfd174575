"""A league's opponents as a Gymnasium environment. docs/trainers.md is the guide."""

import inspect
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
from pettingzoo import AECEnv

from selfplay.engines.seating import Seating
from selfplay.errors import GameError, SelfplayError, SpecError, unknown
from selfplay.games.flat import Flattener, View
from selfplay.games.game import Game
from selfplay.games.live.episode import SEEDS
from selfplay.games.live.preflight import vetted
from selfplay.league.file.schema import Mix
from selfplay.league.runs.logs import log_table
from selfplay.league.schedule.opponents import OPPONENTS
from selfplay.league.schedule.scheduler import TRAINING_COLUMNS
from selfplay.league.training.outside import AGENT, OutsideTraining
from selfplay.notation import parse_spec
from selfplay.options import Whole
from selfplay.players.python import ViewPolicy
from selfplay.players.sb3 import FrozenModel, is_model
from selfplay.specs.games import DEFAULT_ENV, GameOptions, env_spec, make_game
from selfplay.specs.players import Cast

_RENDER_MODES = ["ansi", "human", "rgb_array"]


class _Arguments(Mix):
    seat: Seating
    seed: Whole | None


def _takes_a_mask(policy: Any) -> bool:
    try:
        inspect.signature(policy).bind("observation", "mask")
    except (TypeError, ValueError):
        return False
    return True


def _ask(snapshot: Callable[[np.ndarray, np.ndarray], Any], view: View) -> Any:
    return snapshot(view.observation, view.mask)


def _environment(game: Game, render_mode: str | None) -> AECEnv:
    """A mode that it lacks is only a warning, since `make_vec_env` asks every game for one."""
    if render_mode is None:
        return game.make_env()
    offered = getattr(game.env, "metadata", {}).get("render_modes") or ()
    if render_mode not in (*_RENDER_MODES, *offered):
        raise SpecError(unknown("render_mode", render_mode, {*_RENDER_MODES, *offered}))
    if render_mode in offered:
        with suppress(SelfplayError):  # its factory may take no render_mode
            return game.make_env(render_mode=render_mode)
    env = game.make_env()
    if getattr(env, "render_mode", None) != render_mode:
        gymnasium.logger.warn(f"{game.name} takes no render_mode {render_mode!r}, so none is used")
    return env


class LeagueEnv(gymnasium.Env[np.ndarray, Any]):
    """Each episode is one game against an opponent that is drawn as in a league.

    `opponents` and `seat` are an agent's keys in a league file, and `game_options` a league's
    `mapped`, `history`, `max_moves`, `rewards`, `mask` and `limits`. An illegal action forfeits
    the game. `render_mode` is passed on to the game.
    """

    metadata = {"render_modes": _RENDER_MODES, "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        env: Any = DEFAULT_ENV,
        opponents: Any = "random",
        *,
        seat: Seating = "random",
        seed: int | None = None,
        render_mode: str | None = None,
        **game_options: Any,
    ) -> None:
        given = _Arguments.check({"opponents": opponents, "seat": seat, "seed": seed})
        game = vetted(make_game(env_spec(env), GameOptions.check(game_options)))
        live = _environment(game, render_mode)
        if getattr(live, "render_mode", None) == render_mode:
            self.render_mode = render_mode
        self._flattener = Flattener(game)
        self._cast = Cast(game, other_names=OPPONENTS)
        seed = secrets.randbelow(SEEDS) if given.seed is None else given.seed
        self._training = OutsideTraining(self._cast, [live], given.opponents, given.seat, seed)
        (self._lane,), self._paid = self._training.lanes, 0.0
        self.observation_space = self._flattener.space()
        self.action_space = gymnasium.spaces.Discrete(game.actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._training.reseed(seed)
        self._training.start([self._lane])
        self._paid = 0.0
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """The reward is the agent's own, up to its next turn."""
        lane, number = self._lane, np.asarray(action)
        if not lane.playing:
            raise GameError("no game is under way; call reset")
        if number.size != 1 or number.dtype.kind not in "iu":
            raise GameError(f"an action is one integer, not {action!r}")
        turn = lane.turns[lane.seat]
        is_legal = number.item() in turn.legal
        self._training.play([(lane, number.item())])
        reward, self._paid = turn.score - self._paid, turn.score
        over = not lane.playing
        truncated = over and is_legal and lane.episode.truncated[lane.seat]
        return self._observation(), reward, over and not truncated, truncated, self._info()

    def action_masks(self) -> np.ndarray:
        """True for each legal action; none is once the game is over."""
        return self._lane.turns[self._lane.seat].mask.view(bool) & self._lane.playing

    def _observation(self) -> np.ndarray:
        seat = self._lane.seat
        return self._flattener.flatten(self._lane.episode.views[seat][0], seat)

    def _info(self) -> dict[str, Any]:
        # Gymnasium's `sample(mask=...)` takes only int8.
        mask = self.action_masks().astype(np.int8)
        return {"action_mask": mask, "seat": self._lane.seat}

    @staticmethod
    def freeze(model: Any) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """A copy of a Stable-Baselines3 model's policy, which can be sent to other processes."""
        return FrozenModel(model)

    def add_snapshot(self, policy: Any) -> None:
        """Add to `past`, from the next game on.

        `policy` is a Stable-Baselines3 model, which is copied; a function of the flat observation
        and the mask, which must not change; or any player.
        """
        if isinstance(policy, type):
            raise SpecError(f"a snapshot is a model, a function or a player, not {policy!r}")
        function = self.freeze(policy) if is_model(policy) else policy
        self._training.add_snapshot(
            ViewPolicy("snapshot", partial(_ask, function), self._flattener)
            if _takes_a_mask(function)
            else self._cast.policy(parse_spec(policy))
        )

    @property
    def training(self) -> pd.DataFrame:
        """As `Run.training`. An interval ends every 1,000 games, and whenever this is read."""
        scheduler = self._training.scheduler
        scheduler.close_interval()
        tables = {"training": {"columns": TRAINING_COLUMNS, "rows": scheduler.rows}}
        part = {"agent": AGENT, "seed": self._training.seed, "tables": tables}
        return log_table("training", [part] if scheduler.rows else [])

    def render(self) -> Any:
        """The game's own drawing, which may show what the agent cannot see."""
        return self._lane.episode.env.render() if self.render_mode else None

    def close(self) -> None:
        self._lane.episode.env.close()
