"""Who meets whom once training is over, and for how many games.

Nothing here looks at a result or a clock. All the agents of one seed meet the same opponents, so
seeds of equal curricula stay exchangeable. No job has more than a fixed number of meetings, and
their games are a fixed share of those that it has played.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from random import Random
from typing import NamedTuple

import numpy as np

from selfplay.evaluation.meetings import EVERY_SIDE, RANDOM, Pairing, PlayerId
from selfplay.runtime.storage.run_folder import Job

MOST_ROUNDS = 4  # in each, a job meets one other seed of a panel of agents
MOST_IN_A_PANEL = 6
_CROSS_PLAY_SHARE, _RATING_SHARE = 0.05, 0.03
_MOST_CROSS_PLAY_GAMES, _MOST_RATING_GAMES = 4000, 6000
_FEWEST_GAMES_A_MEETING = 10
_FEWEST_RATED, _MOST_RATED = 2, 8

# Meetings that share their few agents, which a worker loads once.
Batch = list[Pairing]


class Pairings(NamedTuple):
    """The pairings of one side, or of every side together."""

    finished: Mapping[Job, int]  # the games that each job trained for
    played: Mapping[str, float]  # each agent's games in a job, in training and evaluation
    games: int | None  # for each job, if the user chose the number
    agents: Sequence[str]  # those that hold the side
    opponents: Sequence[str]  # those that can hold all the other sides
    side: str = EVERY_SIDE

    def across(self) -> Iterator[Batch]:
        """The finished agents against other seeds of the opponents.

        Round r takes the seed r places on, as agents of one seed may have trained together. With
        only one seed there is no other, so its agents meet each other.
        """
        seeds, panels = sorted({job.seed for job in self.finished}), _panels(self.opponents)
        others, count = len(seeds) - 1, len(panels)
        rounds = min(MOST_ROUNDS, max(others, 1) * count)

        def pairing(a: PlayerId, b: PlayerId) -> Pairing:
            # The lesser of the two, as an agent that played few games is likely to be a slow one.
            share = _CROSS_PLAY_SHARE * min(self.played[a.name], self.played[b.name])
            in_all = self.games or min(share, _MOST_CROSS_PLAY_GAMES)
            return Pairing(
                a, b, math.ceil(in_all * count / (rounds * len(self.opponents))), self.side
            )

        for (place, seed), number in product(enumerate(seeds), range(rounds)):
            step = 1 + (number // count + number % count) % others if others else 0
            panel = panels[(place * rounds + number) % count]
            facing = self._finished(panel, seeds[(place + step) % len(seeds)])
            for agents in _panels(self.agents):
                yield [pairing(a, b) for a in self._finished(agents, seed) for b in facing]

    def _finished(self, agents: list[str], seed: int) -> list[PlayerId]:
        return [PlayerId(name, seed, self.finished[Job(name, seed)]) for name in agents]

    def through_training(self, own: Sequence[PlayerId], facing: Sequence[PlayerId]) -> Batch:
        """A round robin among random and as many of a job's snapshots as its games allow.

        On a single side, or `facing` another job, they meet those snapshots and not each other.
        """
        share = _RATING_SHARE * self.played[own[0].name]
        in_all = self.games or min(share, _MOST_RATING_GAMES)
        for count in range(min(len(own), _MOST_RATED), _FEWEST_RATED - 1, -1):
            players, opponents = ([RANDOM, *_spaced(each, count)] for each in (own, facing))
            if self.side != EVERY_SIDE:
                pairs = list(product(players, opponents))
            elif own == facing:
                pairs = [(a, b) for b, a in combinations(players, 2)]
            else:
                pairs = list(product(players[1:], opponents))
            if (games := int(in_all / len(pairs))) >= _FEWEST_GAMES_A_MEETING:
                return [Pairing(a, b, games, self.side) for a, b in pairs]
        return []


def _panels(agents: Sequence[str]) -> list[list[str]]:
    """Neighbours in a sweep are alike, and each panel should be like the whole field."""
    shuffled, count = sorted(agents), math.ceil(len(agents) / MOST_IN_A_PANEL)
    Random(0).shuffle(shuffled)
    return [shuffled[start::count] for start in range(count)]


def _spaced(players: Sequence[PlayerId], count: int) -> list[PlayerId]:
    places = np.linspace(0, len(players) - 1, count).round().astype(int)
    return [players[place] for place in np.unique(places)]
