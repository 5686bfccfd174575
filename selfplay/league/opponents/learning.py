"""Opponents that learn as they play."""

from selfplay.league.opponents.opponent import Opponent, Trainee
from selfplay.learners.learner import Learner
from selfplay.notation import SpecOption
from selfplay.options import Options, located
from selfplay.specs.learners import make_learner, resolve_learner
from selfplay.values.store import Arrays


class Mirror(Opponent):
    """The agent's own live table in both seats, learning from both."""

    Options = Options

    def __init__(self, trainee: Trainee, options: object) -> None:
        super().__init__(trainee.learner)


class LearningOpponent(Opponent):
    """A learner of its own, which explores and learns from its own seat."""

    def __init__(self, learner: Learner) -> None:
        super().__init__(learner)
        self.learner = learner

    def export(self) -> Arrays:
        return self.learner.export()

    def restore(self, arrays: Arrays) -> None:
        self.learner.restore(arrays)


class RivalOptions(Options):
    learner: SpecOption | None = None


class Rival(LearningOpponent):
    """A second, independent learner, with the agent's settings unless it names a `learner`."""

    Options = RivalOptions

    def __init__(self, trainee: Trainee, options: RivalOptions) -> None:
        with located("learner"):
            self.spec = resolve_learner(options.learner or trainee.learner_spec)
            super().__init__(make_learner(self.spec, trainee.game, trainee.random("rival")))
