"""The exact exploiter as an opponent."""

import numpy as np

from selfplay.algorithms.solvers.best_response import best_response
from selfplay.arena.seating import seats_facing
from selfplay.arrays import Arrays, checked, require_distributions
from selfplay.errors import GameError
from selfplay.league.matchmaking.opponents.opponent import Opponent, Trainee, next_multiple
from selfplay.options import Count, Options
from selfplay.players.tabulated import StrategyPolicy

_MOST_UPDATES = 1000


class BestResponseOptions(Options):
    every: Count | None = None


class BestResponse(Opponent):
    """The exact exploiter of the agent's current policy, recomputed `every` so many games."""

    Options = BestResponseOptions

    def __init__(self, trainee: Trainee, options: BestResponseOptions) -> None:
        self._trainee = trainee
        self._graph = graph = trainee.game.require_solvable("best_response")
        if not trainee.learner.policy().is_exact:
            raise GameError("best_response needs an agent with exact probabilities; use exploiter")
        self._every = options.every or trainee.spaced(max(100, trainee.budget // _MOST_UPDATES))
        self._policy = StrategyPolicy(graph, graph.uniform.copy())
        super().__init__(trainee.game, self._policy)

    def next_update(self, games: int) -> int:
        return next_multiple(games, self._every)

    def enter(self, games: int) -> None:
        self.update(games)

    def update(self, games: int) -> None:
        trainee = self._trainee
        strategy = trainee.judge.tabulate(trainee.learner.policy()).strategy
        if strategy is None:
            raise GameError("best_response needs a policy that gives the same answer twice")
        for seat in seats_facing(trainee.seats, trainee.game):
            response = best_response(self._graph, strategy, seat, trainee.game.sides)[0]
            np.copyto(self._policy.strategy, response, where=self._graph.edge_movers == seat)

    def export(self) -> Arrays:
        return {"strategy": self._policy.strategy}

    def restore(self, arrays: Arrays) -> None:
        strategy = checked(arrays, "strategy", np.float64, self._graph.uniform.shape, 0)
        moves = np.diff(self._graph.first_edge)
        require_distributions(strategy, self._graph.first_edge[:-1][moves > 0], moves[moves > 0])
        self._policy.strategy = strategy
