"""The opponents of an agent whose trainer is outside the league, as in `LeagueEnv`."""

import itertools

from selfplay.errors import SpecError
from selfplay.league.file.schema import PoolOptions
from selfplay.league.matchmaking.context import Context
from selfplay.league.matchmaking.opponents.learning import Rival, RivalOptions
from selfplay.league.matchmaking.opponents.pool import Pool
from selfplay.league.snapshots import NO_SNAPSHOT, OWN, Snapshot, SnapshotId
from selfplay.players.policy import Policy
from selfplay.players.uniform import Uniform


class AddedSnapshots(Pool):
    """`past`, fed by hand. The random player stands in until there is a snapshot."""

    Options = PoolOptions
    always_updated = True

    def __init__(self, context: Context, options: PoolOptions) -> None:
        if options.every is not None:
            raise SpecError("every: only your trainer can take a snapshot; call add_snapshot")
        super().__init__(context, options)
        self._numbers = itertools.count()
        self.hold([Snapshot(NO_SNAPSHOT, Uniform(), context.game.every_seat)])

    def add(self, policy: Policy) -> None:
        context = self.context
        who = SnapshotId(OWN, context.arena.games, next(self._numbers))
        members = [each for each in self.members if each.id != NO_SNAPSHOT]
        self.hold([*members, Snapshot(who, policy, context.game.every_seat)][-self.options.keep :])


class NamedRival(Rival):
    def __init__(self, context: Context, options: RivalOptions, is_partner: bool = False) -> None:
        if options.learner is None:
            raise SpecError("rival cannot copy your trainer; name its learner: rival(learner=q)")
        super().__init__(context, options, is_partner)


OUTSIDE_OPPONENTS = {"past": AddedSnapshots, "rival": NamedRival}
