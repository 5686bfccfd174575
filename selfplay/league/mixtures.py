"""An agent that plays as a mixture of its past snapshots."""

import numpy as np

from selfplay.errors import GameError, SpecError
from selfplay.league.opponents.opponent import Opponent
from selfplay.league.opponents.pools import Past
from selfplay.league.samplers.by_age import Uniform
from selfplay.league.samplers.nash import Nash
from selfplay.players.tabulated import StrategyPolicy
from selfplay.solvers.mixture import mix
from selfplay.values.store import Arrays

_WEIGHTS = {"average": Uniform, "nash": Nash}


class Mixture:
    def __init__(self, kind: str, opponents: list[Opponent]) -> None:
        pools = [opponent for opponent in opponents if isinstance(opponent, Past)]
        if len(pools) != 1:
            raise SpecError("mixture: needs exactly one `past` among the agent's opponents")
        self._pool = pools[0]
        self._graph = self._pool.trainee.game.require_graph("mixture")
        self._sampler = _WEIGHTS[kind]()

    def policy(self) -> StrategyPolicy:
        pool = self._pool
        weights = self._sampler.probabilities(pool)
        strategies = []
        for place in np.flatnonzero(weights):
            strategy = pool.entrant(pool.members[place]).strategy
            if strategy is None:
                raise GameError("mixture: needs snapshots that have exact probabilities")
            strategies.append(strategy)
        return StrategyPolicy(self._graph, mix(self._graph, strategies, weights[weights > 0]))

    def export(self) -> Arrays:
        return self.policy().export() if self._pool.members else {}
