"""What each side has been paid, for kernels that look ahead in a model."""

import math

import numpy as np

from selfplay.games.sides import Sides
from selfplay.games.turn import DRAW, result_of
from selfplay_envs.model import Model
from selfplay_envs.native import FloatGrid, Ints, Native, inline, kernel


class Scoring(Native):
    """A side's score is the mean of its seats' scores."""

    sides: int
    has_teams: bool
    side_of: Ints  # [seat]
    shares: FloatGrid  # [side, seat]: the seat's weight in the side's mean

    def __init__(self, sides: Sides) -> None:
        self.sides, self.has_teams = len(sides), sides.has_teams
        self.side_of = np.array(sides.of_seat)
        members = np.arange(len(sides))[:, None] == self.side_of
        self.shares = members / members.sum(axis=1, keepdims=True)

    @inline
    def are_partners(self, seat: int, other: int) -> bool:
        """A seat counts as its own partner."""
        return self.side_of[seat] == self.side_of[other]

    @kernel
    def of_side(self, model: Model, state: Ints, side: int) -> float:
        total = 0.0
        for seat in range(len(self.side_of)):
            if self.side_of[seat] == side:
                total += self.shares[side, seat] * model.score(state, seat)
        return total

    @inline
    def score(self, model: Model, state: Ints, seat: int) -> float:
        """The score of the seat's side."""
        if self.has_teams:
            return self.of_side(model, state, self.side_of[seat])
        return model.score(state, seat)

    @inline
    def score_so_far(self, model: Model, state: Ints, seat: int) -> float:
        """As `score`, but quicker in an unfinished game."""
        return self.score(model, state, seat) if model.pays_midgame else 0.0

    @inline
    def lead(self, model: Model, state: Ints, seat: int) -> float:
        """Of two sides, half of the seat's side's score less the other's."""
        side = self.side_of[seat]
        return (self.of_side(model, state, side) - self.of_side(model, state, 1 - side)) / 2

    @inline
    def lead_so_far(self, model: Model, state: Ints, seat: int) -> float:
        """As `lead`, but quicker in an unfinished game."""
        return self.lead(model, state, seat) if model.pays_midgame else 0.0

    @kernel
    def result(self, model: Model, state: Ints, seat: int) -> int:
        """WIN, DRAW or LOSS for the seat's side. With only one side it is always DRAW."""
        if self.sides == 1:
            return DRAW
        best_other = -math.inf
        for side in range(self.sides):
            if side != self.side_of[seat]:
                best_other = max(best_other, self.of_side(model, state, side))
        return result_of(self.score(model, state, seat), best_other)
