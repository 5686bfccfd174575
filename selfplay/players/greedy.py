"""Play by the greatest value or probability, with no exploration."""

from selfplay.algorithms.values.store import Store
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.players.policy import Policy, Wrapper
from selfplay_envs.native import Floats, inline, kernel


@inline
def greatest(values: Floats, count: int) -> tuple[float, int, int]:
    """The greatest of the first `count` values, its first index, and how many equal it."""
    best, first, ties = values[0], 0, 1
    for choice in range(1, count):
        # Masks, where branches would be mispredicted.
        higher = -int(values[choice] > best)
        first += (choice - first) & higher
        ties = (ties & ~higher) + (values[choice] >= best)
        best = max(best, values[choice])
    return best, first, ties


@inline
def break_tie(values: Floats, first: int, ties: int, random: Random) -> int:
    """A random one of the indices that `greatest` found."""
    choice = first
    for _ in range(random.below(ties) if ties > 1 else 0):
        choice += 1
        while values[choice] != values[first]:
            choice += 1
    return choice


@inline
def pick_greatest(values: Floats, count: int, random: Random) -> int:
    _, first, ties = greatest(values, count)
    return break_tie(values, first, ties, random)


@inline
def weigh_greatest(turn: Turn) -> None:
    """Split `turn.weights` evenly among the greatest of `turn.values`."""
    best, _, ties = greatest(turn.values, turn.position.count)
    share = 1.0 / ties
    for choice in range(turn.position.count):
        turn.weights[choice] = share * (turn.values[choice] == best)


class Greedy(Policy):
    store: Store

    def __init__(self, store: Store) -> None:
        self.store, self.looks_ahead = store, store.looks_ahead

    @kernel
    def weigh(self, turn: Turn) -> None:
        turn.unseen += not self.store.appraise(turn)
        weigh_greatest(turn)

    @kernel
    def move(self, turn: Turn) -> int:
        turn.unseen += not self.store.appraise(turn)
        return pick_greatest(turn.values, turn.position.count, turn.random)


class Likeliest(Wrapper):
    """Another policy's most probable move."""

    @kernel
    def weigh(self, turn: Turn) -> None:
        self.policy.weigh(turn)
        if not turn.waiting:
            for choice in range(turn.position.count):
                turn.values[choice] = turn.weights[choice]
            weigh_greatest(turn)
