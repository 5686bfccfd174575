"""Samplers weigh the members of a pool.

A sampler's fields are its options. Its docstring's first line is what `selfplay list` shows.
"""

import math
from typing import Annotated, ClassVar, Protocol

import numpy as np
from pydantic import Field

from selfplay.algorithms.solvers.matrix_game import equilibrium
from selfplay.errors import GameError
from selfplay.games.game import Game
from selfplay.options import Options, Share
from selfplay.registry import Registry


class Standings(Protocol):
    """Of a pool's members, oldest first."""

    def owners(self) -> list[str]:
        """The agent that each is a snapshot of."""

    def scores(self) -> np.ndarray:
        """The agent's recent score against each: a win is 1 and a draw a half."""

    def payoffs(self) -> np.ndarray:
        """[i, j]: member i's lead in return over member j.

        Members that cannot play each other have the agent's own snapshots as the columns.
        """


class Sampler(Options):
    # True if its weights follow the agent's scores, and so change between snapshots.
    follows_scores: ClassVar[bool] = False
    needs_payoffs: ClassVar[bool] = False

    def require_fit(self, game: Game) -> None:
        """Refuse a game in which its weights would mean nothing."""

    def weights(self, standings: Standings) -> np.ndarray:
        raise NotImplementedError

    def probabilities(self, standings: Standings) -> np.ndarray:
        weights = self.weights(standings)
        total = weights.sum()
        return weights / total if total > 0 else np.full(len(weights), 1 / len(weights))


class Latest(Sampler):
    """The newest snapshot of each agent in the pool: naive self-play."""

    def weights(self, standings: Standings) -> np.ndarray:
        owners = standings.owners()
        newest = {owner: place for place, owner in enumerate(owners)}
        return np.isin(np.arange(len(owners)), list(newest.values())).astype(float)


class Recent(Sampler):
    """Each of the newest `recent` share of the pool alike: fictitious self-play."""

    recent: Annotated[Share, Field(gt=0)] = 1.0

    def weights(self, standings: Standings) -> np.ndarray:
        size = len(standings.scores())
        count = max(1, math.ceil(round(self.recent * size, 9)))
        return (np.arange(size) >= size - count).astype(float)


class _ByScore(Sampler):
    """Prioritised fictitious self-play (Vinyals et al. 2019, AlphaStar)."""

    follows_scores: ClassVar[bool] = True

    def require_fit(self, game: Game) -> None:
        game.require_winners(type(self).__name__.lower())


class Hard(_ByScore):
    """Those that the agent scores least against: (1 - score) squared."""

    def weights(self, standings: Standings) -> np.ndarray:
        return (1 - standings.scores()) ** 2


class Even(_ByScore):
    """Those that match the agent evenly: score times (1 - score)."""

    def weights(self, standings: Standings) -> np.ndarray:
        scores = standings.scores()
        return scores * (1 - scores)


class Nash(Sampler):
    """The equilibrium of the snapshots' games against each other: PSRO (Lanctot et al. 2017)."""

    needs_payoffs: ClassVar[bool] = True

    def require_fit(self, game: Game) -> None:
        game.require_winners("nash")
        if len(game.sides) != 2:
            raise GameError(
                f"nash needs two players or teams, and {game.name} has {len(game.sides)}"
            )

    def weights(self, standings: Standings) -> np.ndarray:
        payoffs = standings.payoffs()
        # Where all draw, any mixture is an equilibrium; zero weights ask for the even one.
        return equilibrium(payoffs) if payoffs.any() else np.zeros(len(payoffs))


SAMPLERS = Registry(
    "sampler",
    "selfplay.league.matchmaking",
    latest="samplers:Latest",
    uniform="samplers:Recent",
    hard="samplers:Hard",
    even="samplers:Even",
    nash="samplers:Nash",
)
