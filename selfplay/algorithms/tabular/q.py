"""Q-learning (Watkins 1989)."""

from selfplay.algorithms.tabular.one_step import OneStepLearner
from selfplay.games.turn import Trajectory, Turn
from selfplay_envs.native import kernel


class QLearner(OneStepLearner):
    """One-step Q-learning, whose maximum is over the legal actions of its own next turn."""

    @kernel
    def learn(self, turn: Turn, trajectory: Trajectory, choice: int) -> None:
        self.back_up(turn, trajectory, trajectory.best_values[turn.moves])
