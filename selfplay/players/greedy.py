"""Play by a store's values, with no exploration."""

from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.players.policy import Policy
from selfplay.values.store import Store
from selfplay_envs.native import Floats, inline, kernel


@inline
def greatest(values: Floats, count: int) -> tuple[float, int]:
    """The greatest of the first `count` values, and how many of them equal it."""
    best = values[0]
    for choice in range(1, count):
        best = max(best, values[choice])
    ties = 0
    for choice in range(count):
        ties += values[choice] == best
    return best, ties


@inline
def pick_greatest(values: Floats, count: int, random: Random) -> int:
    """The index of the greatest value, with ties broken at random."""
    best, ties = greatest(values, count)
    wanted = random.below(ties)
    chosen = seen = 0
    # Counting, where a search would branch unpredictably.
    for choice in range(count - 1):
        seen += values[choice] == best
        chosen += seen <= wanted
    return chosen


@inline
def weigh_greatest(turn: Turn) -> None:
    """Split `turn.weights` evenly among the greatest of `turn.values`."""
    best, ties = greatest(turn.values, turn.position.count)
    share = 1.0 / ties
    for choice in range(turn.position.count):
        turn.weights[choice] = share * (turn.values[choice] == best)


class Greedy(Policy):
    store: Store

    def __init__(self, store: Store) -> None:
        self.store = store

    @kernel
    def weigh(self, turn: Turn) -> None:
        self.unseen += not self.store.appraise(turn)
        weigh_greatest(turn)

    @kernel
    def move(self, turn: Turn) -> int:
        self.unseen += not self.store.appraise(turn)
        return pick_greatest(turn.values, turn.position.count, turn.random)
