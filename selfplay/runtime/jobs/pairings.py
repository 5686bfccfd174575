"""Who meets whom once training is over, and for how many games.

Nothing here looks at a result or a clock. All the agents of one seed meet the same opponents, so
seeds of equal curricula stay exchangeable; and no job has more than a fixed number of meetings.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from random import Random
from typing import NamedTuple

import numpy as np

from selfplay.runtime.runs.cross_play import ANCHOR
from selfplay.runtime.storage.run_folder import Job

MOST_ROUNDS = 4  # in each, a job meets one other seed of a group of agents
MOST_IN_A_GROUP = 6
# Of the games that a job has played in training and evaluation.
_CROSS_PLAY_SHARE, _RATING_SHARE = 0.05, 0.03
_MOST_CROSS_PLAY_GAMES, _MOST_RATING_GAMES = 4000, 6000
_FEWEST_GAMES_A_MEETING = 10
_FEWEST_RATED, _MOST_RATED = 2, 8


class Version(NamedTuple):
    """An agent as it stood after so many games."""

    agent: str
    seed: int
    games: int


class Pairing(NamedTuple):
    a: Version
    b: Version
    games: int
    own_past: bool = False


# Meetings that share their few agents, which a worker loads once.
Session = list[Pairing]


def cross_play_sessions(
    finished: Mapping[Job, int], played: Mapping[str, float], games: int | None, most_rounds: int
) -> Iterator[Session]:
    """`played` has each agent's games in a job; `games` is for each job, if the user chose it.

    Round r takes the seed r places on, as agents of one seed may have trained together. With only
    one seed there is no other, so its agents meet each other.
    """
    agents, seeds = sorted(played), sorted({job.seed for job in finished})
    # Neighbours in a sweep are alike, and a group should be like the whole field.
    Random(0).shuffle(agents)
    count = math.ceil(len(agents) / MOST_IN_A_GROUP)
    groups = [agents[start::count] for start in range(count)]
    others = len(seeds) - 1
    rounds = min(most_rounds, max(others, 1) * count)

    def versions(names: list[str], seed: int) -> list[Version]:
        return [Version(name, seed, finished[Job(name, seed)]) for name in names]

    def games_of(a: Version, b: Version) -> int:
        # The lesser of the two, as an agent that played few games is likely to be a slow one.
        afforded = _CROSS_PLAY_SHARE * min(played[a.agent], played[b.agent])
        in_all = games or min(afforded, _MOST_CROSS_PLAY_GAMES)
        return math.ceil(in_all * count / (rounds * len(agents)))

    for place, seed in enumerate(seeds):
        for number in range(rounds):
            step = 1 + (number // count + number % count) % others if others else 0
            opposing = groups[(place * rounds + number) % count]
            facing = versions(opposing, seeds[(place + step) % len(seeds)])
            for group in groups:
                yield [Pairing(a, b, games_of(a, b)) for a in versions(group, seed) for b in facing]


def rating_session(job: Job, kept: Sequence[int], played: float, games: int | None) -> Session:
    """A round robin among random and as many of the job's agents, by their games, as it affords."""
    in_all = games or min(_RATING_SHARE * played, _MOST_RATING_GAMES)
    for count in range(min(len(kept), _MOST_RATED), _FEWEST_RATED - 1, -1):
        each = int(in_all / math.comb(count + 1, 2))
        if each >= _FEWEST_GAMES_A_MEETING:
            chosen = np.linspace(0, len(kept) - 1, count).round().astype(int)
            players = [Version(*ANCHOR), *(Version(*job, kept[place]) for place in chosen)]
            return [Pairing(a, b, each, own_past=True) for b, a in combinations(players, 2)]
    return []


def loaded_in(session: Session) -> set[Version]:
    return {who for pairing in session for who in pairing[:2] if who != ANCHOR}
