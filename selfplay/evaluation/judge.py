"""Chooses between exact and sampled results."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selfplay.evaluation.sampling import sample_encounter
from selfplay.evaluation.scores import Encounter, Score
from selfplay.games.game import Game
from selfplay.games.graph import Graph
from selfplay.games.random import Random
from selfplay.players.policy import Policy
from selfplay.players.tabulated import tabulate
from selfplay.players.uniform import Uniform
from selfplay.solvers.best_response import best_response
from selfplay.solvers.game_value import game_values
from selfplay.solvers.outcomes import outcome, total_return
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

    def enter(
        self, policy: Policy, seats: tuple[int, ...] | None = None, pruned: bool = False
    ) -> Entrant:
        """For the given seats, or all.

        A `pruned` strategy is quicker to find, and right in any game that it plays from the start.
        """
        graph = self.graph
        if graph is None or not policy.is_exact:
            return Entrant(policy, None)
        if type(policy) is Uniform:
            return Entrant(policy, graph.uniform)
        strategy = tabulate(graph, policy, seats, pruned and not policy.is_python)
        if policy.is_python:
            # A function that draws its action at random would pass for one of its draws.
            for _ in range(math.ceil(_REPEATED_QUESTIONS / len(graph.decisions[1]))):
                if not np.allclose(strategy, tabulate(graph, policy, seats), rtol=0, atol=1e-9):
                    return Entrant(policy, None)
        return Entrant(policy, strategy)

    def meet(
        self, own: Entrant, others: Sequence[Entrant], seat: int, games: int, random: Random
    ) -> Encounter:
        """`others` take the seats after `seat` in turn; one takes them all.

        The result is computed if everyone has a strategy. Otherwise `games` are played.
        """
        strategies = [each.strategy for each in others if each.strategy is not None]
        if self.graph and own.strategy is not None and len(strategies) == len(others):
            table = _around(self.graph, seat, strategies)
            result = outcome(self.graph, own.strategy, table, seat)
            lead = result.lead if abs(result.lead) > _ROUNDING else 0.0
            encounter = Encounter(Score(seat, *result[:-1]), lead, 0)
        else:
            policies = [each.policy for each in others]
            encounter = sample_encounter(self.game, own.policy, policies, seat, games, random)
        return encounter._replace(score=self._telling(encounter.score))

    def _telling(self, score: Score) -> Score:
        """Where all are paid alike, every game is a draw, which says nothing."""
        if self.game.paid_alike and score.draw == 1:
            return score._replace(win=math.nan, draw=math.nan, loss=math.nan)
        return score

    def in_seats(
        self,
        own: Entrant,
        others: Sequence[Entrant],
        seats: Sequence[int],
        games: int,
        random: Random,
    ) -> list[Encounter]:
        """A meeting in each of the seats, which share `games`."""
        each = math.ceil(games / len(seats))
        return [self.meet(own, others, seat, each, random) for seat in seats]

    def scores(
        self, own: Entrant, other: Entrant, seats: Sequence[int], games: int, random: Random
    ) -> list[Score]:
        return [each.score for each in self.in_seats(own, [other], seats, games, random)]

    def with_itself(self, own: Entrant, games: int, random: Random) -> list[Score]:
        """For a game that pays all alike: elsewhere this says nothing of its strength."""
        return self.scores(own, own, (0,), games, random)

    def against_best_response(self, own: Entrant, seats: tuple[int, ...]) -> list[Score]:
        """Exact scores, or none at all. The responder sits next; `own` holds every other seat."""
        graph = self.graph
        if graph is None or own.strategy is None or self.game.flaw:
            return []
        everywhere = own if len(seats) == graph.seats else self.enter(own.policy, pruned=True)
        strategy = everywhere.strategy
        if strategy is None:
            return []
        responses = [
            best_response(graph, strategy, seat, pruned=True) for seat in self.game.every_seat
        ]
        nash_conv = _gain(sum(earned for _, earned in responses) - total_return(graph, strategy))
        scores = []
        for seat in seats:
            responder = (seat + 1) % graph.seats
            response, earned = responses[responder]
            gain = _gain(earned - game_values(graph)[responder]) if graph.has_value else math.nan
            results = outcome(graph, strategy, response, seat)[:-1]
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
