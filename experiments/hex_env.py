"""Hex as a plain PettingZoo environment, such as a user might bring. It offers no model."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

_STEPS = (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0)


class Hex(AECEnv):
    """Black moves first and joins top to bottom. Cells are numbered as in OpenSpiel's `hex`."""

    def __init__(self, size=5):
        self.metadata = {"name": "hex"}
        self.size, self.possible_agents = size, ["black", "white"]
        self._actions = spaces.Discrete(size * size)
        self._observations = spaces.Dict(
            observation=spaces.Box(0, 1, (size, size, 2), np.int8),
            action_mask=spaces.Box(0, 1, (size * size,), np.int8),
        )

    def action_space(self, agent):
        return self._actions

    def observation_space(self, agent):
        return self._observations

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = list(self.possible_agents), "black"
        self.board = np.zeros((self.size, self.size), np.int8)  # 1 is black, and 2 white
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        own = self.possible_agents.index(agent) + 1
        planes = np.stack([self.board == own, self.board == 3 - own], axis=-1)
        empty = (self.board == 0).ravel()
        return {"observation": planes.astype(np.int8), "action_mask": empty.astype(np.int8)}

    def _joins_sides(self, cell, seat):
        board, group, pending = self.board.tolist(), {cell}, [cell]
        while pending:
            row, column = pending.pop()
            for down, right in _STEPS:
                near = row + down, column + right
                is_inside = 0 <= near[0] < self.size and 0 <= near[1] < self.size
                if is_inside and near not in group and board[near[0]][near[1]] == seat + 1:
                    group.add(near)
                    pending.append(near)
        return {0, self.size - 1} <= {each[seat] for each in group}

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent]:
            self._was_dead_step(action)
            return
        seat, cell = self.possible_agents.index(agent), divmod(action, self.size)
        self.board[cell] = seat + 1
        self.agent_selection = other = self.possible_agents[1 - seat]
        if self._joins_sides(cell, seat):
            self.rewards = {agent: 1, other: -1}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
