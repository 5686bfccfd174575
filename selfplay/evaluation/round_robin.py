"""The meetings of a tournament or a ladder, whose players may each have several seeds."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from selfplay.arena.seating import seated_sides
from selfplay.evaluation.judge import Judge, Tabulated
from selfplay.evaluation.meetings import (
    EVERY_SIDE,
    A,
    B,
    Pairing,
    PlayerId,
    play_meetings,
    reversed_meetings,
    sides_with,
)
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.players.policy import Policy


class Competitor(NamedTuple):
    """A player, or an agent of a run, which has a policy for each seed."""

    policies: Sequence[Callable[[], Policy]]  # each is loaded when its turn comes
    seats: tuple[int, ...]  # those that it has learned
    is_curriculum: bool = False  # its policies are a sample of what its training produces
    group: Hashable = None  # the same for agents that trained together


def single(policy: Policy, seats: tuple[int, ...]) -> Competitor:
    return Competitor([lambda: policy], seats)


def games_of_a_pair(game: Game, asked: Fraction | int) -> int:
    """Rounded up, so that each of the two plays as many games on each side."""
    seatings = 2 if len(game.sides) == 2 else 2 * len(seated_sides(game))
    return seatings * math.ceil(asked / seatings)


class RoundRobin(NamedTuple):
    judge: Judge
    games: int  # for each pair that cannot be computed, shared among sides and seeds
    seed: int
    by_side: bool  # whether each side gets its own figures

    def play(
        self, players: Mapping[str, Competitor], pairs: Sequence[tuple[str, str]], step: int = 1
    ) -> pd.DataFrame:
        """The meetings of these ordered pairs, each with its `round` and `weight`.

        Agents of one seed may have trained together, so each meets the seed `step` places on.
        """
        counts = {name: len(player.policies) for name, player in players.items()}
        tables = []

        @lru_cache(maxsize=3 * len(players))  # the seeds of this round, and of the last
        def load(who: PlayerId) -> Tabulated:
            return self.judge.tabulate(players[who.name].policies[who.seed](), pruned=True)

        for number, (share, seeds) in enumerate(_rounds(counts)):
            pairings = [
                Pairing(PlayerId(a, seeds[a]), PlayerId(b, (seeds[b] + step) % counts[b]), *seating)
                for a, b in pairs
                for seating in self._seatings(players[a], players[b], share)
            ]
            played = play_meetings(self.judge, pairings, load, partial(self._random, number))
            tables.append(played.assign(round=number, weight=float(share)))
        meetings = pd.concat(tables, ignore_index=True)
        # Two players that repeat one game tell nothing new when they meet again.
        repeats = meetings["samples"] < meetings["games"]
        is_replay = repeats & meetings.duplicated([*A, *B, "side"])
        return meetings.assign(samples=meetings["samples"].mask(is_replay, 0))

    def _random(self, round_number: int, _pairing: Pairing) -> Random:
        """Every pair has the same luck, so that copies of a player have the same results."""
        return Random(self.seed, "tournament", round_number)

    def _seatings(self, a: Competitor, b: Competitor, share: Fraction) -> list[tuple[int, str]]:
        """The games and a's side, for each meeting of a with b in one round."""
        game = self.judge.game
        games, names = games_of_a_pair(game, self.games * share) // 2, game.sides.names
        if len(names) != 2 and not self.by_side:
            return [(games, EVERY_SIDE)]
        # With two sides, a's games on the second are b's games on the first.
        held = names[:1] if len(names) == 2 else names
        return [
            (games // len(held), side)
            for side in held
            if side in sides_with(game, a.seats) and {side, *sides_with(game, b.seats)} == {*names}
        ]

    def for_each_side(self, meetings: pd.DataFrame) -> pd.DataFrame:
        """The results of each player on each side that it has held."""
        names = self.judge.game.sides.names
        if len(names) != 2:
            return meetings
        second = reversed_meetings(meetings).assign(side=names[1])
        return pd.concat([meetings, second], ignore_index=True)


def over_every_side(meetings: pd.DataFrame) -> pd.DataFrame:
    """Each meeting of two different players, once as each of them saw it."""
    others = meetings[meetings["a"] != meetings["b"]]
    return pd.concat([others, reversed_meetings(others)], ignore_index=True).assign(side=EVERY_SIDE)


def _rounds(counts: Mapping[str, int]) -> Iterator[tuple[Fraction, dict[str, int]]]:
    """Each round's share of the games, and the seed that each player fields in it.

    A player's seeds get equal shares, however many the other players have.
    """
    changes = sorted({Fraction(done, n) for n in counts.values() for done in range(n + 1)})
    for start, end in pairwise(changes):
        yield end - start, {name: int(start * count) for name, count in counts.items()}
