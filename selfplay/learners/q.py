"""Q-learning (Watkins 1989)."""

from selfplay.games.turn import Turn
from selfplay.learners.options import ValueOptions
from selfplay.learners.trail import Trail
from selfplay.learners.value_learner import ValueLearner
from selfplay.options import Share
from selfplay_envs.native import kernel


class QOptions(ValueOptions):
    alpha: Share = 0.2
    epsilon: Share = 0.2


class QLearner(ValueLearner):
    """One-step Q-learning, whose maximum is over the legal actions of its own next turn."""

    Options = QOptions

    @kernel
    def learn(self, turn: Turn, trail: Trail, choice: int) -> None:
        step = turn.moves - 1
        target = trail.rewards[step] + self.gamma * trail.best_values[step + 1]
        self.store.improve(trail.marks[step], target, self.alpha)

    @kernel
    def conclude(self, turn: Turn, trail: Trail) -> None:
        step = turn.moves - 1
        self.store.improve(trail.marks[step], trail.rewards[step], self.alpha)
