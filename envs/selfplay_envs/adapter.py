"""Makes a PettingZoo AEC environment of any rules."""

import operator
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from selfplay_envs.display import Display
from selfplay_envs.model import CHANCE, OVER, Model, TaggedObservation

RENDER_MODES = ["ansi", "rgb_array", "human"]


def _bits(*shape: int) -> spaces.Box:
    return spaces.Box(0, 1, shape, np.int8)


def _floats(*shape: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, shape, np.float32)


class ModelEnv(AECEnv):
    """An illegal move forfeits the game. A returned frame shows what the selected agent knows."""

    on_chance: Callable[[int], None] | None = None  # is told each outcome, before it is played

    def __init__(self, name: str, model: Model, display: Display, render_mode: str | None) -> None:
        super().__init__()
        if render_mode not in (None, *RENDER_MODES):
            raise ValueError(f"render_mode must be one of {RENDER_MODES}, not {render_mode!r}")
        self.metadata = {
            "name": name,
            "render_modes": RENDER_MODES,
            "is_parallelizable": model.moves_per_step > 1,
            "render_fps": display.render_fps,
        }
        self.model, self.display, self.render_mode = model, display, render_mode
        self.possible_agents = [f"player_{seat}" for seat in range(model.seats)]
        planes = _bits if model.observes_bits else _floats
        self.action_spaces = {
            agent: spaces.Discrete(model.actions) for agent in self.possible_agents
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=planes(*model.observation_shape), action_mask=_bits(model.actions)
            )
            for agent in self.possible_agents
        }
        self.state_space = planes(model.seats * int(np.prod(model.observation_shape)))
        self.position = model.position()
        self._dealer = np.random.default_rng()
        self.reset()

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None and self.model.has_chance:
            self._dealer = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.possible_agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.possible_agents, 0.0)
        self.terminations = dict.fromkeys(self.possible_agents, False)
        self.truncations = dict.fromkeys(self.possible_agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.possible_agents}
        self._skip_agent_selection = None
        self.moves: list[tuple[int, int]] = []  # each mover and action, with chance's
        self.model.begin(self.position)
        self._deal()
        # PettingZoo's tests allow no reward at a reset, so an ante is paid with the first move.
        self._paid = np.zeros(self.model.seats)
        self._select(-1)
        if self.position.mover == OVER:  # the deal has decided the game
            self._pay(self._unpaid())

    def _deal(self) -> None:
        model, position = self.model, self.position
        while position.mover == CHANCE:
            outcomes = position.legal[: position.count]
            if model.has_odds:
                choice = model.deal(position.state, outcomes, position.odds, self._dealer.random())
            else:
                choice = int(self._dealer.integers(len(outcomes)))
            self.moves.append((CHANCE, outcomes.item(choice)))
            if self.on_chance:
                self.on_chance(outcomes.item(choice))
            model.play(position, choice)

    def step(self, action: int | None) -> None:
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        if action is None:
            raise ValueError(f"{agent} is still playing, so its action cannot be None")
        seat = self.possible_agents.index(agent)
        self._cumulative_rewards[agent] = 0.0
        self._pay(self._play(seat, operator.index(action)))
        self._select(seat)
        if self.render_mode == "human":
            self.render()

    def _pay(self, rewards: list[float]) -> None:
        self.rewards = dict(zip(self.possible_agents, rewards, strict=True))
        self._accumulate_rewards()

    def _unpaid(self) -> list[float]:
        before, self._paid = self._paid, self.position.returns()
        return (self._paid - before).tolist()

    def _select(self, last: int) -> None:
        """The mover, or once the game is over, the seat after the last."""
        seat = self.position.mover
        if seat == OVER:
            is_cut_short = self.model.is_cut_short(self.position.state)
            endings = self.truncations if is_cut_short else self.terminations
            endings.update(dict.fromkeys(self.possible_agents, True))
            seat = (last + 1) % self.model.seats
        self.agent_selection = self.possible_agents[seat]

    def _play(self, seat: int, action: int) -> list[float]:
        """Make the move, and return what it pays each seat."""
        position = self.position
        legal = position.legal[: position.count].tolist()
        if action not in legal:
            position.mover, position.count = OVER, 0
            stake = self.model.greatest_return
            gain = -stake if self.model.paid_alike else stake / (self.model.seats - 1)
            return [-stake if each == seat else gain for each in range(self.model.seats)]
        self.moves.append((seat, action))
        self.model.play(position, legal.index(action))
        self._deal()
        return self._unpaid()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        model, seat = self.model, self.possible_agents.index(agent)
        if model.recalls:
            return model.observation(self.position, seat)
        seen = TaggedObservation(model.observation(self.position, seat))
        seen.signature, seen.seat = model.signature, seat
        seen.state = self.position.state.copy() if model.perfect_information else None
        return seen

    def state(self) -> np.ndarray:
        """Every agent's observation, flattened and joined."""
        return np.concatenate(
            [self.observe(agent)["observation"].ravel() for agent in self.possible_agents]
        )

    def render(self) -> str | np.ndarray | None:
        seat = self.possible_agents.index(self.agent_selection)
        if self.render_mode == "rgb_array":
            return self.display.picture(self.position, seat, self.moves)
        if self.render_mode == "ansi":
            return self.display.text(self.position, seat, self.moves)
        if self.render_mode == "human":
            # Every player can see the screen.
            print(self.display.text(self.position, None, self.moves), end="\n\n")
        else:
            gymnasium.logger.warn("render() draws nothing unless a render_mode is given")
        return None

    def close(self) -> None:
        """There is no window or process to release."""
