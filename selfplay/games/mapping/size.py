"""An early estimate of a game's size, from how seldom random games meet."""

import math
from collections import Counter

import numpy as np

from selfplay.games.mapping.explorer import Explorer, Situation
from selfplay.games.mapping.refusals import too_large

_DEPTH = 60  # many short games say more than a few long ones
_BATCH = 10
_FEW_NEW = 0.3
_MARGIN = 10_000  # so few positions are soon counted for certain


def unseen_positions(visits: np.ndarray, depths: np.ndarray) -> float:
    """Chao's lower bound, from how many were seen once and twice.

    Openings are met often and would drown the rest, so it is taken below each depth in turn.
    Three is added to the pairs, since a count of none allows a mean of that much.
    """
    once, twice = (
        np.bincount(depths[visits == times], minlength=_DEPTH + 1)[::-1].cumsum()
        for times in (1, 2)
    )
    return float((once**2 / (2 * (twice + 3))).max())


def estimate_size(explorer: Explorer) -> int:
    """A low estimate of the number of positions. A game far past the limit is refused.

    Among N positions, meetings begin after about the square root of N moves, which bounds the work.
    """
    visits: Counter[Situation] = Counter()
    depths: dict[Situation, int] = {}
    games = 0
    while True:
        seen, moves = len(visits), visits.total()
        for _ in range(max(_BATCH, games // 8)):
            path = explorer.play(most=_DEPTH)
            visits.update(path)
            depths.update(zip(path, range(len(path)), strict=True))
            games += 1
        unseen = unseen_positions(np.array([*visits.values()]), np.array([*depths.values()]))
        estimate = len(visits) + round(unseen)
        if estimate > explorer.limit + _MARGIN:
            evidence = f"{games} random games met so seldom that it seems to have"
            raise too_large(explorer.episode.game.name, explorer.limit, evidence)
        few_new = len(visits) - seen < _FEW_NEW * (visits.total() - moves)
        if few_new or visits.total() > 20 * math.isqrt(explorer.limit):
            return estimate
