"""Makes a PettingZoo AEC environment of any rules."""

import operator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from selfplay_envs.rules import CHANCE, OVER, Rules
from selfplay_envs.view import View

AGENTS = ("player_0", "player_1")
RENDER_MODES = ["ansi", "rgb_array", "human"]


def _bits(*shape: int) -> spaces.Box:
    return spaces.Box(0, 1, shape, np.int8)


class RulesEnv(AECEnv):
    """An illegal move forfeits the game. A returned frame shows what the selected agent knows."""

    def __init__(self, name: str, rules: Rules, view: View, render_mode: str | None) -> None:
        super().__init__()
        if render_mode not in (None, *RENDER_MODES):
            raise ValueError(f"render_mode must be one of {RENDER_MODES}, not {render_mode!r}")
        self.metadata = {
            "name": name,
            "render_modes": RENDER_MODES,
            "is_parallelizable": False,
            "render_fps": 2,
        }
        self.rules, self.view, self.render_mode = rules, view, render_mode
        self.possible_agents = list(AGENTS)
        self.action_spaces = {agent: spaces.Discrete(rules.actions) for agent in AGENTS}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=_bits(*rules.observation_shape), action_mask=_bits(rules.actions)
            )
            for agent in AGENTS
        }
        self.state_space = _bits(2 * int(np.prod(rules.observation_shape)))
        self.position = rules.position()
        self._dealer = np.random.default_rng()
        self.reset()

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None and self.rules.has_chance:
            self._dealer = np.random.default_rng(seed)
        self.agents = list(AGENTS)
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in AGENTS}
        self._skip_agent_selection = None
        self.rules.begin(self.position)
        self._deal()
        self.agent_selection = AGENTS[self.position.mover]

    def _deal(self) -> None:
        while self.position.mover == CHANCE:
            self.rules.play(self.position, int(self._dealer.integers(self.position.count)))

    def step(self, action: int | None) -> None:
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        if action is None:
            raise ValueError(f"{agent} is still playing, so its action cannot be None")
        seat = AGENTS.index(agent)
        self._cumulative_rewards[agent] = 0.0
        self.rewards = dict(zip(AGENTS, self._play(seat, operator.index(action)), strict=True))
        self._accumulate_rewards()
        if self.position.mover == OVER:
            self.terminations = dict.fromkeys(AGENTS, True)
            self.agent_selection = AGENTS[1 - seat]
        else:
            self.agent_selection = AGENTS[self.position.mover]
        if self.render_mode == "human":
            self.render()

    def _play(self, seat: int, action: int) -> tuple[float, float]:
        """Make the move, and return what it pays each seat."""
        position = self.position
        legal = position.legal[: position.count].tolist()
        if action not in legal:
            position.mover, position.count = OVER, 0
            stake = self.rules.greatest_return
            return (stake, -stake) if seat else (-stake, stake)
        before_0, before_1 = position.score_0, position.score_1
        self.rules.play(position, legal.index(action))
        self._deal()
        return position.score_0 - before_0, position.score_1 - before_1

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        return self.rules.observation(self.position, AGENTS.index(agent))

    def state(self) -> np.ndarray:
        """Both agents' observations, flattened and joined."""
        return np.concatenate([self.observe(agent)["observation"].ravel() for agent in AGENTS])

    def render(self) -> str | np.ndarray | None:
        seat = AGENTS.index(self.agent_selection)
        if self.render_mode == "rgb_array":
            return self.view.picture(self.position, seat)
        if self.render_mode == "ansi":
            return self.view.text(self.position, seat)
        if self.render_mode == "human":
            # Both players can see the screen.
            print(self.view.text(self.position, None), end="\n\n")
        else:
            gymnasium.logger.warn("render() draws nothing unless a render_mode is given")
        return None

    def close(self) -> None:
        """There is no window or process to release."""
