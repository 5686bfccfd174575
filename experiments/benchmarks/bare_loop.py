"""Two Q-learners at tic-tac-toe in a numba loop that does nothing else: the ceiling for ours.

It has our default step size and exploration, ties broken at random, and a plain array for a table.
"""

import numba
import numpy as np

from selfplay_envs.board import winning_lines

ALPHA, EPSILON = 0.2, 0.2
POWERS = 3 ** np.arange(9)
ENTRIES = 9 * 3**9  # of one learner
LINES = (1 << winning_lines(3, 3, 3)).sum(axis=1)
BITS = np.arange(512)[:, None] >> np.arange(9) & 1
COUNTS = BITS.sum(axis=1).astype(np.int8)
CELLS = np.argsort(-BITS, kind="stable").astype(np.int8)  # [set of cells]: its members first
HAS_LINE = np.array([((stones & LINES) == LINES).any() for stones in range(512)])


@numba.njit
def _uniform(state: int) -> tuple[int, float]:
    state = state * 6364136223846793005 + 1442695040888963407
    return state, (state >> 11 & (1 << 53) - 1) * 2.0**-53


@numba.njit(error_model="numpy")
def play(values: np.ndarray, games: int, random: int) -> int:
    """`values` is [learner, board, cell], flattened. Returns the moves made."""
    moves = 0
    for _ in range(games):
        random, point = _uniform(random)
        table, board = int(point * 2) * ENTRIES, 0
        own = other = last = others_last = 0  # the mover's stones and last entry, and the other's
        for ply in range(9):
            row, free, best, tied = table + 9 * board, 511 ^ (own | other), -np.inf, 0
            for index in range(9 - ply):
                best = max(best, values[np.uint64(row + CELLS[free, index])])
            for index in range(9 - ply):
                cell = CELLS[free, index]
                tied |= (values[np.uint64(row + cell)] == best) << cell
            random, exploring = _uniform(random)
            random, point = _uniform(random)
            choices = free if exploring < EPSILON else tied
            cell = CELLS[choices, int(point * COUNTS[choices])]
            if ply > 1:
                values[last] += ALPHA * (best - values[last])
            board += POWERS[cell] * (1 + (ply & 1))
            own, other, last, others_last = other, own | 1 << cell, others_last, row + cell
            table = ENTRIES - table
            moves += 1
            if HAS_LINE[other]:
                break
        values[others_last] += ALPHA * (HAS_LINE[other] - values[others_last])
        values[last] += ALPHA * (-1.0 * HAS_LINE[other] - values[last])
    return moves


def new_values() -> np.ndarray:
    return np.zeros(2 * ENTRIES)
