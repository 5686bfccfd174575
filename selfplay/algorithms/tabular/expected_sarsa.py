"""Expected Sarsa (van Seijen, van Hasselt, Whiteson and Wiering 2009)."""

from selfplay.algorithms.tabular.one_step import OneStepLearner
from selfplay.games.turn import Trail, Turn
from selfplay_envs.native import kernel


class ExpectedSarsaLearner(OneStepLearner):
    """Sarsa whose target is the mean value of its next move under its own exploring policy."""

    @kernel
    def learn(self, turn: Turn, trail: Trail, choice: int) -> None:
        total = 0.0
        for other in range(turn.position.count):
            total += turn.values[other]
        best, mean = trail.best_values[turn.moves], total / turn.position.count
        self.back_up(turn, trail, best + self.epsilon * (mean - best))
