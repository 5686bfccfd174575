"""A league's opponents as Gymnasium environments. docs/extending.md is the guide."""

import inspect
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pettingzoo import AECEnv

from selfplay.arena.seating import Seating
from selfplay.errors import GameError, SelfplayError, SpecError, unknown
from selfplay.games.checks.first_look import vetted
from selfplay.games.flat import View
from selfplay.games.game import Game
from selfplay.games.live.episode import SEEDS
from selfplay.league.file.schema import Mix, Side
from selfplay.league.matchmaking.opponents import OPPONENTS
from selfplay.notation import parse_spec
from selfplay.options import Whole
from selfplay.players.batched import BatchFunctionPolicy, Lanes
from selfplay.players.policy import Policy
from selfplay.players.python import ViewPolicy
from selfplay.players.sb3 import FrozenModel, is_model
from selfplay.runtime.runs.logs import log_table
from selfplay.specs.games import DEFAULT_ENV, GameOptions, env_spec, make_game
from selfplay.specs.players import PlayerFactory
from selfplay.training.logs import as_table
from selfplay.training.outside import AGENT, OutsideTraining
from selfplay.training.preparation import seating_of

_RENDER_MODES = ["ansi", "human", "rgb_array"]


class _Arguments(Mix):
    num_envs: Lanes
    seat: Seating
    side: Side | None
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


def _environments(game: Game, count: int, render_mode: str | None) -> list[AECEnv]:
    """None at all, if the rules can play the games and nothing is to be drawn."""
    if render_mode is None and game.has_model and game.model.has_planes:
        return []
    envs = [_environment(game, render_mode) for _ in range(count)]
    if len({id(env.unwrapped) for env in envs}) < count:
        raise GameError(f"{game.name} gives the same environment each time; it must make a new one")
    return envs


class _LeagueLanes:
    """All that one environment and a vector of them have in common."""

    render_mode: str | None

    def __init__(
        self, env: Any, arguments: dict[str, Any], render_mode: str | None, options: dict[str, Any]
    ) -> None:
        if arguments["opponents"] is None and arguments["partners"] is None:
            arguments["opponents"] = "random"
        given = _Arguments.check(arguments)
        game = vetted(make_game(env_spec(env), GameOptions.check(options)))
        if given.opponents is None and not game.sides.is_cooperative:
            given = _Arguments.check(arguments | {"opponents": "random"})
        envs = _environments(game, given.num_envs, render_mode)
        if envs and getattr(envs[0], "render_mode", None) == render_mode:
            self.render_mode = render_mode
        self._factory = PlayerFactory(game, other_names=OPPONENTS)
        seed = secrets.randbelow(SEEDS) if given.seed is None else given.seed
        seating = seating_of(given.seat, given.side, game)
        self._training = OutsideTraining(self._factory, given.num_envs, envs, given, seating, seed)
        self._proxy, self._rows = self._training.proxy, np.arange(given.num_envs)

    def _spaces(self) -> tuple[gymnasium.Space, gymnasium.Space]:
        return self._proxy.flattener.space(), gymnasium.spaces.Discrete(self._factory.game.actions)

    def _start(self, rows: np.ndarray, seed: int | None) -> None:
        if seed is not None:
            self._training.reseed(seed)
        self._training.start(rows)

    def _play(self, rows: np.ndarray, actions: Any) -> tuple[np.ndarray, ...]:
        """`actions` has one for every lane, and those of `rows` are taken."""
        numbers, count = np.asarray(actions), len(self._rows)
        if not self._training.playing[rows].all():
            raise GameError("no game is under way; call reset")
        if numbers.size != count or numbers.dtype.kind not in "iu":
            wanted = f"actions are {count} integers" if count > 1 else "an action is one integer"
            raise GameError(f"{wanted}, not {actions!r}")
        return self._training.play(rows, numbers.ravel()[rows].astype(np.int64))

    def _frames(self) -> list[Any]:
        lanes = self._training.lanes
        return [lane.episode.env.render() if self.render_mode else None for lane in lanes]

    def _close(self) -> None:
        for lane in self._training.lanes:
            if lane.is_live:
                lane.episode.env.close()

    @staticmethod
    def freeze(model: Any) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """A copy of a Stable-Baselines3 model's policy, which can be sent to other processes."""
        return FrozenModel(model)

    def add_snapshot(self, policy: Any) -> None:
        """Add to `past`, from the next game on.

        `policy` is a Stable-Baselines3 model, which is copied with its `VecNormalize`; a function
        of the flat observation and the mask, which must not change and may be `batched`; or any
        player.
        """
        if isinstance(policy, type):
            raise SpecError(f"a snapshot is a model, a function or a player, not {policy!r}")
        frozen = self.freeze(policy) if is_model(policy) else policy
        if isinstance(frozen, FrozenModel):
            frozen.require_fit(*self._spaces())
        self._training.add_snapshot(self._as_policy(frozen))

    def _as_policy(self, snapshot: Any) -> Policy:
        if not _takes_a_mask(snapshot):
            return self._factory.policy(parse_spec(snapshot))
        ask = partial(_ask, snapshot)
        if lanes := getattr(snapshot, "batch_lanes", None):
            return BatchFunctionPolicy("snapshot", ask, self._factory.game, lanes)
        return ViewPolicy("snapshot", ask, self._proxy.flattener)

    @property
    def training(self) -> pd.DataFrame:
        """As `Run.training`. An interval ends every 1,000 games, and whenever this is read."""
        rows = self._training.rows()
        part = {"agent": AGENT, "seed": self._training.seed, "tables": {"training": as_table(rows)}}
        return log_table("training", [part])


