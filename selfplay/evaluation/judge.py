"""How good a policy is: computed where the game has a graph, and sampled elsewhere."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from selfplay.algorithms.solvers.best_response import best_response, respond
from selfplay.algorithms.solvers.game_value import game_values
from selfplay.algorithms.solvers.outcomes import Outcome, outcome, total_return, with_seats
from selfplay.arena.seating import seated_sides
from selfplay.evaluation.sampling import has_luck_to_cancel, play_games, scorecard_of
from selfplay.evaluation.scorecard import Scorecard, average
from selfplay.games.game import Game
from selfplay.games.graph import Graph
from selfplay.games.random import Random
from selfplay.players.policy import Policy
from selfplay.players.tabulated import tabulate
from selfplay.players.uniform import Uniform
from selfplay_envs.native import Floats

_REPEATED_QUESTIONS = 4000
_ROUNDING = 1e-12

# Makes the same random stream at every call, so that each side gets the same deals. It is called
# only if games are played, since seeding takes a tenth as long as an exact evaluation.
MakeRandom = Callable[[], Random]


class Tabulated(NamedTuple):
    """A policy, and its probabilities over the game's graph if it can be judged exactly."""

    policy: Policy
    strategy: Floats | None


class Judge:
    """Seats policies side against side. In a cooperative game, the others are the partners."""

    def __init__(self, game: Game, opening: int = 0) -> None:
        """With an `opening` of so many random moves, nothing is computed exactly."""
        self.game, self.opening = game, opening
        self.graph = None if opening else game.graph
        self._seated = seated_sides(game).seats

    def tabulate(
        self, policy: Policy, seats: tuple[int, ...] | None = None, pruned: bool = False
    ) -> Tabulated:
        """The policy as it stands now, in the given seats or in all.

        A `pruned` strategy is quicker to find, and right in any game that it plays from the start.
        """
        graph = self.graph
        if graph is None or not policy.is_exact:
            return Tabulated(policy, None)
        if type(policy) is Uniform:
            return Tabulated(policy, graph.uniform)
        if self.game.sides.is_cooperative:
            seats = None  # it will be its own partner too
        strategy = tabulate(graph, policy, seats, pruned and not policy.is_python)
        if policy.is_python:
            # A function that draws its action at random would pass for one of its draws.
            for _ in range(math.ceil(_REPEATED_QUESTIONS / len(graph.decisions[1]))):
                if not np.allclose(strategy, tabulate(graph, policy, seats), rtol=0, atol=1e-9):
                    return Tabulated(policy, None)
        return Tabulated(policy, strategy)

    def assess(
        self,
        own: Tabulated,
        opponents: Mapping[str, Tabulated],
        seats: tuple[int, ...],
        games: int,
        random: Callable[[str], Random],
        with_best_response: bool = True,
    ) -> dict[str, list[Scorecard]]:
        """The results against each opponent, and then those with "self" and "best_response".

        Only in a cooperative game does play with itself say anything of a policy's strength.
        """
        cards = {
            label: self.meet(own, [other], seats, games, partial(random, label))
            for label, other in opponents.items()
        }
        with_itself = partial(self.meet, own, [own], (0,), games, partial(random, "self"))
        cards["self"] = with_itself() if self.game.sides.is_cooperative else []
        cards["best_response"] = (
            self.against_best_response(own, seats) if with_best_response else []
        )
        return cards

    def meet(
        self,
        own: Tabulated,
        others: Sequence[Tabulated],
        seats: Sequence[int],
        games: int,
        random: MakeRandom,
    ) -> list[Scorecard]:
        """A scorecard for `own` on each side that has one of `seats`.

        One of `others` takes all the other sides, or several take them in turn. The results are
        computed if everyone has a strategy. Otherwise the sides share the `games`, and each gets
        the same deals if that cancels luck.
        """
        sides = self._sides_with(seats)
        strategies = [each.strategy for each in others if each.strategy is not None]
        if self.graph and own.strategy is not None and len(strategies) == len(others):
            return [self._compute(self.graph, own.strategy, strategies, side) for side in sides]
        policies, deals = [each.policy for each in others], math.ceil(games / len(sides))
        play = partial(play_games, self.game, own.policy, policies, opening=self.opening)
        if has_luck_to_cancel(self.game, self.opening):
            played = [play(self._seated[side][0], deals, random()) for side in sides]
        else:
            stream = random()
            played = [play(self._seated[side][0], deals, stream) for side in sides]
            for place, records in enumerate(played):
                records["deal"] += place * deals
        return [self._wins_if_any(scorecard_of(self.game, records)) for records in played]

    def lead(
        self, own: Tabulated, other: Tabulated, games: int, random: MakeRandom, seats: Sequence[int]
    ) -> float:
        """By how much `own` earns more than the mean of all the sides, over those of `seats`."""
        return _rounded(average(self.meet(own, [other], seats, games, random), "lead"))

    def _sides_with(self, seats: Sequence[int]) -> list[int]:
        return [side for side, held in enumerate(self._seated) if set(held) & set(seats)]

    def _seats_after(self, side: int, places: int) -> tuple[int, ...]:
        return self._seated[(side + places) % len(self._seated)]

    def _compute(self, graph: Graph, own: Floats, others: Sequence[Floats], side: int) -> Scorecard:
        seat, *partners = self._seated[side]
        table = with_seats(graph, others[0], partners, own) if partners else others[0]
        for place, strategy in enumerate(others[1:], 2):
            table = with_seats(graph, table, self._seats_after(side, place), strategy)
        return self._exact_card(seat, outcome(graph, own, table, seat, sides=self.game.sides))

    def _exact_card(self, seat: int, results: Outcome) -> Scorecard:
        name = self.game.sides.names[self.game.sides.of_seat[seat]]
        return self._wins_if_any(
            Scorecard(seat, name, *results._replace(lead=_rounded(results.lead)))
        )

    def _wins_if_any(self, card: Scorecard) -> Scorecard:
        """Nobody wins or loses a cooperative game."""
        if self.game.sides.is_cooperative:
            return card._replace(win=math.nan, draw=math.nan, loss=math.nan)
        return card

    def against_best_response(self, own: Tabulated, seats: tuple[int, ...]) -> list[Scorecard]:
        """Exact results, or none at all. The next side responds, and `own` holds every other.

        NashConv adds up what each seat can gain for its side while its partners play as before.
        """
        graph, game = self.graph, self.game
        if graph is None or own.strategy is None or game.flaw:
            return []
        everywhere = own if len(seats) == graph.seats else self.tabulate(own.policy, pruned=True)
        strategy, sides = everywhere.strategy, game.sides
        if strategy is None:
            return []
        responses = np.empty_like(strategy)  # no two seats share an edge
        earned = [respond(graph, strategy, [s], responses, True, sides) for s in game.every_seat]
        nash_conv = _gain(sum(earned) - total_return(graph, strategy))
        cards = []
        for side in self._sides_with(seats):
            seat, responders, gain = self._seated[side][0], self._seats_after(side, 1), math.nan
            first, response, others = responders[0], responses, strategy
            if len(responders) > 1:
                response = others = best_response(graph, strategy, first, sides)[0]
            elif graph.has_value and not sides.is_cooperative:
                gain = _gain(earned[first] - game_values(graph)[first])
            card = self._exact_card(seat, outcome(graph, response, others, first, seat, sides))
            cards.append(card._replace(exploitability=gain, nash_conv=nash_conv))
        return cards


def _rounded(lead: float) -> float:
    return lead if abs(lead) > _ROUNDING else 0.0


def _gain(difference: float) -> float:
    return max(0.0, _rounded(difference))
