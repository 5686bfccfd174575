"""Tiny real-time games, each of which needs one ability of a network."""

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from pettingzoo import ParallelEnv


class Rounds(ParallelEnv):
    """Two partners. A subclass writes `shown` and `pay`, from a `cue` that is 0 or 1."""

    metadata = {"name": "rounds"}  # noqa: RUF012
    possible_agents = ["a", "b"]  # noqa: RUF012
    render_mode = None
    rounds, truncates = 1, False
    seen, actions = Box(-1, 1, (2,)), Discrete(2)

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.actions

    def shown(self, agent):
        return np.eye(2, dtype=np.float32)[self.cue]

    def reset(self, seed=None, options=None):
        self.agents, self.round = list(self.possible_agents), 0
        self.cue = int(np.random.default_rng(seed).integers(2))
        return self._each(self.shown), self._each(lambda _: {})

    def step(self, actions):
        for agent, action in actions.items():
            assert self.action_space(agent).contains(action), action
        self.round += 1
        pay, over = float(self.pay(actions["a"], actions["b"])), self.round == self.rounds
        self.agents = [] if over else self.agents
        flags = pay, over and not self.truncates, over and self.truncates, {}
        return self._each(self.shown), *(dict.fromkeys(self.possible_agents, f) for f in flags)

    def _each(self, function):
        return {agent: function(agent) for agent in self.possible_agents}


class Aim(Rounds):
    """The best action is (12, -1) or (18, 1), by the cue. It pays 0, and any other less."""

    actions = Box(np.float32([10, -4]), np.float32([20, 4]))
    best = np.float32([[12, -1], [18, 1]])

    def pay(self, *actions):
        return -sum(np.abs(action - self.best[self.cue]).mean() for action in actions) / 2


class Switches(Rounds):
    """5**20 actions, and a continuous part. It pays the share of switches that match the cue."""

    actions = Tuple([MultiDiscrete([5] * 20), Box(0, 1, (1,))])

    def pay(self, *actions):
        return np.mean([switches == self.cue for switches, _ in actions])


class Cue(Rounds):
    """The cue is shown in the first round alone, and must be named in the last."""

    def __init__(self, rounds=13):
        self.rounds = rounds

    def shown(self, agent):
        return np.float32([(2 * self.cue - 1) * (self.round == 0), self.round == self.rounds - 1])

    def pay(self, first, second):
        return (self.round == self.rounds) * (int(first == self.cue) + int(second == self.cue)) / 2


class Spot(Rounds):
    """A picture is bright on its left or on its right."""

    seen = Box(0, 255, (96, 130, 3), np.uint8)

    def shown(self, agent):
        picture = np.zeros(self.seen.shape, np.uint8)
        picture[:, 65 * self.cue : 65 * self.cue + 65] = 200
        return picture

    def pay(self, first, second):
        return (int(first == self.cue) + int(second == self.cue)) / 2


class MaskedSpot(Spot):
    """The picture is grey, and lies beside a mask under a name of the game's own."""

    seen = Dict(pixels=Box(0, 255, (70, 90), np.uint8), action_mask=Box(0, 1, (3,), np.int8))
    actions = Discrete(3)

    def shown(self, agent):
        picture = np.zeros((70, 90), np.uint8)
        picture[:, 45 * self.cue : 45 * self.cue + 45] = 200
        return {"pixels": picture, "action_mask": np.int8([1, 1, 0])}


class Dials(Rounds):
    """The first dial may only be set to the cue. With `sliding`, the actions have no numbers."""

    def __init__(self, sliding=False):
        parts = [Discrete(2), Discrete(3, start=1), Box(2, 4, (1,))]
        self.actions = Tuple(parts if sliding else parts[:2])

    def reset(self, seed=None, options=None):
        seen, _ = super().reset(seed)
        masks = (np.int8(np.arange(2) == self.cue), np.ones(3, np.int8), None)
        return seen, self._each(lambda _: {"action_mask": masks[: len(self.actions)]})

    def pay(self, *actions):
        assert all(action[0] == self.cue for action in actions)
        return sum(action[1] for action in actions)


class Signal(Rounds):
    """Only a sees the cue, and only b's answer counts. So b's value depends on what a sees."""

    def observation_space(self, agent):
        return Box(-1, 1, (2 if agent == "a" else 1,))

    def shown(self, agent):
        return super().shown(agent) if agent == "a" else np.zeros(1, np.float32)

    def pay(self, first, second):
        return 4 * self.cue + second


class Wages(Rounds):
    """It pays 1 a round, and looks the same in each."""

    rounds = 3

    def __init__(self, truncates):
        self.truncates = truncates

    def shown(self, agent):
        return np.zeros(2, np.float32)

    def pay(self, *actions):
        return 1
