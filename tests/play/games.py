"""Games that draw themselves in the ways that other people's do, and players that are foreseen."""

import numpy as np
from gymnasium import spaces

from tests.toys import Nim, Toy


def always_zero(observation):
    return 0


def always_one(observation):
    return 1


def lowest(observation):
    return int(np.argmax(observation["action_mask"]))


class Printing(Nim):
    """It has no render modes."""

    def text(self):
        return f"\x1b[31m<b>{self.left} left\x07</b><img src=x onerror='document.title=1'>"

    def render(self):
        print(self.text())


class Drawn(Printing):
    mode = "ansi"

    def __init__(self, render_mode=None):
        super().__init__(render_mode=render_mode, possible_agents=["<i>north</i>", "south"])
        self.metadata["render_modes"] = [self.mode]

    def render(self):
        return self.text() if self.render_mode else None


class Chatty(Drawn):
    """It prints at every step."""

    mode = "human"

    def render(self):
        print(self.text() if self.render_mode else "")

    def step(self, action):
        super().step(action)
        if self.render_mode:
            self.render()


class Painted(Drawn):
    mode = "rgb_array"

    def render(self):
        return np.full((30, 10 * self.left + 10, 3), 200, np.uint8)


class Peeking(Toy):
    """South guesses north's move."""

    def shown(self, seat):
        return 0

    def move(self, seat, action):
        return self.end_if(seat == 1, action == self.past[0])

    def render(self):
        return f"the secret is {self.past[:1]}"


class Filling(Toy):
    """Fill a board of 3 by 4. `arrange` makes an observation of [row, column] -> 1 + seat."""

    falls = False

    def __init__(self, arrange, **attributes):
        super().__init__(arrange=arrange, **attributes)
        self.action_spaces = [spaces.Discrete(4 if self.falls else 12)] * 2
        self.begin()

    def begin(self):
        self.board = np.zeros((3, 4), int)

    def observation_space(self, agent):
        return spaces.Box(-9, 9, self.observe(agent).shape, np.float64)

    def observe(self, agent):
        return np.array(self.arrange(self.board, self.possible_agents.index(agent)), float)

    def legal(self):
        return (self.board[0] if self.falls else self.board.ravel()) == 0

    def move(self, seat, action):
        cell = action + 4 * (np.sum(self.board[:, action] == 0) - 1) if self.falls else action
        self.board.flat[cell] = 1 + seat
        return self.end_if(self.board.all(), 0)


class Dark(Filling):
    """A seat sees its own stones, and those that it has run into."""

    def __init__(self):
        super().__init__(lambda board, seat: board * self.tried[seat].reshape(3, 4))

    def begin(self):
        super().begin()
        self.tried, self.next = np.zeros((2, 12), bool), 0

    def legal(self):
        return ~self.tried[self.next]

    def move(self, seat, action):
        self.tried[seat, action], self.next = True, 1 - seat
        self.board.flat[action] = self.board.flat[action] or 1 + seat
        return self.end_if(self.board.all(), 0)
