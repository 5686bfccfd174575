"""Small games, as users write them."""

import numpy as np

from selfplay_envs import CHANCE, OVER, Rules

TRAP = 24


class Trapped(Rules):
    """Alternate moves up to 30. The `fault` strikes only after TRAP ones, which no sample meets."""

    def __init__(self, fault=0):
        super().__init__(2, 2, 2, (2,), longest=30, chance_outcomes=2)
        self.fault = fault
        self.table = np.arange(3)

    def strikes(self, state, fault):
        return self.fault == fault and state[1] >= TRAP

    def mover(self, state):
        if self.strikes(state, 1):
            return 2
        if self.strikes(state, 2) or self.strikes(state, 3) or self.strikes(state, 4):
            return CHANCE
        return OVER if state[0] >= 30 and not self.strikes(state, 5) else state[0] % 2

    def legal(self, state, mask):
        mask[0] = mask[1] = not self.strikes(state, 6)
        if self.strikes(state, 7):
            mask[2] = True
        state[0] += self.strikes(state, 12)

    def chances(self, state, weights):
        weights[0] = 0.0 if self.fault == 2 else 1.0
        weights[1] = -0.5 if self.fault == 3 else 0.0

    def play(self, state, action):
        state[0] += 1
        state[1] += action
        if self.strikes(state, 8):
            state[10**9] = 1
        if self.strikes(state, 9):
            state[0] = self.table[state][0]
        if self.strikes(state, 10):
            state[0] //= state[1] - TRAP

    def score(self, state, seat):
        if self.strikes(state, 11):
            return np.nan
        return (state[1] % 2 * 2 - 1) * (1 - 2 * seat) if state[0] >= 30 else 0

    def observe(self, state, seat, observation):
        observation[0], observation[1] = state[0] / 30, state[1]


class Dealt(Rules):
    """Seat 0 pays an ante with the deal. If it `stalls`, action 1 makes no progress."""

    def __init__(self, moves=2, stalls=False):
        super().__init__(2, 2, 1, (1,), longest=200, chance_outcomes=1)
        self.moves, self.stalls = moves, stalls

    def mover(self, state):
        return CHANCE if not state[0] else OVER if state[0] > self.moves else state[0] % 2

    def chances(self, state, weights):
        weights[0] = 1

    def legal(self, state, mask):
        mask[:] = True

    def play(self, state, action):
        state[0] += not (self.stalls and action)

    def score(self, state, seat):
        return 2 * seat - 1 if state[0] else 0

    def observe(self, state, seat, observation):
        observation[0] = state[0]


class Kuhn(Rules):
    """Kuhn poker. The state is two cards, and the bets as binary digits after a leading 1."""

    def __init__(self, recalls=True, perfect_information=False):
        super().__init__(2, 2, 3, (2,), 3, 3, perfect_information)
        self.recalls = recalls

    def start(self, state):
        state[2] = 1

    def mover(self, state):
        if not state[1]:
            return CHANCE
        return 1 if state[2] in (2, 3) else 0 if state[2] in (1, 5) else OVER

    def chances(self, state, weights):
        for card in range(3):
            weights[card] = 7.0 * (state[0] != card + 1)

    def legal(self, state, mask):
        mask[0] = mask[1] = True

    def play(self, state, action):
        if state[1]:
            state[2] = 2 * state[2] + action
        else:
            state[1 if state[0] else 0] = action + 1

    def score(self, state, seat):
        bets, showdown = state[2], 1 if state[0] > state[1] else -1
        if self.mover(state) != OVER:
            return 0
        first = 1 if bets == 6 else -1 if bets == 10 else showdown * (1 if bets == 4 else 2)
        return -first if seat else first

    def observe(self, state, seat, observation):
        observation[0] = state[seat] if self.recalls or state[2] != 5 else 0
        observation[1] = state[2]

    def render(self, state):
        return f"cards {state[0]} and {state[1]}"
