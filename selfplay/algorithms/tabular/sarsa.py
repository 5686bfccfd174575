"""Sarsa (Rummery and Niranjan 1994)."""

from selfplay.algorithms.tabular.one_step import OneStepLearner
from selfplay.games.turn import Trajectory, Turn
from selfplay_envs.native import kernel


class SarsaLearner(OneStepLearner):
    """Sarsa, whose target is the value of the move that it goes on to make, exploring or not."""

    learns_on_policy = True

    @kernel
    def learn(self, turn: Turn, trajectory: Trajectory, choice: int) -> None:
        self.back_up(turn, trajectory, turn.values[choice])
