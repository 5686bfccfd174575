"""Snapshots of agents, and which of those that others have published a pool holds.

Agents that train together advance in rounds. A snapshot that is published during round n, or at
its end, is played from round n + 1 on. So what a pool holds depends on no clock.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from selfplay.arrays import Arrays
from selfplay.evaluation.judge import Tabulated
from selfplay.league.file.league import League
from selfplay.league.file.schema import Entry, PastOptions
from selfplay.notation import Spec
from selfplay.options import Options, Share
from selfplay.players.policy import Policy
from selfplay.players.random_moves import EpsilonRandom
from selfplay.runtime.storage.agents import Costs, SavedAgent
from selfplay.specs.agents import saved_player
from selfplay.specs.players import PlayerFactory


class SnapshotId(NamedTuple):
    agent: str
    games: int
    steps: int = 0  # tells apart those that a job takes for itself during one long game


OWN = ""  # the `agent` of a snapshot that a job has made for itself
NO_SNAPSHOT = SnapshotId(OWN, -1)  # for an actor that is no member of a pool


@dataclass(eq=False, slots=True)
class Snapshot:
    """A frozen policy. All the pools of a process that hold a published one share this object."""

    id: SnapshotId
    policy: Policy
    seats: tuple[int, ...]  # that it has learned
    arrays: Arrays = field(default_factory=dict)  # unless it is published, and so in a file
    costs: Costs = field(default_factory=dict)  # of a published one, and of its ancestors
    tabulated: Tabulated | None = None
    _exploring: dict[float, Policy] = field(default_factory=dict)

    def playing(self, epsilon: float) -> Policy:
        """Its policy, with this chance of a random move."""
        if epsilon and epsilon not in self._exploring:
            self._exploring[epsilon] = EpsilonRandom(self.policy, epsilon)
        return self._exploring.get(epsilon, self.policy)


class Publication(NamedTuple):
    round: int  # the first in which it can be played
    games: int
    is_routine: bool = False  # made only because a round ended, so that a pool may pass it over


class Subscription(NamedTuple):
    """What a pool asks for: the newest `keep` snapshots of each agent, `every` so often."""

    agents: tuple[str, ...]
    keep: int
    every: float | None

    def select(
        self, league: League, published: Mapping[str, Sequence[Publication]], round: int
    ) -> list[SnapshotId]:
        """The members for this round, oldest first."""
        chosen = []
        for agent in self.agents:
            stride = self._stride(league, agent)
            ready = [
                each
                for each in published[agent]
                if each.round <= round and not (each.is_routine and each.round % stride)
            ]
            chosen += [(each.round, SnapshotId(agent, each.games)) for each in ready[-self.keep :]]
        chosen.sort(key=lambda pair: pair[0])
        return list(dict.fromkeys(snapshot for _, snapshot in chosen))

    def _stride(self, league: League, agent: str) -> int:
        """How many of a member's rounds pass between the snapshots that the pool takes."""
        if agent not in league.agents or (self.keep == 1 and self.every is None):
            return 1
        budget = league.agents[agent].budget
        rounds = league.ties(agent).rounds
        rounds = rounds if budget.unit == "minutes" else min(rounds, Fraction(budget.amount))
        return max(1, round(rounds / league.snapshots_in(agent, self.keep, self.every)))

    def spread(self, kept: Sequence[int]) -> list[Publication]:
        """Of a finished agent, snapshots from its whole training. The last is among them."""
        places = np.linspace(len(kept) - 1, 0, self.keep).round().astype(int)
        return [Publication(place - len(kept), kept[place]) for place in sorted({*places.tolist()})]


class _LatestOptions(Options):
    epsilon: Share = 0.0


def published_pool(entry: Entry, name: str, group: Sequence[str]) -> PastOptions | None:
    """The pool of published snapshots that one of this agent's entries stands for, if it does."""
    spec = entry.spec
    if spec.target is None and spec.name in group:
        _LatestOptions.check(spec.options)
        return PastOptions.check({"of": spec.name, "keep": 1, **spec.options})
    return entry.past if entry.past and set(entry.past.of) - {name} else None


def subscription_of(pool: PastOptions) -> Subscription:
    return Subscription(tuple(dict.fromkeys(pool.of)), pool.keep, pool.every)


def subscriptions_of(league: League, name: str) -> list[Subscription]:
    group = league.ties(name).group
    pools = (published_pool(entry, name, group) for entry in league.agents[name].entries)
    return list(dict.fromkeys(subscription_of(pool) for pool in pools if pool))


def open_snapshot(who: SnapshotId, content: bytes, players: PlayerFactory) -> Snapshot:
    """From the file of an earlier or a finished agent."""
    saved = SavedAgent.unpack(content, f"{who.agent} at {who.games:,} games", players.game.limits)
    own_class = players.learner_class(saved, Spec(who.agent))
    player = saved_player(saved, players.home(saved), saved.facts.seed, own_class)
    costs = saved.facts.costs(who.agent)
    return Snapshot(who, player.policy_in(players.game), player.seats, costs=costs)
