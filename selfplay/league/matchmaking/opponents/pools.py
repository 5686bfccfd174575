"""Where a pool's snapshots come from: the agent, its exploiters, or the league's other agents."""

from collections.abc import Sequence

from selfplay.arena.seating import seats_facing
from selfplay.arrays import Arrays
from selfplay.budget import Budget
from selfplay.evaluation.exploiter import train_exploiter
from selfplay.league.file.schema import PastOptions, PoolOptions
from selfplay.league.matchmaking.context import Context
from selfplay.league.matchmaking.opponents.pool import Pool
from selfplay.league.snapshots import Snapshot, SnapshotId, subscription_of
from selfplay.notation import SpecOption
from selfplay.options import Count, located
from selfplay.players.policy import Actor
from selfplay.players.uniform import Uniform
from selfplay.specs.learners import make_learner, unscheduled


class _MadeInJob(Pool):
    """It gains a `new_member` every so often. When it is full, the oldest leaves."""

    def new_member(self) -> Snapshot:
        raise NotImplementedError

    @property
    def every(self) -> float:
        return self.options.every or self.context.clock.part(self.options.keep)

    def next_update(self) -> float:
        return min(self.context.clock.next(self.every), super().next_update())

    def enter(self) -> None:
        if not self.members:
            self.hold([self.new_member()])

    def update(self) -> None:
        if self.context.clock.is_due(self.every):
            self.hold([*self.members, self.new_member()][-self.options.keep :])
        else:
            self.reweigh()


class Past(_MadeInJob):
    """Snapshots of the agent, or `of` others, taken `every` so often and drawn by a `sampler`."""

    Options = PastOptions
    always_updated = True

    def actors(self) -> list[Actor]:
        return [self.context.agent.learner.policy()]

    def new_member(self) -> Snapshot:
        return self.snapshot_agent()


class ExploiterOptions(PoolOptions):
    keep: Count = 10
    games: Count | None = None
    learner: SpecOption | None = None


class Exploiters(_MadeInJob):
    """New learners, each trained for `games` against a frozen copy of the agent, then pooled."""

    Options = ExploiterOptions

    def __init__(self, context: Context, options: ExploiterOptions) -> None:
        super().__init__(context, options)
        self.exploiter = self._spec = options.learner or unscheduled(context.agent.spec)
        self._games = options.games
        with located("learner"):
            self._example = make_learner(self._spec, context.game, context.random("exploiter"))

    def _budget(self) -> Budget:
        """By default, as much as the agent trains until the next one. Minutes are shared."""
        unit = self.context.clock.unit
        if self._games:
            return Budget(self._games)
        return Budget(self.every / 2 if unit == "minutes" else self.every, unit)

    def actors(self) -> list[Actor]:
        return [self._example.policy()]

    def new_member(self) -> Snapshot:
        context, budget = self.context, self._budget()
        random = context.random("exploiter", context.clock.now)
        learner = make_learner(self._spec, context.game, random, budget)
        target = self.snapshot_agent()
        self.cost += train_exploiter(
            context.game, learner, target.policy, target.seats, budget, random
        )
        return self.thawed(target.id, learner.freeze())

    def thawed(self, who: SnapshotId, arrays: Arrays) -> Snapshot:
        seats = seats_facing(self.context.agent.seats, self.context.game)
        return Snapshot(who, self._example.thaw(arrays), seats, arrays)


class Published(Pool):
    """Snapshots that the league's agents have published. The job is handed them for each round."""

    def __init__(self, context: Context, options: PastOptions) -> None:
        super().__init__(context, options)
        self.subscription = subscription_of(options)

    def newest(self) -> list[Snapshot]:
        """Of each agent."""
        return list({each.id.agent: each for each in self.members}.values())

    def actors(self) -> list[Actor]:
        return [each.policy for each in self.newest()]

    def receive(self, snapshots: Sequence[Snapshot]) -> None:
        """No game may be under way. A checkpoint names the members, and this brings them back."""
        if self.seated() != [each.id for each in snapshots]:
            self.hold(snapshots)
            return
        tally, self.members = self.roster.tally, list(snapshots)
        self.enlist()
        self.share_out()
        self.roster.tally = tally

    def restore_snapshots(self, ids: list[SnapshotId], arrays: Arrays) -> list[Snapshot]:
        stand_in = Uniform()
        return [Snapshot(who, stand_in, ()) for who in ids]
