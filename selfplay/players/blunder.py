"""Any player, made to move at random some of the time."""

from selfplay.games.turn import Turn
from selfplay.players.policy import Policy
from selfplay_envs.native import kernel


class Blunder(Policy):
    policy: Policy
    epsilon: float

    def __init__(self, policy: Policy, epsilon: float) -> None:
        self.policy = policy
        self.epsilon = epsilon
        self.is_exact = policy.is_exact
        self.is_python = policy.is_python

    @kernel
    def weigh(self, turn: Turn) -> None:
        self.policy.weigh(turn)
        count = turn.position.count
        for choice in range(count):
            turn.weights[choice] += self.epsilon * (1.0 / count - turn.weights[choice])
