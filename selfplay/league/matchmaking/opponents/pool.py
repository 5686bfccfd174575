"""Frozen policies, the agent's running results against them, and theirs against each other."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from selfplay.algorithms.learner import Learner
from selfplay.arena.roster import running_shares
from selfplay.arrays import Arrays, checked, nested, require, within
from selfplay.evaluation.judge import Tabulated
from selfplay.games.turn import DRAW, LOSS, WIN
from selfplay.league.matchmaking.opponents.opponent import Opponent, Trainee, next_multiple
from selfplay.league.matchmaking.samplers import SAMPLERS
from selfplay.notation import Spec, SpecOption
from selfplay.options import Count, Options, Share, located
from selfplay.players.policy import Actor, Policy
from selfplay.players.random_moves import EpsilonRandom

_FEWEST_GAMES = 8  # a score is a half until this many games back it
_HALF_LIFE_PER_MEMBER = 50
_LONGEST_REFRESH = 1000
_PAYOFF_GAMES = 50


class PoolOptions(Options):
    every: Count | None = None
    keep: Count = 20
    sampler: SpecOption = Spec("uniform")
    epsilon: Share = 0.0

    def interval(self, budget: int) -> int:
        return self.every or max(1, budget // self.keep)


@dataclass
class Member:
    joined: int
    arrays: Arrays
    policy: Policy
    entrant: Tabulated | None = None


def _by_member(tally: np.ndarray) -> np.ndarray:
    return np.einsum("msr->mr", tally[..., : LOSS + 1])  # four times as fast as `sum` on this axis


class Pool(Opponent):
    """Subclasses write `recruit`. When the pool is full, the oldest member leaves."""

    def __init__(self, trainee: Trainee, options: PoolOptions, learner: Learner) -> None:
        """`learner` thaws what `recruit` gives."""
        super().__init__(trainee.game)
        self.trainee, self.learner = trainee, learner
        self.keep, self.epsilon = options.keep, options.epsilon
        self.every = options.interval(trainee.budget)
        with located("sampler"):
            self.sampler = SAMPLERS.find(options.sampler.name).check(options.sampler.options)
            self.sampler.require_fit(trainee.game)
        self.members: list[Member] = []
        self._results = np.zeros((0, 3))  # [member, result], with old games decayed
        self._heard = np.zeros((0, 3))  # the running tally when the weights were last set
        # The snapshots of those at the head of the roster who have left, and are no longer drawn.
        self.leaving: list[int | None] = []
        self._weighed_at = 0
        self._payoffs = np.zeros((0, 0))  # among the oldest members; the rest are not yet played

    def recruit(self, games: int) -> Arrays:
        raise NotImplementedError

    def actors(self) -> list[Actor]:
        return [self.learner.policy()]

    def snapshots(self) -> list[int | None]:
        return [*self.leaving, *(member.joined for member in self.members)]

    def next_update(self, games: int) -> int:
        recruiting = next_multiple(games, self.every)
        if self.sampler.follows_scores:
            return min(recruiting, next_multiple(games, self.trainee.spaced(_LONGEST_REFRESH)))
        return recruiting

    def enter(self, games: int) -> None:
        if not self.members:
            self.add(games, self.recruit(games))

    def update(self, games: int) -> None:
        if games % self.every == 0:
            self.add(games, self.recruit(games))
        else:
            self._reweigh(games)

    def add(self, games: int, arrays: Arrays) -> None:
        self.admit(Member(games, arrays, self.learner.thaw(arrays)))
        self.see_off()

    def admit(self, member: Member) -> None:
        """Games under way are not disturbed: whoever leaves stays on the roster until `see_off`."""
        leaving = int(len(self.members) == self.keep)
        self.leaving += [each.joined for each in self.members[:leaving]]
        del self.members[:leaving]
        self.members.append(member)
        self._results = np.concatenate([self._results[leaving:], np.zeros((1, 3))])
        self._heard = np.concatenate([self._heard[leaving:], np.zeros((1, 3))])
        self._payoffs = self._payoffs[leaving:, leaving:]
        self.roster.admit(self._playing(member))
        self._reweigh(member.joined)

    def _playing(self, member: Member) -> Policy:
        """Only its games against the agent have random moves: not its payoffs, nor a mixture."""
        return EpsilonRandom(member.policy, self.epsilon) if self.epsilon else member.policy

    def see_off(self) -> None:
        if self.leaving:
            self.dismiss(self.leaving)
            self.leaving = []

    def _reweigh(self, games: int) -> None:
        # Results fade with time, so a member that has gone unplayed is tried again.
        half_life = _HALF_LIFE_PER_MEMBER * len(self.members)
        self._results *= 0.5 ** ((games - self._weighed_at) / half_life)
        tally = _by_member(self.roster.results[len(self.leaving) :])
        self._results += tally - self._heard
        self._heard, self._weighed_at = tally, games
        weights = np.concatenate([np.zeros(len(self.leaving)), self.sampler.probabilities(self)])
        self.roster.shares = running_shares(weights)

    def scores(self) -> np.ndarray:
        played = self._results.sum(axis=1)
        points = self._results[:, WIN] + self._results[:, DRAW] / 2
        return np.divide(
            points, played, out=np.full(len(played), 0.5), where=played >= _FEWEST_GAMES
        )

    def entrant(self, member: Member) -> Tabulated:
        member.entrant = member.entrant or self.trainee.judge.tabulate(member.policy)
        return member.entrant

    def entrants(self) -> list[Tabulated]:
        return [self.entrant(member) for member in self.members]

    def payoffs(self) -> np.ndarray:
        known, size = len(self._payoffs), len(self.members)
        payoffs = np.zeros((size, size))
        payoffs[:known, :known] = self._payoffs
        for new in range(known, size):
            for old in range(new):
                payoffs[new, old] = self._lead(self.members[new], self.members[old])
                payoffs[old, new] = -payoffs[new, old]
        self._payoffs = payoffs
        return payoffs

    def _lead(self, member: Member, other: Member) -> float:
        trainee, own, facing = self.trainee, self.entrant(member), self.entrant(other)
        luck = partial(trainee.random, "payoff", member.joined, other.joined)
        return trainee.judge.lead(own, facing, _PAYOFF_GAMES, luck)

    def export(self) -> Arrays:
        arrays = {
            "joined": np.array(self.snapshots(), np.int64),
            "results": self._results,
            "heard": self._heard,
            "payoffs": self._payoffs,
            "shares": self.roster.shares,
            "counts": np.array([self._weighed_at, self.extra_games]),
        }
        for place, member in enumerate(self.members):
            arrays |= nested(str(place), member.arrays)
        return arrays

    def _check(self, arrays: Arrays) -> None:
        most = self.trainee.most_games
        size = len(checked(arrays, "joined", np.int64, (None,), 0, most))
        shares = checked(arrays, "shares", np.float64, (size,), 0, 1)
        require((np.diff(shares) >= 0).all() and (shares[-1:] == 1).all(), "shares do not sum to 1")
        checked(arrays, "results", np.float64, (size, 3), 0, most)
        checked(arrays, "heard", np.float64, (size, 3), -most, most)
        payoffs = checked(arrays, "payoffs", np.float64, (None, None))
        require(np.array_equal(payoffs, -payoffs.T), "payoffs are not those of a zero-sum game")
        require(len(payoffs) <= size <= self.keep, "a pool has too many members")
        weighed_at = checked(arrays, "counts", np.int64, (2,), 0)[0]
        require(weighed_at <= most, "a pool is ahead of its agent")

    def restore(self, arrays: Arrays) -> None:
        self._check(arrays)
        for place, joined in enumerate(arrays["joined"].tolist()):
            frozen = within(str(place), arrays)
            self.members.append(Member(joined, frozen, self.learner.thaw(frozen)))
        self.roster.enlist([self._playing(member) for member in self.members])
        self.roster.shares = arrays["shares"]
        self._results, self._heard = arrays["results"], arrays["heard"]
        self._payoffs = arrays["payoffs"]
        self._weighed_at, self.extra_games = arrays["counts"].tolist()
