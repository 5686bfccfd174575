"""Sarsa (Rummery and Niranjan 1994)."""

from selfplay.algorithms.tabular.one_step import OneStepLearner
from selfplay.games.turn import Trail, Turn
from selfplay_envs.native import kernel


class SarsaLearner(OneStepLearner):
    """Sarsa, whose target is the value of the move that it goes on to make, exploring or not."""

    @kernel
    def learn(self, turn: Turn, trail: Trail, choice: int) -> None:
        self.back_up(turn, trail, turn.values[choice])
