"""The exact exploiter as an opponent."""

import numpy as np

from selfplay.algorithms.solvers.best_response import best_response
from selfplay.arena.seating import seats_facing
from selfplay.arrays import Arrays, checked, require_distributions
from selfplay.errors import GameError
from selfplay.league.file.schema import Interval
from selfplay.league.matchmaking.context import Context
from selfplay.league.matchmaking.opponents.opponent import Facts, Opponent
from selfplay.options import Options
from selfplay.players.tabulated import StrategyPolicy

_MOST_UPDATES = 1000
_FEWEST_GAMES = 100  # between updates


class BestResponseOptions(Options):
    every: Interval | None = None


class BestResponse(Opponent):
    """The exact exploiter of the agent's current policy, recomputed `every` so often."""

    Options = BestResponseOptions

    def __init__(self, context: Context, options: BestResponseOptions) -> None:
        self._graph = graph = context.game.require_solvable("best_response")
        if not context.agent.learner.policy().is_exact:
            raise GameError("best_response needs an agent with exact probabilities; use exploiter")
        context.clock.require_whole("every", options.every)
        self._every = options.every
        self._policy = StrategyPolicy(graph, graph.uniform.copy())
        super().__init__(context, self._policy)

    def next_update(self) -> float:
        context, clock = self.context, self.context.clock
        usual = max(context.interval(_FEWEST_GAMES), clock.part(_MOST_UPDATES))
        return clock.next(self._every or usual)

    def enter(self) -> None:
        self.update()

    def update(self) -> None:
        agent, game = self.context.agent, self.context.game
        strategy = self.context.judge.tabulate(agent.learner.policy()).strategy
        if strategy is None:
            raise GameError("best_response needs a policy that gives the same answer twice")
        for seat in seats_facing(agent.seats, game):
            response = best_response(self._graph, strategy, seat, game.sides)[0]
            np.copyto(self._policy.strategy, response, where=self._graph.edge_movers == seat)

    def export(self) -> tuple[Facts, Arrays]:
        facts, arrays = super().export()
        return facts, arrays | {"strategy": self._policy.strategy}

    def restore(self, facts: Facts, arrays: Arrays) -> None:
        strategy = checked(arrays, "strategy", np.float64, self._graph.uniform.shape, 0)
        moves = np.diff(self._graph.first_edge)
        require_distributions(strategy, self._graph.first_edge[:-1][moves > 0], moves[moves > 0])
        self._policy.strategy = strategy
        super().restore(facts, arrays)
