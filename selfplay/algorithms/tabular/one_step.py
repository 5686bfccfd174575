"""One-step control, whose methods differ only in what they take the next turn to be worth."""

from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.tabular.value_learner import ValueLearner
from selfplay.games.turn import Trajectory, Turn
from selfplay.options import Share
from selfplay_envs.native import inline, kernel


class OneStepOptions(ValueOptions):
    alpha: Share = 0.2
    epsilon: Share = 0.2


class OneStepLearner(ValueLearner):
    """Subclasses write a `learn` that calls `back_up`."""

    Options = OneStepOptions

    @inline
    def back_up(self, turn: Turn, trajectory: Trajectory, turn_value: float) -> None:
        """Move the value of the seat's last move toward its reward and this turn's value."""
        step = turn.moves - 1
        target = trajectory.rewards[step] + self.gamma * turn_value
        self.store.improve(trajectory.marks[step], target, self.alpha)

    @kernel
    def conclude(self, turn: Turn, trajectory: Trajectory, final_value: float) -> None:
        self.back_up(turn, trajectory, final_value)
