"""Two Q-learners at tic-tac-toe in a numba loop that does nothing else: the ceiling for ours.

It has our default step size and exploration, and takes every short cut that we know of. The game
is listed beforehand, the learners keep to their seats, a tie goes to the first move, and nothing
is counted or evaluated.
"""

import numba
import numpy as np

from selfplay_envs.board import winning_lines

ALPHA, EPSILON = 0.2, 0.2
CELLS = 9
LINES = (1 << winning_lines(3, 3, 3)).sum(axis=1).tolist()
MULTIPLIER, INCREMENT = np.uint64([6364136223846793005, 1442695040888963407])  # Knuth's
WON, DRAWN = -1, -2  # in place of the position that a move leads to


def list_moves() -> np.ndarray:
    """[move] -> the first move of the position that it leads to, whose other moves follow."""
    first_moves, positions, leads_to = {(0, 0): 0}, [(0, 0)], []
    moves = CELLS
    for mover, other in positions:
        for stones in (mover | 1 << cell for cell in range(CELLS) if ~(mover | other) >> cell & 1):
            free = CELLS - (stones | other).bit_count()
            if any(stones & line == line for line in LINES):
                leads_to.append(WON)
            elif not free:
                leads_to.append(DRAWN)
            else:
                if (other, stones) not in first_moves:
                    first_moves[other, stones] = moves
                    positions.append((other, stones))
                    moves += free
                leads_to.append(first_moves[other, stones])
    return np.array(leads_to, np.int16)


@numba.njit(error_model="numpy")
def play(leads_to: np.ndarray, games: int) -> np.ndarray:
    """Returns each move's value."""
    values, random = np.zeros(len(leads_to)), np.uint64(1)
    for _ in range(games):
        first = last = before_last = np.uint64(0)  # unsigned, so that no index is tested for a sign
        for ply in range(CELLS):
            move, best = first, values[first]
            for choice in range(1, CELLS - ply):
                other = first + np.uint64(choice)
                move = other if values[other] > best else move
                best = max(best, values[other])
            random = random * MULTIPLIER + INCREMENT
            bits = np.int64(random >> np.uint64(32))
            any_move = first + np.uint64((bits & 0xFFFF) * (CELLS - ply) >> 16)
            move = any_move if bits < int(EPSILON * 2**32) else move
            if ply > 1:
                values[before_last] += ALPHA * (best - values[before_last])
            before_last, last = last, move
            if leads_to[move] < 0:
                break
            first = np.uint64(leads_to[move])
        reward = 1.0 if leads_to[last] == WON else 0.0
        values[last] += ALPHA * (reward - values[last])
        values[before_last] += ALPHA * (-reward - values[before_last])
    return values
