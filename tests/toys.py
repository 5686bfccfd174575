"""Small environments, each with one of the habits that other people's have."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class Toy(AECEnv):
    """A subclass writes `move`, which returns both rewards, and may write `shown` and `legal`.

    `past` is the moves so far. `move` ends a seat's game by adding the seat to `done`.
    """

    action_spaces = (spaces.Discrete(2), spaces.Discrete(2))
    truncates = False

    def __init__(self, **attributes):
        self.metadata = {"name": type(self).__name__}
        self.possible_agents = ["north", "south"]
        vars(self).update(attributes)

    def action_space(self, agent):
        return self.action_spaces[self.possible_agents.index(agent)]

    def observation_space(self, agent):
        return spaces.Box(-1e6, 1e6, (1,), np.float64)

    def begin(self):
        pass

    def shown(self, seat):
        return int("".join(map(str, [1, *self.past])))

    def legal(self):
        return None

    def observe(self, agent):
        return np.array([self.shown(self.possible_agents.index(agent))], np.float64)

    def reset(self, seed=None, options=None):
        self.random, self.past, self.done, self.seat = np.random.default_rng(seed), [], set(), 0
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None
        self.begin()
        self._select()

    def _select(self):
        self.agent_selection = self.possible_agents[self.seat]
        info = {} if self.legal() is None else {"action_mask": np.int8(self.legal())}
        self.infos = dict.fromkeys(self.agents, info)

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        assert self.action_space(agent).contains(action)
        mover, self.seat = self.seat, 1 - self.seat
        self.past.append(action)
        paid = dict(zip(self.possible_agents, self.move(mover, action), strict=True))
        self._cumulative_rewards[agent] = 0
        self.rewards = {each: paid[each] for each in self.agents}
        self._accumulate_rewards()
        for each in self.agents:
            ended = self.possible_agents.index(each) in self.done
            (self.truncations if self.truncates else self.terminations)[each] = ended
        self._select()
        self._deads_step_first()

    def end_if(self, over, winner):
        if not over:
            return 0, 0
        self.done = {0, 1}
        return (-1, 1) if winner else (1, -1)


class Nim(Toy):
    """Take one or two; the last stone wins. Its mask is in info, and both seats see the same."""

    stones = 7

    def begin(self):
        self.left = self.stones

    def shown(self, seat):
        return self.left

    def legal(self):
        return [1, self.left > 1]

    def move(self, seat, action):
        self.left -= action + 1
        return self.end_if(self.left == 0, seat)


class Coins(Toy):
    """Take a coin from either end, and move again after a small one. The scores are not shown."""

    coins = (0.1, 0.7, 0.2, 0.4, 0.3, 0.9)

    def begin(self):
        self.ends = [0, len(self.coins) - 1]

    def shown(self, seat):
        return 10 * self.ends[0] + self.ends[1]

    def move(self, seat, action):
        coin = self.coins[self.ends[action]]
        self.ends[action] += -1 if action else 1
        self.seat = seat if coin < 0.25 else 1 - seat
        self.end_if(self.ends[0] > self.ends[1], seat)
        return (0, coin) if seat else (coin, 0)


class Gifts(Toy):
    """Twice each, keep 1 (action 0) or give the other 3 (action 1). It is not constant-sum."""

    def move(self, seat, action):
        self.end_if(len(self.past) == 4, seat)
        own, other = (0, 3) if action else (1, 0)
        return (other, own) if seat else (own, other)


class Offset(Toy):
    """North names -1, 0 or 1, then south 5 or 6 and wins if the sum is even. North's 1 wins."""

    action_spaces = (spaces.Discrete(3, start=-1), spaces.Discrete(2, start=5))

    def shown(self, seat):
        return self.past[0] if self.past else 9

    def move(self, seat, action):
        return self.end_if(seat == 1, self.past[0] != 1 and sum(self.past) % 2 == 0)


class EarlyExit(Toy):
    """North earns its action and leaves; then south earns its own, three times."""

    def move(self, seat, action):
        self.seat, self.done = 1, {0, 1} if len(self.past) == 4 else {0}
        return (0, action) if seat else (action, 0)


class OneBuffer(Nim):
    def observe(self, agent):
        buffer = vars(self).setdefault("buffer", np.zeros(1))
        buffer[0] = self.left
        return buffer


class Endless(Toy):
    """Each move pays the other player 1."""

    def shown(self, seat):
        return len(self.past)

    def move(self, seat, action):
        return (1, 0) if seat else (0, 1)


class Recall(Toy):
    """North sees a card, south moves, and north, who now sees nothing, must name the card."""

    def begin(self):
        self.card = int(self.random.integers(2))

    def shown(self, seat):
        return -1 if self.past else self.card

    def move(self, seat, action):
        return self.end_if(len(self.past) == 3, action != self.card)


class Faulty(Nim):
    def move(self, seat, action):
        if self.past == [1, 0]:
            raise ZeroDivisionError("the rules broke")
        return super().move(seat, action)
