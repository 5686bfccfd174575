"""The agent's view: what a player makes of a turn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selfplay.algorithms.search.alphabeta import PrunedSearch
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.play.playthrough import Playthrough
from selfplay.players.batch import AppraisingPolicy
from selfplay.players.greedy import Greedy
from selfplay.players.policy import Policy, Wrapper
from selfplay.players.searchers import Searcher


class Rating(NamedTuple):
    action: int
    name: str
    share: float  # the move's probability or, for a tree search, its share of the visits
    visits: int | None
    value: float | None


class Advice(NamedTuple):
    remark: str  # whose view it is, and of what
    ratings: Sequence[Rating] = ()  # best first
    value: float | None = None  # of the position, for the seat to move
    is_of_your_turn: bool = False


def rate(playthrough: Playthrough, policy: Policy, seed: int) -> tuple[list[Rating], float | None]:
    """The policy's ratings of the mover's actions, and its value of the position.

    It works in a turn of its own, so asking changes no deal and no later move.
    """
    game, real = playthrough.game, playthrough.turn
    model = game.model if game.has_model else None
    turn = Turn(real.seat, model, real.position, Random(seed, "advice"))
    turn.given, turn.past, turn.moves, turn.ply = real.live, real.past, real.moves, real.ply
    turn.hidden = real.hidden
    turn.values[:] = np.nan  # and so they stay, for a player that has none
    policy.weigh_now(turn)
    while isinstance(policy, Wrapper):
        policy = policy.policy
    shares, visits = turn.weights[: turn.position.count], None
    if hasattr(policy, "root_statistics"):
        visits, values = policy.root_statistics(turn)
        shares = visits / visits.sum() if visits.any() else shares
    else:
        values = _values_of_moves(policy, turn)
    ratings = [
        Rating(
            action,
            playthrough.action_name(action),
            shares.item(choice),
            None if visits is None else int(visits[choice]),
            values.item(choice) if np.isfinite(values[choice]) else None,
        )
        for choice, action in enumerate(playthrough.legal)
    ]
    ratings.sort(key=lambda each: (-each.share, -(each.value or 0)))
    return ratings, policy.value(turn) if isinstance(policy, AppraisingPolicy) else None


def _values_of_moves(policy: Policy, turn: Turn) -> np.ndarray:
    """[choice], or NaN. Other players keep ranks in `turn.values`, which are no returns."""
    values = turn.values[: turn.position.count]
    if isinstance(policy, Searcher) and isinstance(policy.search, PrunedSearch):
        return np.where(values == values.max(), values, np.nan)  # the rest are only bounds
    return values if isinstance(policy, Greedy | Searcher) else np.full_like(values, np.nan)
