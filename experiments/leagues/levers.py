"""A cooperative game in which any convention is as good as another."""

import numpy as np

from selfplay_envs import OVER, Rules

LEVERS, ROUNDS = 3, 10
LAST, WAITING, MOVES, MATCHES = 0, 2, 3, 4  # the last lever has an entry for each seat


class Levers(Rules):
    """In each round both seats pull a lever at once. A match pays each a tenth of a point."""

    def __init__(self) -> None:
        super().__init__(
            players=2,
            actions=LEVERS,
            state_size=5,
            observation_shape=(2, LEVERS),
            longest=2 * ROUNDS,
            sides="together",
            perfect_information=False,
        )

    def mover(self, state: np.ndarray) -> int:
        return OVER if state[MOVES] == 2 * ROUNDS else state[MOVES] % 2

    def legal(self, state: np.ndarray, mask: np.ndarray) -> None:
        mask[:] = True

    def play(self, state: np.ndarray, action: int) -> None:
        if state[MOVES] % 2 == 0:
            state[WAITING] = action
        else:
            state[MATCHES] += state[WAITING] == action
            state[LAST], state[LAST + 1], state[WAITING] = state[WAITING], action, 0
        state[MOVES] += 1

    def score(self, state: np.ndarray, seat: int) -> float:
        return state[MATCHES] / ROUNDS

    def observe(self, state: np.ndarray, seat: int, observation: np.ndarray) -> None:
        """The lever that the seat pulled in the last round, and the one that its partner did."""
        if state[MOVES] >= 2:
            observation[0, state[LAST + seat]] = 1
            observation[1, state[LAST + 1 - seat]] = 1
