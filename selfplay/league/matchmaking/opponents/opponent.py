"""What the matchmaker asks of an opponent or a partner."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from selfplay.arena.roster import RETURNS, TALLY_COLUMNS, Roster
from selfplay.arrays import Arrays, checked, require
from selfplay.league.matchmaking.context import Context, LearningAgent
from selfplay.league.snapshots import NO_SNAPSHOT, SnapshotId
from selfplay.notation import Spec
from selfplay.players.policy import Actor

Facts = dict[str, Any]  # as JSON can hold them


class Opponent:
    """Keeps a roster of actors up to date. This base class is for actors that never change."""

    # True if it is updated in every stage, and not only in those that play it.
    always_updated = False
    rivals: Sequence[LearningAgent] = ()
    exploiter: Spec | None = None  # the learner that it trains to beat the agent

    def __init__(self, context: Context, *actors: Actor, seats: tuple[int, ...] = ()) -> None:
        """Several actors take the other sides in turn. `seats` are those that it has learned."""
        self.context, self._seats = context, seats or context.game.every_seat
        self.roster = Roster(context.game.seats, *actors, by_place=len(actors) > 1)
        # The agent's results, as [seat, column], that have been read but not yet logged.
        self.unlogged: dict[SnapshotId, np.ndarray] = {}
        self.record = np.zeros(RETURNS)  # all its wins, draws and losses against this opponent
        self.cost = np.zeros(2, np.int64)  # the games and steps of training apart from the agent's

    def learned(self) -> list[tuple[int, ...]]:
        """The seats that its actors have learned, for each kind of them."""
        return [self._seats]

    def seated(self) -> list[SnapshotId]:
        """Who each member of the roster is."""
        return [NO_SNAPSHOT] * len(self.roster.members)

    def read_tally(self) -> np.ndarray:
        """Empty the roster's tally. Gives the wins, draws and losses in it, by member."""
        results = self.roster.results
        counts = np.einsum("msr->mr", results[..., :RETURNS])  # four times as fast as `sum`
        if played := np.flatnonzero(counts.any(axis=1)).tolist():
            seated = self.seated()
            for member, tally in zip(played, results[played], strict=True):
                earlier = self.unlogged.get(seated[member])
                self.unlogged[seated[member]] = tally if earlier is None else earlier + tally
            self.record += counts.sum(axis=0)
            results[:] = 0
        return counts

    def actors(self) -> list[Actor]:
        """An example of each sort of actor that it will bring, to choose an engine by."""
        return list(self.roster.members)

    def next_update(self) -> float:
        """When, by the clock, to call `update`."""
        return math.inf

    def enter(self) -> None:
        """Training starts, or a stage that plays this opponent follows one that did not."""

    def update(self) -> None:
        """Do what `next_update` asked to be called for."""

    def export(self) -> tuple[Facts, Arrays]:
        # The tally is stored unread, since a sum that a checkpoint split would round otherwise.
        facts = {"record": self.record.tolist(), "cost": self.cost.tolist()}
        unlogged = np.reshape([*self.unlogged.values()], (-1, self.roster.seats, TALLY_COLUMNS))
        arrays = {"tally": self.roster.results.copy(), "unlogged": unlogged}
        return facts | {"unlogged": list(self.unlogged)}, arrays

    def restore(self, facts: Facts, arrays: Arrays) -> None:
        """Go on from `export`, in place of `enter`. A subclass first fills the roster."""
        shape = None, self.roster.seats, TALLY_COLUMNS
        stored = checked(arrays, "unlogged", np.float64, shape)
        unlogged = zip(facts["unlogged"], stored, strict=True)
        self.unlogged = {SnapshotId(*who): results for who, results in unlogged}
        self.record[:], self.cost[:] = facts["record"], facts["cost"]
        tally = checked(arrays, "tally", np.float64, self.roster.results.shape)
        counts = tally[..., :RETURNS]
        possible = counts.clip(0, self.context.arena.games).round()
        require((counts == possible).all(), "a tally is wrong")
        self.roster.results[:] = tally
