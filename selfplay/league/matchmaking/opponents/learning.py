"""Opponents that learn as they play."""

from selfplay.algorithms.learner import Learner
from selfplay.arrays import Arrays, nested, within
from selfplay.games.game import Game
from selfplay.league.file.names import rival_name
from selfplay.league.matchmaking.opponents.opponent import Opponent, Pupil, Trainee
from selfplay.notation import SpecOption
from selfplay.options import Options, located
from selfplay.specs.learners import annealing_over, make_learner, resolve_learner


class Mirror(Opponent):
    """The agent's own live values in the other seats too, learning from each."""

    Options = Options

    def __init__(self, trainee: Trainee, options: object) -> None:
        super().__init__(trainee.game, trainee.learner)


class LearningOpponent(Opponent):
    """Learners of its own, which explore and learn from their own seats."""

    def __init__(self, game: Game, *learners: Learner) -> None:
        super().__init__(game, *learners)
        self._learners = learners

    def export(self) -> Arrays:
        arrays: Arrays = {}
        for place, learner in enumerate(self._learners):
            arrays |= nested(str(place), learner.export())
        return arrays

    def restore(self, arrays: Arrays) -> None:
        for place, learner in enumerate(self._learners):
            learner.restore(within(str(place), arrays))


class RivalOptions(Options):
    learner: SpecOption | None = None


class Rival(LearningOpponent):
    """An independent learner in each other seat, like the agent unless it names a `learner`."""

    Options = RivalOptions

    def __init__(self, trainee: Trainee, options: RivalOptions) -> None:
        game, pupils = trainee.game, []
        with located("learner"):
            spec = resolve_learner(
                annealing_over(options.learner or trainee.learner_spec, trainee.budget)
            )
            for place in range(game.seats - 1):
                learner = make_learner(spec, game, trainee.random(rival_name("", place)[1:]))
                seats = sorted((seat + 1 + place) % game.seats for seat in trainee.seats)
                pupils.append(Pupil(rival_name(trainee.name, place), learner, spec, tuple(seats)))
        super().__init__(game, *(pupil.learner for pupil in pupils))
        self.pupils = pupils
