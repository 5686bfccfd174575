"""The two pools: of the agent's past selves, and of learners trained to beat it."""

from selfplay.arrays import Arrays
from selfplay.evaluation.exploiter import train_exploiter
from selfplay.league.matchmaking.opponents.opponent import PastSelves, Trainee
from selfplay.league.matchmaking.opponents.pool import Pool, PoolOptions
from selfplay.notation import SpecOption
from selfplay.options import Count, located
from selfplay.specs.learners import annealing_over, make_learner, unscheduled


class Past(Pool):
    """Frozen snapshots of the agent, taken `every` so many games and drawn by a `sampler`."""

    Options = PoolOptions
    always_updated = True

    def __init__(self, trainee: Trainee, options: PoolOptions) -> None:
        super().__init__(trainee, options, trainee.learner)

    def recruit(self, games: int) -> Arrays:
        return self.learner.freeze()

    def past_selves(self) -> PastSelves:
        return self


class ExploiterOptions(PoolOptions):
    keep: Count = 10
    games: Count | None = None
    learner: SpecOption | None = None


class Exploiters(Pool):
    """New learners, each trained for `games` against a frozen copy of the agent, then pooled."""

    Options = ExploiterOptions

    def __init__(self, trainee: Trainee, options: ExploiterOptions) -> None:
        self.exploiter = options.learner or unscheduled(trainee.learner_spec)
        self.games = options.games or options.interval(trainee.budget)
        with located("learner"):
            self.spec = annealing_over(self.exploiter, self.games)
            learner = make_learner(self.spec, trainee.game, trainee.random("exploiter"))
        super().__init__(trainee, options, learner)

    def recruit(self, games: int) -> Arrays:
        trainee = self.trainee
        random = trainee.random("exploiter", games)
        learner = make_learner(self.spec, trainee.game, random)
        target = trainee.learner.thaw(trainee.learner.freeze())
        train_exploiter(trainee.game, learner, target, trainee.seats, self.games, random)
        self.extra_games += self.games
        return learner.freeze()
