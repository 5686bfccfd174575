"""The backward sweep of Lorenzo Tozzi and partner's tic-tac-toe project."""

from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.tabular.value_learner import OutcomeLearner
from selfplay.games.turn import Trajectory, Turn
from selfplay.options import Number, Share
from selfplay_envs.native import kernel


class AfterstateOptions(ValueOptions):
    alpha: Share = 0.2
    gamma: Share | None = 0.9
    epsilon: Share = 0.3
    reward_win: Number | None = 1.0
    reward_draw: Number | None = 0.5
    reward_loss: Number | None = -1.0


class AfterstateLearner(OutcomeLearner):
    """After each game, moves each afterstate's value toward the next one's, last to first."""

    Options = AfterstateOptions
    prefers_afterstates = True

    @kernel
    def conclude(self, turn: Turn, trajectory: Trajectory, final_value: float) -> None:
        later = final_value
        for step in range(turn.moves - 1, -1, -1):
            target = self.gamma * (trajectory.rewards[step] + later)
            later = self.store.improve(trajectory.marks[step], target, self.alpha)

    @kernel
    def reward_for_target(self, target: float) -> float:
        return target / self.gamma if self.gamma else 0.0  # its rule discounts the reward too
