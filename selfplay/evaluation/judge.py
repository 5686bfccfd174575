"""Chooses between exact and sampled results."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from selfplay.algorithms.solvers.best_response import respond
from selfplay.algorithms.solvers.game_value import game_values
from selfplay.algorithms.solvers.outcomes import outcome, total_return
from selfplay.evaluation.sampling import sample_encounter
from selfplay.evaluation.scorecard import Encounter, Score, scores_of
from selfplay.games.game import Game
from selfplay.games.graph import Graph
from selfplay.games.random import Random
from selfplay.players.policy import Policy
from selfplay.players.tabulated import tabulate
from selfplay.players.uniform import Uniform
from selfplay_envs.native import Floats

DEFAULT_GAMES = 1000
_REPEATED_QUESTIONS = 4000
_ROUNDING = 1e-12

# Called only if games are played, since seeding takes a tenth as long as an exact evaluation.
Luck = Callable[[], Random]


class Tabulated(NamedTuple):
    """A policy as it stood when entered. It has a strategy if it can be judged exactly."""

    policy: Policy
    strategy: Floats | None


class Judge:
    def __init__(self, game: Game) -> None:
        self.game = game
        self.graph = game.graph

    def tabulate(
        self, policy: Policy, seats: tuple[int, ...] | None = None, pruned: bool = False
    ) -> Tabulated:
        """For the given seats, or all.

        A `pruned` strategy is quicker to find, and right in any game that it plays from the start.
        """
        graph = self.graph
        if graph is None or not policy.is_exact:
            return Tabulated(policy, None)
        if type(policy) is Uniform:
            return Tabulated(policy, graph.uniform)
        strategy = tabulate(graph, policy, seats, pruned and not policy.is_python)
        if policy.is_python:
            # A function that draws its action at random would pass for one of its draws.
            for _ in range(math.ceil(_REPEATED_QUESTIONS / len(graph.decisions[1]))):
                if not np.allclose(strategy, tabulate(graph, policy, seats), rtol=0, atol=1e-9):
                    return Tabulated(policy, None)
        return Tabulated(policy, strategy)

    def meet(
        self,
        own: Tabulated,
        others: Sequence[Tabulated],
        seats: Sequence[int],
        games: int,
        luck: Luck,
    ) -> list[Encounter]:
        """A meeting with `own` in each of the seats. `others` take those after it; one takes all.

        The results are computed if everyone has a strategy. Otherwise the seats share `games`.
        """
        strategies = [each.strategy for each in others if each.strategy is not None]
        if self.graph and own.strategy is not None and len(strategies) == len(others):
            return [self._compute(self.graph, own.strategy, strategies, seat) for seat in seats]
        policies, random = [each.policy for each in others], luck()
        share = math.ceil(games / len(seats))
        met = (sample_encounter(self.game, own.policy, policies, s, share, random) for s in seats)
        return [each._replace(score=self._telling(each.score)) for each in met]

    def _compute(self, graph: Graph, own: Floats, others: Sequence[Floats], seat: int) -> Encounter:
        result = outcome(graph, own, _around(graph, seat, others), seat)
        score, lead = self._telling(Score(seat, *result[:-1])), result.lead
        return Encounter(score, lead if abs(lead) > _ROUNDING else 0.0, 0)

    def _telling(self, score: Score) -> Score:
        """Where all are paid alike, every game is a draw, which says nothing."""
        if self.game.paid_alike and score.draw == 1:
            return score._replace(win=math.nan, draw=math.nan, loss=math.nan)
        return score

    def with_itself(self, own: Tabulated, games: int, luck: Luck) -> list[Score]:
        """None, unless the game pays all alike: elsewhere this says nothing of its strength."""
        return scores_of(self.meet(own, [own], (0,), games, luck)) if self.game.paid_alike else []

    def against_best_response(self, own: Tabulated, seats: tuple[int, ...]) -> list[Score]:
        """Exact scores, or none at all. The responder sits next; `own` holds every other seat."""
        graph = self.graph
        if graph is None or own.strategy is None or self.game.flaw:
            return []
        everywhere = own if len(seats) == graph.seats else self.tabulate(own.policy, pruned=True)
        strategy = everywhere.strategy
        if strategy is None:
            return []
        responses = np.empty_like(strategy)  # no two seats share an edge
        earned = [
            respond(graph, strategy, [s], responses, pruned=True) for s in self.game.every_seat
        ]
        nash_conv = _gain(sum(earned) - total_return(graph, strategy))
        scores = []
        for seat in seats:
            responder, gain = (seat + 1) % graph.seats, math.nan
            if graph.has_value:
                gain = _gain(earned[responder] - game_values(graph)[responder])
            results = outcome(graph, responses, strategy, responder, viewer=seat)[:-1]
            score = Score(seat, *results, exploitability=gain, nash_conv=nash_conv)
            scores.append(self._telling(score))
        return scores


def _gain(difference: float) -> float:
    return 0.0 if difference < _ROUNDING else difference


def _around(graph: Graph, seat: int, strategies: Sequence[Floats]) -> Floats:
    """One strategy for the seats after `seat`."""
    table = strategies[0]
    for place, strategy in enumerate(strategies[1:], 2):
        table = np.where(graph.edge_movers == (seat + place) % graph.seats, strategy, table)
    return table
