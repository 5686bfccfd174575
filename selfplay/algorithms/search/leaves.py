"""What the positions at which a search stops are worth.

A value is measured from `even`, a side's return when nobody is ahead. Between two opposed sides
that makes it the side's *lead*: half of its final return less the other's.
"""

import math

import numpy as np

from selfplay.algorithms.search.returns import returns_of
from selfplay.algorithms.values.store import StateStore
from selfplay.games.game import Game
from selfplay.games.scoring import Scoring
from selfplay.games.turn import DRAW, TOLERANCE
from selfplay_envs.model import Model
from selfplay_envs.native import Ints, Native, inline

MOST_PLIES = 4096  # that a search can look ahead
# An ending counts for this much more for each ply sooner: enough to break a tie, and no more.
_PLY_BONUS = 2.0**-44
# An estimate stays this share short of the greatest value, so that a proof always outranks it.
_MARGIN = 1e-7


class Leaves(Native):
    """Values unfinished positions by a store, or without one by the lead so far."""

    scoring: Scoring
    even: float
    bound: float  # no value is greater; infinite where only the most ever seen is known
    most_estimated: float
    longest: int
    has_store: bool
    bootstraps: bool  # a game that is cut short is valued as unfinished
    store: StateStore
    # These convert a store's values, which follow its learner's `reward_` options, to the game's.
    origin: float
    scale: float

    def __init__(self, game: Game, store: StateStore | None) -> None:
        model, returns = game.model, returns_of(game)
        self.scoring, self.even = Scoring(game.sides), returns.even
        self.bound = model.greatest_return if model.bounds_returns else math.inf
        self.most_estimated = (self.bound if model.pays_midgame else returns.spread) * (1 - _MARGIN)
        self.longest = MOST_PLIES if model.has_chance else min(model.longest, MOST_PLIES)
        self.has_store = store is not None
        # A search sees the clock, so a time limit that is the game's normal end is an ending to it.
        self.bootstraps = self.has_store and not game.findings.ends_by_time_limit
        if store is not None:
            self.store = store
            usual = returns.spread * np.array([1, 0, -1]) + (0 if store.holds_leads else self.even)
            payoffs = np.where(np.isnan(store.payoffs.results), usual, store.payoffs.results)
            self.origin = payoffs[DRAW]
            self.scale = returns.spread / (np.abs(payoffs - self.origin).max() or 1.0)

    @inline
    def ending(self, value: float, ply: int) -> float:
        """Wins are better sooner and losses later. Rounding lets equal sums of rewards tie."""
        rounded = np.rint(value / TOLERANCE) * TOLERANCE
        return rounded * (1.0 + _PLY_BONUS * (self.longest - ply))

    @inline
    def estimate(self, model: Model, state: Ints, seat: int) -> float:
        """The value of an unfinished state to the seat whose move led there."""
        if self.has_store and not self.store.holds_leads:
            value = self.scoring.score_so_far(model, state, seat)
        else:
            value = self.scoring.lead_so_far(model, state, seat)
        if self.has_store:
            value += (self.store.state_value(model, state, seat) - self.origin) * self.scale
        return max(-self.most_estimated, min(self.most_estimated, value))

    @inline
    def is_decisive(self, value: float) -> bool:
        """Whether a value proves the greatest win or loss that the game has."""
        return abs(value) >= self.ending(self.bound, self.longest)
