"""Finds a game's sides from how it pays, and watches later games for a contradiction."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from selfplay.errors import GameError
from selfplay.games.checks.playouts import Playout
from selfplay.games.game import Game
from selfplay.games.sides import HOW_TO_DECLARE, Sides

_ROUNDING = 1e-5  # of the greatest return, since an environment may add in single precision
# Partners may also have small rewards of their own, such as a fine for a collision. The usual gap
# between their returns is then at most this share of the returns' standard deviation.
_NEARLY = 0.25
_FEWEST_GAMES_FOR_NEARLY = 8
_FIRST_REVIEW, _LAST_REVIEW = 50, 3200  # the real games after which undecided seats are judged

# These published games are cooperative by design, but also pay each seat for its own deeds.
_COOPERATIVE = (
    "pettingzoo.butterfly.knights_archers_zombies.",
    "pettingzoo.sisl.",
    "mpe2.collect_treasure.",
    "mpe2.simple_reference.",
    "mpe2.simple_spread.",
)


class FoundSides(NamedTuple):
    sides: Sides
    undecided: list[tuple[int, int]]  # pairs that were always paid alike, yet are on no one side


def find_sides(sample: Sequence[Playout]) -> FoundSides:
    """Partners are paid alike, by amounts that depend on the play, and they win together."""
    returns = np.array([playout.returns for playout in sample])  # [game, seat]
    greatest = float(np.abs(returns).max())
    rounding = _ROUNDING * greatest + 1e-9
    gaps = np.abs(returns[:, :, None] - returns[:, None, :])  # [game, seat, seat]
    equal = gaps.max(axis=0) <= rounding
    if equal.all() and _pay_depends_on_play(sample, returns, rounding):
        return FoundSides(_found([range(len(equal))], rounding), [])
    seats = len(equal)
    best = _found(_teams(equal, returns, rounding), rounding)
    if seats > 2 and len(sample) >= _FEWEST_GAMES_FOR_NEARLY:
        spreads = returns.std(axis=0)
        usual_gaps = np.sqrt((gaps**2).mean(axis=0))
        near = equal | (usual_gaps <= _NEARLY * np.minimum.outer(spreads, spreads))
        if near.all() and not equal.all() and _mostly_pays_alike(sample, rounding):
            return FoundSides(_found([range(seats)], greatest), [])
        best = min(best, _found(_teams(near, returns, rounding), greatest), key=len)
    if any(playout.exits for playout in sample):
        equal_in_play = np.max([_gaps_in_play(playout) for playout in sample], axis=0) <= rounding
        best = min(best, _found(_teams(equal_in_play, returns, rounding), math.inf), key=len)
    pairs = combinations(range(seats), 2)
    side = best.of_seat
    return FoundSides(best, [(a, b) for a, b in pairs if equal[a, b] and side[a] != side[b]])


def _found(seats: Sequence[Sequence[int]], tolerance: float) -> Sides:
    sides = Sides.numbered(sorted(seats, key=min))
    return replace(sides, are_found=True, tolerance=tolerance if sides.has_teams else math.inf)


def _teams(alike: np.ndarray, returns: np.ndarray, rounding: float) -> list[list[int]]:
    """The groups of seats that are `alike` [seat, seat], each split up unless it is a team."""
    sides: list[list[int]] = []
    for row in np.unique(alike, axis=0):
        group = (alike == row).all(axis=1)
        own, seats = returns[:, group], np.flatnonzero(group).tolist()
        is_team = (
            not group.all()
            and np.array_equal(group, row)  # they are like each other, and like nobody else
            and np.ptp(own, axis=0).min() > rounding
            and (own.min(axis=1) > returns[:, ~group].max(axis=1) + rounding).any()
        )
        sides += [seats] if is_team else [[seat] for seat in seats]
    return sides


def _gaps_in_play(playout: Playout) -> np.ndarray:
    """[seat, seat]: the gap when the first of two left the game, and so stopped being paid."""
    returns = np.array(playout.returns)
    gaps = np.abs(returns[:, None] - returns)
    for seat, totals in reversed(playout.exits.items()):
        gaps[seat] = gaps[:, seat] = np.abs(np.subtract(totals, totals[seat]))
    return gaps


def _pay_depends_on_play(sample: Sequence[Playout], returns: np.ndarray, rounding: float) -> bool:
    """Of games that all ended level, which may be a contest's draws.

    If the returns never vary, the way there may: random Hanabi scores a point for everyone, and
    then loses it.
    """
    if np.ptp(returns) > rounding:
        return True
    payments = np.array([payment for playout in sample for payment in playout.payments])
    return bool(len(payments) and np.ptp(payments, axis=1).max() <= rounding < np.ptp(payments))


def _mostly_pays_alike(sample: Sequence[Playout], rounding: float) -> bool:
    """Whether most payments go to all alike, and so do most last ones, which name no winner."""
    every = [payment for playout in sample for payment in playout.payments]
    last = [playout.payments[-1] for playout in sample if playout.payments]
    return all(np.mean(np.ptp(each, axis=1) <= rounding) > 0.5 for each in (every, last))


def known_sides(game: Game) -> Sides | None:
    """The sides of a game whose model or published design settles them."""
    if game.seats == 1:
        return _found([[0]], math.inf)
    if not game.has_model:
        is_known = f"{type(game.env.unwrapped).__module__}.".startswith(_COOPERATIVE)
        return _found([game.every_seat], math.inf) if is_known else None
    model = game.model
    if not model.zero_sum and (game.graph or model).paid_alike:
        return _found([game.every_seat], _ROUNDING * model.greatest_return)
    return _found([[0], [1]], math.inf) if game.seats == 2 and model.zero_sum else None


def named_after(sides: Sides, agents: Sequence[Any]) -> Sides:
    """With names such as "adversary" and "agent", if that is how each side's agents are named."""
    roles = [
        {re.sub(r"[\d_\- ]+$", "", str(agents[seat])) for seat in side} for side in sides.seats
    ]
    stems = [min(each) if len(each) == 1 else "" for each in roles]
    is_clear = len(sides) > 1 and all(stems) and len(set(stems)) == len(stems)
    return replace(sides, names=tuple(stems)) if is_clear else sides


