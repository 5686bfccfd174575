"""Nim and other small games, each with one way of bending PettingZoo's contract."""

import dataclasses
import enum

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec

from tests import toys


class Leaving(toys.Nim):
    """Its agents are gone before `last` can pay them."""

    def step(self, action):
        super().step(action)
        if self.done:
            self.agents = []


class LastOnly(toys.Nim):
    def step(self, action):
        super().step(action)
        self._clear_rewards()


class Hoarding(toys.Toy):
    """Five moves pay their maker 1 each, and `last` repeats what it has reported."""

    def move(self, seat, action):
        self.end_if(len(self.past) == 5, seat)
        return 1 - seat, seat

    def step(self, action):
        agent = self.agent_selection
        reported = self._cumulative_rewards[agent]
        super().step(action)
        if action is not None:
            self._cumulative_rewards[agent] += reported


class Unmasked(toys.Nim):
    """It has no action_mask, and raises on taking two of one."""

    def legal(self):
        return None

    def move(self, seat, action):
        assert action < self.left
        return super().move(seat, action)


class ByMethod(Unmasked):
    def action_masks(self):
        return np.array([True, self.left > 1])


class ByAgentsList(Unmasked):
    def legal_moves(self, agent):
        return [0, 1][: self.left]


class ByKey(Unmasked):
    def observe(self, agent):
        return {"left": self.left, "mask": [1, int(self.left > 1)]}


class Lenient(ByMethod):
    """Taking two of one takes the one, so it can be played without its mask."""

    def move(self, seat, action):
        return super().move(seat, min(action, self.left - 1))


class Punishing(Unmasked):
    action_spaces = (spaces.Discrete(6),) * 2

    def move(self, seat, action):
        return (
            super().move(seat, action) if action < min(2, self.left) else self.end_if(1, 1 - seat)
        )


class MoverEnds(Unmasked):
    """Only the taker of the last stone terminates."""

    def move(self, seat, action):
        self.left -= action + 1
        if self.left > 0:
            return 0, 0
        self.done.add(seat)
        return (-1, 1) if seat else (1, -1)


class NoSeed(toys.Nim):
    def reset(self):
        super().reset()


class NoDeadStep(toys.Nim):
    def _was_dead_step(self, action):
        self.left -= action


class NoTotals(toys.Nim):
    def reset(self, seed=None, options=None):
        super().reset(seed)
        del self._cumulative_rewards


Pile = enum.Enum("Pile", {f"OF_{count}": count for count in range(8)})


@dataclasses.dataclass
class Table:
    pile: Pile
    taken: frozenset
    marks: dict


class ShowsEnum(toys.Nim):
    def observation_space(self, agent):
        return spaces.Discrete(8)

    def observe(self, agent):
        return Pile(self.left)


class ShowsRecord(toys.Nim):
    def observe(self, agent):
        taken = frozenset(map(str, range(self.left, 7)))
        return Table(Pile(self.left), taken, {Pile.OF_0: b"end", Pile.OF_7: 2**70})


class _Rounds(ParallelEnv):
    metadata = {"name": "rounds"}  # noqa: RUF012
    possible_agents = ("north", "south")
    render_mode = None

    def observation_space(self, agent):
        return spaces.Discrete(5)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def _each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        self.agents, self.round = list(self.possible_agents), 0
        return self._each(0), self._each({})

    def step(self, actions):
        self.round += 1
        over = self.round == 4
        self.agents = [] if over else self.agents
        return tuple(map(self._each, (self.round, 1, over, False, {})))


def rounds():
    """Four rounds pay both seats 1 each."""
    return parallel_to_aec(_Rounds())
