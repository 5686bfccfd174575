"""Every-visit, constant-step Monte Carlo control (Sutton and Barto 2018, chapters 5 and 6)."""

from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.tabular.value_learner import OutcomeLearner
from selfplay.games.turn import Trail, Turn
from selfplay.options import Share
from selfplay_envs.native import kernel


class MonteCarloOptions(ValueOptions):
    # Whole returns vary more than one-step targets do, so the steps are smaller.
    alpha: Share = 0.05
    epsilon: Share = 0.2


class MonteCarloLearner(OutcomeLearner):
    """After each game, moves each of its moves' values toward the return that followed."""

    Options = MonteCarloOptions

    @kernel
    def conclude(self, turn: Turn, trail: Trail) -> None:
        gathered = 0.0
        for step in range(turn.moves - 1, -1, -1):
            gathered = trail.rewards[step] + self.gamma * gathered
            self.store.improve(trail.marks[step], gathered, self.alpha)
