"""Estimates of a game's size, so that listing a hopeless one is never begun."""

import math
from random import Random as PythonRandom
from typing import NamedTuple

import numpy as np

from selfplay.games.random import Random
from selfplay_envs.model import OVER, Model, Position
from selfplay_envs.native import IntGrid, kernel

_DEPTH = 60  # many short games say more than a few long ones
_FEW_NEW = 0.3  # once so small a share of the states met is new, more games would say little
# A small sample may miss the size of a tree severalfold, and a large one by a tenth.
_ROUGH_SAMPLE, _ROUGH_MARGIN = 100, 30
_SAMPLE, _MARGIN = 2000, 1.3


class Size(NamedTuple):
    states: int
    moves: int  # from all the states together

    def exceeds(self, limit: "Size") -> bool:
        return self.states > limit.states or self.moves > limit.moves


@kernel
def _walk(model: Model, position: Position, random: Random, met: IntGrid) -> int:
    """Play one short random game. Each row gets a state's identity, depth and count of moves."""
    state = position.state
    model.start(state)
    for depth in range(len(met)):
        count = 0 if model.mover(state) == OVER else model.legal(state, position.legal)
        met[depth, 0], met[depth, 1], met[depth, 2] = model.identity(state), depth, count
        if not count:
            return depth + 1
        model.advance(state, position.legal[random.below(count)], state)
    return len(met)


def _unseen(once: np.ndarray, twice: np.ndarray, is_hasty: bool) -> float:
    """Chao's (1984) lower bound on the states not met, from those met once and twice at each depth.

    The states of one game are not independent. So the cautious figure takes each depth alone, and
    raises `twice` by six standard deviations and 20. The hasty one pools all the depths below each
    depth, and needs a twentieth of the games. A count of 0 allows a mean of 3, which it adds.
    """
    if is_hasty:
        once, twice = once[::-1].cumsum(), twice[::-1].cumsum()
        return float((once**2 / (2 * (twice + 3))).max())
    return float((once**2 / (2 * (twice + 6 * np.sqrt(twice) + 20))).sum())


def estimate_graph(model: Model, limit: Size, is_hasty: bool = False) -> Size:
    """A low estimate, from how seldom random games meet. It stops once it is past the limit.

    Among N states, meetings begin after about the square root of N games, which bounds the work.
    """
    position, random = model.position(), Random(0, "size")
    rows, walks, known = np.zeros((_DEPTH, 3), np.int64), list[np.ndarray](), 0
    most_met = (20 if is_hasty else 400) * math.isqrt(limit.states)
    while True:
        fresh = [
            rows[: _walk(model, position, random, rows)].copy()
            for _ in range(max(10, len(walks) // 4))
        ]
        walks += fresh
        met = np.concatenate(walks)
        _, firsts, visits = np.unique(met[:, 0], return_index=True, return_counts=True)
        _, depths, counts = met[firsts].T
        once, twice = (np.bincount(depths[visits == times], minlength=_DEPTH) for times in (1, 2))
        states = len(firsts) + _unseen(once, twice, is_hasty)
        size = Size(round(states), round(states * counts.mean()))
        has_few_new = len(firsts) - known < _FEW_NEW * sum(map(len, fresh))
        if size.exceeds(limit) or has_few_new or len(met) > most_met:
            return size
        known = len(firsts)


def tree_exceeds(model: Model, states: int) -> bool:
    """For a model in which no two orders of moves meet, whose size can be told more closely."""
    rough = _count_tree(model, _ROUGH_SAMPLE, _ROUGH_MARGIN * states)
    if not states / _ROUGH_MARGIN < rough <= _ROUGH_MARGIN * states:
        return rough > states
    return _count_tree(model, _SAMPLE, _MARGIN * states) > _MARGIN * states


def _count_tree(model: Model, sampled: int, enough: float) -> float:
    """Each level of the tree is counted by the moves of a sample of the level above."""
    random, actions = PythonRandom(0), np.zeros(model.width, np.int64)
    level, breadth, total = [model.position().state], 1.0, 1.0
    while level and total <= enough:
        moves = [
            (state, action)
            for state in level
            if model.mover(state) != OVER
            for action in actions[: model.legal(state, actions)].tolist()
        ]
        breadth *= len(moves) / len(level)
        total += breadth
        level = []
        for state, action in random.sample(moves, min(len(moves), sampled)):
            level.append(np.zeros_like(state))
            model.advance(state, action, level[-1])
    return total
