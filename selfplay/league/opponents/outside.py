"""The opponents of an agent whose trainer is outside the league, as in `LeagueEnv`."""

import numpy as np

from selfplay.errors import SpecError
from selfplay.league.opponents.learning import Rival, RivalOptions
from selfplay.league.opponents.opponent import Trainee
from selfplay.league.opponents.pool import Member, Pool, PoolOptions
from selfplay.players.policy import Policy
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
        self.roster.enlist([Uniform()])
        self._waiting: list[Member] = []

    def offer(self, games: int, policy: Policy) -> None:
        """It joins at the next update, since a game under way knows its opponent by place."""
        self._waiting = [*self._waiting, Member(games, {}, policy)][-self.keep :]

    def snapshots(self) -> list[int | None]:
        return super().snapshots() or [None]

    def next_update(self, games: int) -> int:
        return games + 1 if self._waiting else super().next_update(games)

    def enter(self, games: int) -> None:
        pass

    def recruits(self, games: int) -> bool:
        return bool(self._waiting)

    def update(self, games: int) -> None:
        while self._waiting:
            self.admit(self._waiting.pop(0))
        if self.members:
            self._reweigh(games)

    def note(self, tally: np.ndarray) -> None:
        if self.members:
            super().note(tally)


class NamedRival(Rival):
    def __init__(self, trainee: Trainee, options: RivalOptions) -> None:
        if options.learner is None:
            raise SpecError("rival cannot copy your trainer; name its learner: rival(learner=q)")
        super().__init__(trainee, options)


OUTSIDE_OPPONENTS = {"past": Snapshots, "rival": NamedRival}