class LeagueEnv(_LeagueLanes, gymnasium.Env[np.ndarray, Any]):
    """Each episode is one game against an opponent that is drawn as in a league.

    `opponents` (by default "random"), `partners`, `seat` and `side` are an agent's keys in a league
    file, and `game_options` a league's `model`, `mapped`, `history`, `max_moves`, `rewards`,
    `mask`, `sides` and `limits`. Without `partners` the agent moves for each seat of its side in
    turn. An illegal action forfeits the game. `render_mode` is passed on to the game.

    `rival` must name its learner. `info` has the `seat` and the `action_mask`. A game that ends
    before the agent's first turn is logged, and `reset` deals another; one that `reset` interrupts
    is not logged. Under Stable-Baselines3's vector environments each copy has its own pool and log.
    """

    metadata = {"render_modes": _RENDER_MODES, "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        env: Any = DEFAULT_ENV,
        opponents: Any = None,
        *,
        partners: Any = None,
        seat: Seating = "random",
        side: str | int | None = None,
        seed: int | None = None,
        render_mode: str | None = None,
        **game_options: Any,
    ) -> None:
        arguments = {"num_envs": 1, "opponents": opponents, "seat": seat, "seed": seed}
        arguments |= {"partners": partners, "side": side}
        super().__init__(env, arguments, render_mode, game_options)
        self.observation_space, self.action_space = self._spaces()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._start(self._rows, seed)
        return self._proxy.observations[0].copy(), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """The reward is that of the agent's side, up to its next turn."""
        reward, terminated, truncated = (each.item() for each in self._play(self._rows, action))
        return self._proxy.observations[0].copy(), reward, terminated, truncated, self._info()

    def action_masks(self) -> np.ndarray:
        """True for each legal action; none is once the game is over."""
        return self._proxy.masks[0].astype(bool)

    def _info(self) -> dict[str, Any]:
        # Gymnasium's `sample(mask=...)` takes only int8.
        return {"action_mask": self._proxy.masks[0].copy(), "seat": self._proxy.seats.item()}

    def render(self) -> Any:
        """The game's own drawing, which may show what the agent cannot see."""
        return self._frames()[0]

    def close(self) -> None:
        self._close()


def _autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(given)
    except ValueError:
        known = [mode.value for mode in AutoresetMode]
        raise SpecError(unknown("autoreset_mode", given, known)) from None


class LeagueVectorEnv(_LeagueLanes, VectorEnv):
    """`num_envs` games of a `LeagueEnv` at once, with one pool and one log.

    An opponent that takes batches answers all its games in one call. `autoreset_mode` is as in
    Gymnasium's own vector environments: by default the step after a game's end ignores its action,
    and "SameStep" wastes no step. An opponent that follows one game at a time is refused.
    """

    def __init__(
        self,
        num_envs: int,
        env: Any = DEFAULT_ENV,
        opponents: Any = None,
        *,
        partners: Any = None,
        seat: Seating = "random",
        side: str | int | None = None,
        seed: int | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **game_options: Any,
    ) -> None:
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        arguments = {"num_envs": num_envs, "opponents": opponents, "seat": seat, "seed": seed}
        arguments |= {"partners": partners, "side": side}
        super().__init__(env, arguments, render_mode, game_options)
        self.metadata = LeagueEnv.metadata | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = len(self._rows)
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._due = np.zeros(self.num_envs, bool)  # to be reset by the next step

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """One seed serves all the games. `options["reset_mask"]` resets only some."""
        everywhere = np.ones(self.num_envs, bool)
        chosen = np.asarray((options or {}).get("reset_mask", everywhere))
        if (chosen.shape, chosen.dtype) != (everywhere.shape, bool):
            raise SpecError(f"reset_mask is an array of {self.num_envs} booleans, not {chosen!r}")
        if not isinstance(seed, int | None):
            raise SpecError(f"seed is one int, from which all the games follow, not {seed!r}")
        super().reset(seed=seed)
        self._due[chosen] = False
        self._start(self._rows[chosen], seed)
        return self._proxy.observations.copy(), self._info(everywhere)

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Each reward is the agent's own, up to its next turn in that game."""
        rewards, terminated, truncated = self._play(self._rows[~self._due], actions)
        ended, starting, final = terminated | truncated, self._due, {}
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._due = ended
        elif self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            starting, final = ended, self._final(ended)
        if starting.any():
            self._training.start(self._rows[starting])
        info = self._info(np.ones(self.num_envs, bool)) | final
        return self._proxy.observations.copy(), rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """[game, action]: True where legal. No action is in a game that is over."""
        return self._proxy.masks.astype(bool)

    def _info(self, given: np.ndarray) -> dict[str, Any]:
        return {
            "action_mask": self._proxy.masks * given[:, None],
            "_action_mask": given.copy(),
            "seat": self._proxy.seats * given,
            "_seat": given.copy(),
        }

    def _final(self, ended: np.ndarray) -> dict[str, Any]:
        observations = np.full(self.num_envs, None)
        for row in self._rows[ended].tolist():
            observations[row] = self._proxy.observations[row].copy()
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": self._info(ended),
            "_final_info": ended.copy(),
        }

    def render(self) -> tuple[Any, ...]:
        """Each game's own drawing, which may show what the agent cannot see."""
        return tuple(self._frames())

    def close_extras(self, **kwargs: Any) -> None:
        self._close()
