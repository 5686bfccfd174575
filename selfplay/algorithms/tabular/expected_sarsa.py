"""Expected Sarsa (van Seijen, van Hasselt, Whiteson and Wiering 2009)."""

from selfplay.algorithms.tabular.one_step import OneStepLearner
from selfplay.games.turn import Trajectory, Turn
from selfplay_envs.native import kernel


class ExpectedSarsaLearner(OneStepLearner):
    """Sarsa whose target is the mean value of its next move under its own exploring policy."""

    learns_on_policy = True

    @kernel
    def learn(self, turn: Turn, trajectory: Trajectory, choice: int) -> None:
        self.back_up(turn, trajectory, self.turn_value(turn))
