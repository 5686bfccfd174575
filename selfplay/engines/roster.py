"""Opponents of one kind, with their chances of being drawn and the agent's results against each."""

from collections.abc import Sequence

import numpy as np

from selfplay.games.random import Random
from selfplay.players.policy import Actor
from selfplay_envs.native import FloatGrid, Floats, Native, inline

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
    members: tuple[Actor, ...]
    shares: Floats
    tally: FloatGrid  # [2 * member + the agent's seat, column]

    def __init__(self, *members: Actor) -> None:
        self.enlist(members)

    def enlist(self, members: Sequence[Actor]) -> None:
        """Replace the members, with equal weights and no results."""
        self.members = tuple(members)
        self.shares = np.arange(1, len(members) + 1) / len(members)
        self.tally = np.zeros((2 * len(members), TALLY_COLUMNS))

    def take_tally(self) -> np.ndarray:
        """The results since they were last taken: [member, seat, column]."""
        tally = self.tally.reshape(-1, 2, TALLY_COLUMNS).copy()
        self.tally[:] = 0
        return tally
