"""An agent that plays as a mixture of its past snapshots."""

import numpy as np

from selfplay.algorithms.solvers.mixture import mix
from selfplay.arrays import Arrays
from selfplay.errors import GameError, SpecError
from selfplay.games.game import Game
from selfplay.league.matchmaking.opponents.opponent import Opponent
from selfplay.league.matchmaking.opponents.pools import Past
from selfplay.league.matchmaking.samplers import Nash, Recent
from selfplay.options import located
from selfplay.players.tabulated import StrategyPolicy

_WEIGHTS = {"average": Recent, "nash": Nash}


class Mixture:
    def __init__(self, kind: str, game: Game, opponents: list[Opponent]) -> None:
        pools = [each for each in opponents if isinstance(each, Past)]
        if len(pools) != 1:
            raise SpecError("mixture: needs exactly one `past` among the agent's opponents")
        self._pool = pools[0]
        self._graph = game.require_solvable("mixture")
        if not self._pool.context.agent.learner.policy().is_exact:
            raise SpecError("mixture: needs exact probabilities, which an agent with memory lacks")
        self._sampler = _WEIGHTS[kind]()
        with located("mixture"):
            self._sampler.require_fit(game)

    def policy(self) -> StrategyPolicy:
        pool = self._pool
        weights = self._sampler.probabilities(pool)
        strategies = []
        for place in np.flatnonzero(weights).tolist():
            strategy = pool.tabulated(pool.members[place]).strategy
            if strategy is None:
                raise GameError("mixture: needs snapshots that have exact probabilities")
            strategies.append(strategy)
        return StrategyPolicy(self._graph, mix(self._graph, strategies, weights[weights > 0]))

    def export(self) -> Arrays:
        # Before training too, so that the agent's stand-in in a plan is a mixture like itself.
        self._pool.enter()
        return self.policy().export()
