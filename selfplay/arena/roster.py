"""Opponents of one kind, with their chances of being drawn and the agent's results against each."""

from collections.abc import Sequence

import numpy as np

from selfplay.games.random import Random
from selfplay.players.policy import Actor
from selfplay_envs.native import Bytes, FloatGrid, Floats, Ints, Native, inline

# A tally's columns are WIN, DRAW and LOSS, then the sum of the agent's returns.
RETURNS = 3
TALLY_COLUMNS = 4


def running_shares(weights: Sequence[float] | np.ndarray) -> Floats:
    scaled = np.asarray(weights, np.float64)
    totals = np.cumsum(scaled / scaled.max())
    return totals / totals[-1]


@inline
def draw(shares: Floats, random: Random) -> int:
    """An index by `running_shares`. A weight of zero is never drawn."""
    low, size = 0, len(shares)
    point = random.uniform() if size > 1 else 0.0
    while size > 1:
        half = size >> 1
        low += half * (shares[low + half - 1] <= point)
        size -= half
    return low


class Roster(Native):
    """A *place* is one of the other sides, or of the agent's partners, counted round the table."""

    members: tuple[Actor, ...]
    by_place: bool  # member p always takes place p, and all count as one opponent
    holds: Bytes  # [seat]: whether its members can play there
    shares: Floats
    tally: FloatGrid  # [member * seats + the agent's seat, column], then spare rows
    held: Ints  # [place] -> the member last drawn
    held_for: Ints  # [place] -> how many more games it gets before the next draw

    def __init__(self, seats: int, *members: Actor, by_place: bool = False) -> None:
        self.seats, self.by_place, self.holds = seats, by_place, np.ones(seats, np.int8)
        self.held, self.held_for = np.zeros(seats - 1, np.int64), np.zeros(seats - 1, np.int64)
        self.enlist(members)

    def enlist(self, members: Sequence[Actor]) -> None:
        """Replace the members, with equal weights and no results."""
        self.members = tuple(members)
        self.shares = np.arange(1, len(members) + 1) / len(members)
        self.tally = np.zeros((self.seats * len(members), TALLY_COLUMNS))

    @property
    def results(self) -> np.ndarray:
        """The tally as [member, seat, column]."""
        return self.tally.reshape(-1, self.seats, TALLY_COLUMNS)[: len(self.members)]

    @inline
    def pick(self, place: int, games: int, random: Random) -> int:
        """One draw serves so many `games`, which keeps batches whole and the long-run shares."""
        if self.by_place or len(self.members) == 1:
            return place if self.by_place else 0
        if not self.held_for[place]:
            self.held[place], self.held_for[place] = draw(self.shares, random), games
        self.held_for[place] -= 1
        return self.held[place]
