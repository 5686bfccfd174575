"""The backward sweep of Lorenzo Tozzi and partner's tic-tac-toe project."""

from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.tabular.value_learner import OutcomeLearner
from selfplay.games.turn import Trail, Turn
from selfplay.options import Number, Share
from selfplay_envs.native import kernel


class AfterstateOptions(ValueOptions):
    alpha: Share = 0.2
    gamma: Share = 0.9
    epsilon: Share = 0.3
    reward_win: Number | None = 1.0
    reward_draw: Number | None = 0.5
    reward_loss: Number | None = -1.0


class AfterstateLearner(OutcomeLearner):
    """After each game, moves each afterstate's value toward the next one's, last to first."""

    Options = AfterstateOptions
    prefers_afterstates = True

    @kernel
    def conclude(self, turn: Turn, trail: Trail) -> None:
        later = 0.0
        for step in range(turn.moves - 1, -1, -1):
            target = self.gamma * (trail.rewards[step] + later)
            later = self.store.improve(trail.marks[step], target, self.alpha)
