"""Hex, as a user's own game: seat 0 joins top and bottom, and seat 1 left and right."""

from selfplay_envs import OVER, Rules

MOVER, WINNER = 2, 3  # the state's first two numbers are each seat's stones, a bit for each cell


class Hex(Rules):
    def __init__(self, size=5):
        super().__init__(
            players=2,
            actions=size * size,
            state_size=4,
            observation_shape=(size, size, 2),
            longest=size * size,
        )
        # A row has one spare bit, so that no shift carries a stone round to the other side.
        self.size, self.stride = size, size + 1
        self.top = 2**size - 1
        self.left = sum(1 << row * self.stride for row in range(size))

    def bit(self, cell):
        return 1 << (cell + cell // self.size)

    def mover(self, state):
        return OVER if state[WINNER] else state[MOVER]

    def legal(self, state, mask):
        for cell in range(len(mask)):
            mask[cell] = (state[0] | state[1]) & self.bit(cell) == 0

    def play(self, state, action):
        seat = state[MOVER]
        state[seat] |= self.bit(action)
        state[MOVER] = 1 - seat
        near = self.left if seat else self.top
        far = near << (self.size - 1) * (1 if seat else self.stride)
        if self.flood(state[seat] & near, state[seat]) & far:
            state[WINNER] = 1 + seat

    def flood(self, reached, stones):
        before = 0
        while reached != before:
            before = reached
            for shift in (1, self.stride - 1, self.stride):
                reached |= (before << shift | before >> shift) & stones
        return reached

    def score(self, state, seat):
        if not state[WINNER]:
            return 0.0
        return 1.0 if state[WINNER] == 1 + seat else -1.0

    def observe(self, state, seat, observation):
        for cell in range(self.size * self.size):
            row, column = divmod(cell, self.size)
            observation[row, column, 0] = state[seat] & self.bit(cell) != 0
            observation[row, column, 1] = state[1 - seat] & self.bit(cell) != 0
