"""Games that draw themselves in the ways that other people's do, and players that are foreseen."""

import numpy as np
from gymnasium import spaces

from selfplay_envs import CHANCE, OVER, Cell, Drawing, Grid, Rules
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


class Dealt(Toy):
    """Each seat sees its own card of very many, so no two sample games look alike to it."""

    def begin(self):
        self.cards = self.random.integers(100_000, 1_000_000, 2)

    def observe(self, agent):
        seat = self.possible_agents.index(agent)
        return np.array([self.cards[seat], *(self.past + [-1] * 4)[:4]], np.float64)

    def observation_space(self, agent):
        return spaces.Box(-1, 1e6, (5,), np.float64)

    def move(self, seat, action):
        return self.end_if(len(self.past) == 4, self.cards.argmax())

    def render(self):
        return f"the secret is {self.cards}"


class Hidden(Dealt):
    """No seat sees a card."""

    def observe(self, agent):
        return super().observe(agent) * [0, 1, 1, 1, 1]


class LateDeal(Nim):
    """A secret is drawn only after twelve single stones in a row, which is rare in samples."""

    stones = 30

    def begin(self):
        super().begin()
        self.secret = self.random.integers(10**9)

    def render(self):
        is_dealt = self.past[:12] == [0] * 12
        return f"{self.left} left" + (f", and the secret is {self.secret}" if is_dealt else "")


class RandomStart(Nim):
    """It has luck, but draws only what both seats observe."""

    def begin(self):
        self.left = self.random.integers(5, 9)

    def render(self):
        return f"{self.left} stones"


class DrawnForEach(Dealt):
    def render_for(self, agent):
        return f"{agent} holds {self.cards[self.possible_agents.index(agent)]}"

    def action_name(self, action):
        return ("low", "high")[action]


class Broken(Drawn):
    def render(self):
        return 1 / 0


class Tricks(Rules):
    """Two pairs play out eight cards, and the highest card of a trick takes it.

    The state has each card's owner (from 1), whether it is played, the cards dealt and played, the
    best card of the trick, and the lead of the first pair. With `face_down`, the cards that are
    played show only their colour.
    """

    def __init__(self, face_down=False):
        super().__init__(4, 8, 20, (3, 8), 8, chance_outcomes=8, perfect_information=False)
        self.face_down = face_down

    def mover(self, state):
        return CHANCE if state[16] < 8 else OVER if state[17] == 8 else state[17] % 4

    def chances(self, state, weights):
        for card in range(8):
            weights[card] = state[card] == 0

    def legal(self, state, mask):
        for card in range(8):
            mask[card] = state[card] == 1 + state[17] % 4 and not state[8 + card]

    def play(self, state, action):
        if state[16] < 8:
            state[action] = 1 + state[16] % 4
            state[16] += 1
            return
        state[8 + action], state[18] = 1, max(state[18], action)
        state[17] += 1
        if state[17] % 4 == 0:
            state[19] += (1 + state[18]) * (1 if state[state[18]] % 2 else -1)
            state[18] = 0

    def score(self, state, seat):
        return np.sign(state[19]) * (1 - 2 * (seat % 2)) if state[17] == 8 else 0

    def observe(self, state, seat, observation):
        for card in range(8):
            observation[0, card] = state[card] == 1 + seat and not state[8 + card]
            observation[1, card % 2 if self.face_down else card] += state[8 + card]
        observation[2, seat] = 1

    def action_name(self, action):
        return "ABCDEFGH"[action]

    def render(self, state, seat):
        held = [card for card in range(8) if state[card] - 1 == seat and not state[8 + card]]
        cards = [Cell("white", "card", self.action_name(card), action=card) for card in held]
        return Drawing(Grid(cards, title="Your hand"))


class FaceDownDeck(Rules):
    """Each seat calls a coin that has been tossed. Its author declared nothing."""

    def __init__(self):
        super().__init__(2, 2, 5, (1,), 2, chance_outcomes=2)

    def mover(self, state):  # two coins, the tosses and calls so far, and two scores
        return CHANCE if state[2] < 2 else OVER if state[2] == 4 else state[2] - 2

    def chances(self, state, weights):
        weights[:] = 1

    def legal(self, state, mask):
        mask[:] = True

    def play(self, state, action):
        if state[2] < 2:
            state[state[2]] = action
        else:
            state[1 + state[2]] = state[state[2] - 2] == action
        state[2] += 1

    def score(self, state, seat):
        return state[3 + seat] - state[4 - seat] if state[2] == 4 else 0

    def observe(self, state, seat, observation):
        observation[0] = state[2]

    def outcome_name(self, outcome):
        return f"the secret is {outcome}"

    def render(self, state, mode="ansi"):
        return f"the secret is {state[:2]}"
