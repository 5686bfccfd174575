"""Any player, made to move at random some of the time."""

from selfplay.games.turn import Turn
from selfplay.players.policy import Policy
from selfplay.players.relay import Relay
from selfplay_envs.native import kernel


class Blunder(Relay):
    epsilon: float

    def __init__(self, policy: Policy, epsilon: float) -> None:
        super().__init__(policy)
        self.epsilon = epsilon

    @kernel
    def weigh(self, turn: Turn) -> None:
        self.consult(turn)
        count = turn.position.count
        for choice in range(count):
            turn.weights[choice] += self.epsilon * (1.0 / count - turn.weights[choice])
