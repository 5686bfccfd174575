"""The opponents of an agent whose trainer is outside the league, as in `LeagueEnv`."""

from selfplay.arena.roster import running_shares
from selfplay.errors import SpecError
from selfplay.league.matchmaking.opponents.learning import Rival, RivalOptions
from selfplay.league.matchmaking.opponents.opponent import Trainee
from selfplay.league.matchmaking.opponents.pool import Member, Pool, PoolOptions
from selfplay.players.policy import Actor, Policy
from selfplay.players.uniform import Uniform

_NEVER = 2**62


class Snapshots(Pool):
    """`past`, fed by hand. The random player stands in until there is a snapshot."""

    Options = PoolOptions
    always_updated = True

    def __init__(self, trainee: Trainee, options: PoolOptions) -> None:
        if options.every is not None:
            raise SpecError("every: only your trainer can take a snapshot; call add_snapshot")
        super().__init__(trainee, options.model_copy(update={"every": _NEVER}), trainee.learner)
        self.roster.admit(Uniform())
        self.roster.shares, self.leaving = running_shares([1]), [None]

    def actors(self) -> list[Actor]:
        return list(self.roster.members)

    def offer(self, games: int, policy: Policy) -> None:
        self.admit(Member(games, {}, policy))

    def enter(self, games: int) -> None:
        pass

    def update(self, games: int) -> None:
        if self.members:
            self._reweigh(games)


class NamedRival(Rival):
    def __init__(self, trainee: Trainee, options: RivalOptions) -> None:
        if options.learner is None:
            raise SpecError("rival cannot copy your trainer; name its learner: rival(learner=q)")
        super().__init__(trainee, options)


OUTSIDE_OPPONENTS = {"past": Snapshots, "rival": NamedRival}
