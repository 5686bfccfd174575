"""Chooses between exact and sampled results."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from selfplay.evaluation.sampling import play_games, sampled_score
from selfplay.evaluation.scores import Score
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.players.policy import Policy
from selfplay.players.tabulated import Tabulator
from selfplay.players.uniform import Uniform
from selfplay.solvers.best_response import best_response
from selfplay.solvers.game_value import game_values
from selfplay.solvers.outcomes import outcome
from selfplay_envs.native import Floats

DEFAULT_GAMES = 1000
_REPEATED_QUESTIONS = 4000
_ROUNDING = 1e-12


class Entrant(NamedTuple):
    """A policy as it stood when entered. It has a strategy if it can be judged exactly."""

    policy: Policy
    strategy: Floats | None


class Judge:
    def __init__(self, game: Game) -> None:
        self.game = game
        self.graph = game.graph
        self._tabulate = Tabulator(self.graph) if self.graph else None

    def enter(self, policy: Policy, seats: tuple[int, ...] = (0, 1)) -> Entrant:
        if self._tabulate is None or not policy.is_exact:
            return Entrant(policy, None)
        if type(policy) is Uniform:
            return Entrant(policy, self._tabulate.graph.uniform)
        strategy = self._tabulate(policy, seats)
        if policy.is_python:
            # A function that draws its action at random would pass for one of its draws.
            repeats = math.ceil(_REPEATED_QUESTIONS / len(self._tabulate.graph.decisions[1]))
            for _ in range(repeats):
                if not np.allclose(strategy, self._tabulate(policy, seats), rtol=0, atol=1e-9):
                    return Entrant(policy, None)
        return Entrant(policy, strategy)

    def scores(
        self, own: Entrant, other: Entrant, seats: tuple[int, ...], games: int, random: Random
    ) -> list[Score]:
        """A score for each seat of `own`. If they must be sampled, the seats share `games`."""
        if self.graph and own.strategy is not None and other.strategy is not None:
            return [
                Score(seat, *outcome(self.graph, own.strategy, other.strategy, seat))
                for seat in seats
            ]
        each = math.ceil(games / len(seats))
        return [
            sampled_score(self.game, own.policy, other.policy, seat, each, random) for seat in seats
        ]

    def lead(self, own: Entrant, other: Entrant, games: int, random: Callable[[], Random]) -> float:
        """Half of the lead in return that `own` has, over both seats."""
        if self.graph and own.strategy is not None and other.strategy is not None:
            returns = [
                outcome(self.graph, first, second, seat).mean_return
                for first, second in (
                    (own.strategy, other.strategy),
                    (other.strategy, own.strategy),
                )
                for seat in ((0,) if self.graph.constant_sum else (0, 1))
            ]
            half = len(returns) // 2
            lead = (sum(returns[:half]) - sum(returns[half:])) / len(returns)
            return lead if abs(lead) > _ROUNDING else 0.0
        records = play_games(self.game, own.policy, other.policy, "alternate", games, random())
        return float((records["reward"] - records["other_reward"]).mean() / 2)

    def against_best_response(self, own: Entrant, seats: tuple[int, ...]) -> list[Score]:
        """Exact scores with exploitability, or none at all."""
        graph = self.graph
        if graph is None or own.strategy is None:
            return []
        scores = []
        for seat in seats:
            response, earned = best_response(graph, own.strategy, 1 - seat)
            gain = earned - game_values(graph)[1 - seat] if graph.constant_sum else math.nan
            results = outcome(graph, own.strategy, response, seat)
            scores.append(Score(seat, *results, exploitability=0.0 if gain < _ROUNDING else gain))
        return scores
