"""What a search needs to know of a game's returns: their size, and whether the sides are opposed.

The facts come from every ending of a game that has a graph, and otherwise from random games.
"""

from functools import cached_property, lru_cache

import numpy as np

from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import TOLERANCE
from selfplay_envs.model import CHANCE, OVER, Model, Position
from selfplay_envs.native import inline, kernel

_GAMES, _SLOW_GAMES = 1000, 64
_ROUNDING = 1e-6  # returns may have been summed in single precision


@inline
def play_at_random(model: Model, scratch: Position, is_chance: bool, random: Random) -> None:
    """Make one random move, or deal one chance outcome, in `scratch.state`."""
    state, legal = scratch.state, scratch.legal
    count = model.legal(state, legal)
    if is_chance:
        choice = model.deal(state, legal[:count], scratch.odds, random.uniform())
    else:
        choice = random.below(count)
    model.advance(state, legal[choice], state)


@kernel
def play_out(model: Model, scratch: Position, random: Random) -> None:
    """Finish the game in `scratch.state` with random moves."""
    mover = model.mover(scratch.state)
    while mover != OVER:
        play_at_random(model, scratch, mover == CHANCE, random)
        mover = model.mover(scratch.state)


def random_returns(model: Model, games: int = _SLOW_GAMES) -> np.ndarray:
    """[game, seat], the same at every call."""
    position, random = model.position(), Random(0, "random returns")
    returns = np.zeros((games, model.seats))
    for game in range(games):
        model.start(position.state)
        play_out(model, position, random)
        returns[game] = [model.score(position.state, seat) for seat in range(model.seats)]
    return returns


class Returns:
    """Every return here is a side's."""

    def __init__(self, game: Game) -> None:
        self._game = game

    @cached_property
    def _sampled(self) -> np.ndarray:
        """[game, side]"""
        model = self._game.model
        games = _SLOW_GAMES if model.is_slow else _GAMES
        return self._game.sides.returns(random_returns(model, games))

    @cached_property
    def _endings(self) -> np.ndarray:
        """[ending, side]"""
        game = self._game
        if game.is_surely_zero_sum and len(game.sides) == game.seats == 2:
            return game.greatest_return * np.array([[1.0, -1.0], [-1.0, 1.0]])
        if game.graph:
            return game.sides.returns(game.graph.scores[game.graph.endings])
        return self._sampled

    @cached_property
    def are_opposed(self) -> bool:
        """Whether there are two sides, and what is better for one is never better for the other.

        Only then does each side do best for itself by playing for the greatest lead.
        """
        if len(self._game.sides) != 2:
            return False
        first, second = np.unique(self._endings, axis=0).T
        tolerance = _ROUNDING * self._game.greatest_return
        if self._game.model.has_chance:
            # Gambles are compared too, so one return must be a linear function of the other.
            slope = -np.ptp(second) / (np.ptp(first) or 1.0)
            return bool(np.ptp(second - slope * first) <= tolerance)
        order = np.argsort(first - second)
        return bool((np.diff([first[order], -second[order]]) >= -tolerance).all())

    @cached_property
    def even(self) -> float:
        """A side's return when no side is ahead: 0 in a zero-sum game."""
        return 0.0 if self._game.model.zero_sum else float(self._endings.mean())

    @cached_property
    def spread(self) -> float:
        """The most by which a return, or of two opposed sides the lead, differs from even."""
        if self._game.model.zero_sum and not self._game.sides.has_teams:
            return self._game.greatest_return
        endings = self._endings
        differences = np.diff(endings) / 2 if self.are_opposed else endings - self.even
        return float(np.abs(differences).max()) or self._game.greatest_return

    @cached_property
    def regression(self) -> tuple[np.ndarray, np.ndarray]:
        """For guessing all seats' returns from one: the means [seat] and slopes [known, seat]."""
        sides = np.array(self._game.sides.of_seat)
        are_partners = sides[:, None] == sides
        partners = are_partners.sum(axis=1, keepdims=True)
        slopes = np.where(are_partners, 1.0, -partners / np.maximum(len(sides) - partners, 1))
        if self._game.model.zero_sum:
            return np.zeros(len(sides)), slopes
        returns = self._sampled[:, sides]
        covariance = np.cov(returns.T)
        variance = covariance.diagonal()[:, None]
        np.divide(covariance, variance, out=slopes, where=variance > TOLERANCE)
        return returns.mean(axis=0), slopes


returns_of = lru_cache(maxsize=4)(Returns)
