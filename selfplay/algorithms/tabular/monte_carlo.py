"""Every-visit, constant-step Monte Carlo control (Sutton and Barto 2018, chapters 5 and 6)."""

from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.tabular.value_learner import OutcomeLearner
from selfplay.games.turn import Trajectory, Turn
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
    def conclude(self, turn: Turn, trajectory: Trajectory, final_value: float) -> None:
        return_to_go = final_value
        for step in range(turn.moves - 1, -1, -1):
            return_to_go = trajectory.rewards[step] + self.gamma * return_to_go
            self.store.improve(trajectory.marks[step], return_to_go, self.alpha)
