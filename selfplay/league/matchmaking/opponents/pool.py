"""Snapshots that a sampler draws, by the agent's results against them or theirs with each other."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import starmap

import numpy as np

from selfplay.arena.roster import RETURNS, running_shares
from selfplay.arrays import Arrays, checked, nested, require, within
from selfplay.evaluation.judge import Tabulated
from selfplay.games.turn import DRAW, WIN
from selfplay.league.file.schema import PoolOptions
from selfplay.league.matchmaking.context import Context
from selfplay.league.matchmaking.opponents.opponent import Facts, Opponent
from selfplay.league.matchmaking.samplers import SAMPLERS
from selfplay.league.snapshots import OWN, Snapshot, SnapshotId
from selfplay.options import located

_FEWEST_GAMES = 8  # a score is a half until this many games back it
_HALF_LIFE_PER_MEMBER = 50
_GAMES_BETWEEN_WEIGHINGS = 1000
_PAYOFF_GAMES = 50


class Pool(Opponent):
    """Subclasses say where the snapshots come from, and hand them to `hold`."""

    def __init__(self, context: Context, options: PoolOptions) -> None:
        super().__init__(context)
        context.clock.require_whole("every", options.every)
        with located("sampler"):
            self.sampler = SAMPLERS.find(options.sampler.name).check(options.sampler.options)
            self.sampler.require_fit(context.game)
        self.options = options
        self.members: list[Snapshot] = []  # oldest first
        self.weights = np.zeros(0)
        self._leavers: list[Snapshot] = []  # no longer drawn, but games against them went on
        # [member, result]: with old games faded, and the games since the weights were set.
        self._results, self._fresh = np.zeros((2, 0, RETURNS))
        self._weighed_at = 0
        # Members that lack a side cannot meet each other. They meet these snapshots of the agent.
        self._own: list[Snapshot] = []
        self._leads: dict[tuple[SnapshotId, SnapshotId], float] = {}

    def learned(self) -> list[tuple[int, ...]]:
        return list({each.seats for each in self.members if each.id.agent != OWN})

    def seated(self) -> list[SnapshotId]:
        return [each.id for each in (*self._leavers, *self.members)]

    def read_tally(self) -> np.ndarray:
        counts = super().read_tally()
        self._fresh += counts[len(self._leavers) :]
        return counts

    def hold(self, snapshots: Sequence[Snapshot]) -> None:
        """Make these the members. Games under way are not disturbed."""
        self.read_tally()
        rows = {each.id: row for row, each in enumerate(self.members)}
        order = [rows.get(each.id, -1) for each in snapshots]  # a newcomer gets a row of zeros
        self._results, self._fresh = (
            np.concatenate([each, np.zeros((1, RETURNS))])[order]
            for each in (self._results, self._fresh)
        )
        self._reseat(snapshots)
        if self.sampler.needs_payoffs and not self._own and not self._can_meet():
            self._own = [self.snapshot_agent()]
        self.reweigh()

    def _reseat(self, members: Sequence[Snapshot]) -> None:
        arena, before = self.context.arena, [*self._leavers, *self.members]
        lanes = [] if arena.is_drained else [lane for lane in arena.lanes if lane.playing]
        own = [place for place, roster in enumerate(arena.rosters) if roster is self.roster]
        seats = [
            (lane, seat)
            for lane in lanes
            for seat, roster in enumerate(lane.rosters.tolist())
            if roster in own
        ]
        in_play = [before[lane.members[seat]] for lane, seat in seats]
        self._leavers = list(dict.fromkeys(each for each in in_play if each not in members))
        self.members = list(members)
        self.enlist()
        places = {each: place for place, each in enumerate([*self._leavers, *members])}
        for (lane, seat), snapshot in zip(seats, in_play, strict=True):
            lane.members[seat] = places[snapshot]

    def enlist(self) -> None:
        # Only its games against the agent have random moves: not its payoffs, nor a mixture.
        seated, epsilon = (*self._leavers, *self.members), self.options.epsilon
        self.roster.enlist([each.playing(epsilon) for each in seated])
        self.roster.held_for[:] = 0

    def snapshot_agent(self) -> Snapshot:
        agent, arena = self.context.agent, self.context.arena
        who = SnapshotId(OWN, arena.games, arena.steps)
        return self._thawed_agent(who, agent.learner.freeze())

    def _thawed_agent(self, who: SnapshotId, arrays: Arrays) -> Snapshot:
        agent = self.context.agent
        return Snapshot(who, agent.learner.thaw(arrays), agent.seats, arrays)

    def next_update(self) -> float:
        clock = self.context.clock
        if self._own:
            return clock.next(clock.part(self.options.keep))
        if self.sampler.follows_scores:
            return clock.next(self.context.interval(_GAMES_BETWEEN_WEIGHINGS))
        return math.inf

    def update(self) -> None:
        if self._own:
            self._own = [*self._own, self.snapshot_agent()][-self.options.keep :]
        self.reweigh()

    def reweigh(self) -> None:
        self.read_tally()
        # Results fade with time, so a member that has gone unplayed is tried again.
        games, half_life = self.context.arena.games, _HALF_LIFE_PER_MEMBER * len(self.members)
        self._results *= 0.5 ** ((games - self._weighed_at) / half_life)
        self._results += self._fresh
        self._fresh[:], self._weighed_at = 0, games
        self.weights = self.sampler.probabilities(self)
        self.share_out()

    def share_out(self) -> None:
        self.roster.shares = running_shares(np.append(np.zeros(len(self._leavers)), self.weights))

    def owners(self) -> list[str]:
        return [each.id.agent for each in self.members]

    def scores(self) -> np.ndarray:
        played = self._results.sum(axis=1)
        points = self._results[:, WIN] + self._results[:, DRAW] / 2
        return np.divide(
            points, played, out=np.full(len(played), 0.5), where=played >= _FEWEST_GAMES
        )

    def tabulated(self, snapshot: Snapshot) -> Tabulated:
        snapshot.tabulated = snapshot.tabulated or self.context.judge.tabulate(snapshot.policy)
        return snapshot.tabulated

    def _can_meet(self) -> bool:
        """Whether the members can play each other, or else are all the agent's own."""
        everywhere = self.context.game.every_seat
        return all(each.seats == everywhere or each.id.agent == OWN for each in self.members)

    def payoffs(self) -> np.ndarray:
        members, known, self._leads = self.members, self._leads, {}

        def lead(first: Snapshot, second: Snapshot, seats: tuple[int, ...]) -> float:
            pair = first.id, second.id
            self._leads[pair] = known[pair] if pair in known else self._lead(first, second, seats)
            return self._leads[pair]

        if self._own:
            return -np.array([[lead(own, m, own.seats) for own in self._own] for m in members])
        payoffs = np.zeros((len(members), len(members)))
        for new, old in zip(*np.tril_indices(len(members), -1), strict=True):
            payoffs[new, old] = lead(members[new], members[old], self.context.game.every_seat)
        return payoffs - payoffs.T

    def _lead(self, first: Snapshot, second: Snapshot, seats: tuple[int, ...]) -> float:
        random = partial(self.context.random, "payoff", first.id.games, second.id.games)
        own, other = self.tabulated(first), self.tabulated(second)
        return self.context.judge.lead(own, other, _PAYOFF_GAMES, random, seats)

    def thawed(self, who: SnapshotId, arrays: Arrays) -> Snapshot:
        """A member, from what `export` stored of it."""
        return self._thawed_agent(who, arrays)

    def restore_snapshots(self, ids: list[SnapshotId], arrays: Arrays) -> list[Snapshot]:
        return [self.thawed(who, within(str(place), arrays)) for place, who in enumerate(ids)]

    def export(self) -> tuple[Facts, Arrays]:
        facts, arrays = super().export()
        facts |= {
            "seated": self.seated(),
            "own": [each.id for each in self._own],
            "leads": [[*pair, lead] for pair, lead in self._leads.items()],
            "weighed_at": self._weighed_at,
        }
        arrays |= {"weights": self.weights, "results": self._results, "fresh": self._fresh}
        for place, snapshot in enumerate([*self._leavers, *self.members]):
            if snapshot.arrays:
                arrays |= nested(str(place), snapshot.arrays)
        for place, snapshot in enumerate(self._own):
            arrays |= nested(f"own/{place}", snapshot.arrays)
        return facts, arrays

    def restore(self, facts: Facts, arrays: Arrays) -> None:
        games = self.context.arena.games
        self.weights = checked(arrays, "weights", np.float64, (None,), 0, 1)
        size, leavers = len(self.weights), len(facts["seated"]) - len(self.weights)
        require(
            leavers >= 0 and (self.weights.any() or not facts["seated"]), "a pool has no weights"
        )
        self._results, self._fresh = (
            checked(arrays, name, np.float64, (size, RETURNS), 0, games)
            for name in ("results", "fresh")
        )
        self._weighed_at = facts["weighed_at"]
        require(0 <= self._weighed_at <= games, "a pool is ahead of its agent")
        seated = self.restore_snapshots(list(starmap(SnapshotId, facts["seated"])), arrays)
        self._own = [
            self._thawed_agent(SnapshotId(*who), within(f"own/{place}", arrays))
            for place, who in enumerate(facts["own"])
        ]
        self._leads = {(SnapshotId(*a), SnapshotId(*b)): lead for a, b, lead in facts["leads"]}
        self._leavers, self.members = seated[:leavers], seated[leavers:]
        if seated:
            self.enlist()
            self.share_out()
        super().restore(facts, arrays)
