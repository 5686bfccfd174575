"""A game that is awkward for outside trainers."""

from typing import ClassVar

from gymnasium import spaces
from pettingzoo import AECEnv


class Relay(AECEnv):
    """Agents move in the order of `script`. Action a pays its mover a, and the other agent 10.

    The seats see different spaces, the mask is in info, and the game ends by truncation.
    """

    metadata: ClassVar = {"name": "relay"}

    def __init__(self, script="abba"):
        self.script = script
        self.possible_agents = ["a", "b"]

    def observation_space(self, agent):
        count = spaces.Discrete(5, start=1)
        return count if agent == "a" else spaces.Tuple([count, spaces.MultiBinary(2)])

    def action_space(self, agent):
        return spaces.Discrete(3)

    def observe(self, agent):
        return self.moves + 1 if agent == "a" else (self.moves + 1, [1, 0])

    def reset(self, seed=None, options=None):
        self.agents, self.moves, self.agent_selection = ["a", "b"], 0, self.script[0]
        self.rewards, self._cumulative_rewards = {"a": 0, "b": 0}, {"a": 0, "b": 0}
        self.terminations, self.truncations = ({"a": False, "b": False} for _ in range(2))
        self.infos = {agent: {"action_mask": [0, 1, 1]} for agent in self.agents}

    def step(self, action):
        mover = self.agent_selection
        if self.truncations[mover]:
            return self._was_dead_step(action)
        assert action in (1, 2)
        self._cumulative_rewards[mover] = 0
        self.rewards = {agent: action if agent == mover else 10 for agent in self.agents}
        self._accumulate_rewards()
        self.moves += 1
        self.truncations = dict.fromkeys(self.agents, self.moves == len(self.script))
        self.agent_selection = self.script[self.moves % len(self.script)]
        return None
