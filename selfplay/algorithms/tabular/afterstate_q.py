"""Q-learning on afterstates, swept backwards."""

import math

from selfplay.algorithms.tabular.value_learner import ValueLearner
from selfplay.games.turn import Trajectory, Turn
from selfplay_envs.native import kernel


class AfterstateQLearner(ValueLearner):
    """Q-learning on afterstates, last move first, so that a result reaches the opening at once."""

    prefers_afterstates = True

    @kernel
    def learn(self, turn: Turn, trajectory: Trajectory, choice: int) -> None:
        # The sweep will change the chosen move's value, so keep the best of the others.
        others = -math.inf
        for other in range(turn.position.count):
            if not self.store.share_value(choice, other):
                others = max(others, turn.values[other])
        trajectory.best_values[turn.moves] = others

    @kernel
    def conclude(self, turn: Turn, trajectory: Trajectory, final_value: float) -> None:
        later = final_value
        for step in range(turn.moves - 1, -1, -1):
            target = trajectory.rewards[step] + self.gamma * later
            updated = self.store.improve(trajectory.marks[step], target, self.alpha)
            later = max(updated, trajectory.best_values[step])