def state_sides(game: Game) -> str:
    """A sentence that says what the sides are, and how to declare others."""
    if game.seats == 1:
        return str(game.sides)
    if not game.sides.are_found:
        return f"{game.sides}, as declared"
    return f"{game.sides}, as found; for others, {HOW_TO_DECLARE}"


class _Result(Playout):
    """A real game, of which only the returns are known."""

    def __init__(self, returns: Sequence[float]) -> None:
        self.returns, self.payments, self.exits = tuple(returns), [], {}


class SideCheck:
    """Stops at a real game that contradicts the sides that were found.

    So that most games cost nothing, call `see` only where the returns of two partners differ by
    more than `tolerance`. That is -1 while every game must be seen.
    """

    def __init__(self, game: Game) -> None:
        self._name, self._sides = game.name, game.sides
        self._undecided = list(game.findings.undecided) if game.sides.are_found else []
        self._results: list[Playout] = []

    @property
    def tolerance(self) -> float:
        return -1.0 if self._undecided else self._sides.tolerance

    def see(self, returns: Sequence[float]) -> float:
        """Take a finished game's returns by seat, and give the tolerance from now on."""
        returns = list(map(float, returns))
        rounding = _ROUNDING * max(map(abs, returns)) + 1e-9
        for side in self._sides.seats:
            own = [returns[seat] for seat in side]
            if max(own) - min(own) > max(self._sides.tolerance, rounding):
                raise self._refusal(f"a later game paid its seats {returns}")
        pairs = self._undecided
        self._undecided = [(a, b) for a, b in pairs if abs(returns[a] - returns[b]) <= rounding]
        if self._undecided:
            self._results.append(_Result(returns))
            self._review()
        return self.tolerance

    def _review(self) -> None:
        games = len(self._results)
        if games % _FIRST_REVIEW == 0:
            sides = find_sides(self._results).sides
            if any(sides.of_seat[a] == sides.of_seat[b] for a, b in self._undecided):
                raise self._refusal(f"{games} later games suggest otherwise: {sides}")
        if games >= _LAST_REVIEW:
            self._undecided, self._results = [], []

    def _refusal(self, evidence: str) -> GameError:
        return GameError(
            f"random games of {self._name} suggested its sides ({self._sides}), but {evidence}. "
            f"Start again, and {HOW_TO_DECLARE}"
        )
