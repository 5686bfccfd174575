"""What the positions at which a search stops are worth.

A value is a seat's *lead* at the end of the game: half of its return less the other's. In a
zero-sum game that is its return.
"""

import math

import numpy as np

from selfplay.algorithms.values.store import StateStore
from selfplay.games.turn import DRAW, TOLERANCE
from selfplay_envs.model import Model
from selfplay_envs.native import Ints, Native, inline

MOST_PLIES = 4096  # that a search can look ahead
# An ending counts for this much more for each ply sooner: enough to break a tie, and no more.
_HASTE = 2.0**-44
# An estimate stays short of the greatest lead, so that a proof always outranks it.
_DOUBT = 1e-7


@inline
def lead(model: Model, state: Ints, seat: int) -> float:
    return (model.score(state, seat) - model.score(state, 1 - seat)) / 2


@inline
def lead_so_far(model: Model, state: Ints, seat: int) -> float:
    """The lead in an unfinished game."""
    return lead(model, state, seat) if model.pays_midgame else 0.0


class Leaves(Native):
    """Values unfinished positions by a store, or without one by the lead so far."""

    greatest: float
    bound: float  # no lead is greater; infinite where `greatest` is only the most ever seen
    most_estimated: float
    longest: int
    has_store: bool
    store: StateStore
    # These take a store's values, learned from its own payoffs, to the game's scale.
    origin: float
    scale: float

    def __init__(self, model: Model, store: StateStore | None) -> None:
        self.greatest = model.greatest_return
        self.bound = self.greatest if model.bounds_returns else math.inf
        self.most_estimated = (self.bound if model.pays_midgame else self.greatest) * (1.0 - _DOUBT)
        self.longest = MOST_PLIES if model.has_chance else min(model.longest, MOST_PLIES)
        self.has_store = store is not None
        if store is not None:
            self.store = store
            own = store.payoffs.results
            payoffs = np.where(np.isnan(own), [self.greatest, 0.0, -self.greatest], own)
            self.origin = payoffs[DRAW]
            self.scale = self.greatest / (np.abs(payoffs - self.origin).max() or 1.0)

    @inline
    def ending(self, final_lead: float, ply: int) -> float:
        """Wins are better sooner and losses later. Rounding lets equal sums of rewards tie."""
        rounded = np.rint(final_lead / TOLERANCE) * TOLERANCE
        return rounded * (1.0 + _HASTE * (self.longest - ply))

    @inline
    def estimate(self, model: Model, state: Ints, seat: int) -> float:
        """The value of an unfinished state to the seat whose move led there."""
        value = lead_so_far(model, state, seat)
        if self.has_store:
            value += (self.store.worth(model, state, seat) - self.origin) * self.scale
        return max(-self.most_estimated, min(self.most_estimated, value))

    @inline
    def is_decisive(self, value: float) -> bool:
        """Whether a value proves the greatest win or loss that the game has."""
        return abs(value) >= self.ending(self.bound, self.longest)
