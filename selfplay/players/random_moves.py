"""Random moves mixed into another policy's play."""

from selfplay.games.turn import Turn
from selfplay.players.policy import Policy, Wrapper
from selfplay_envs.native import kernel


class EpsilonRandom(Wrapper):
    """Any player, made to move at random some of the time."""

    epsilon: float

    def __init__(self, policy: Policy, epsilon: float) -> None:
        super().__init__(policy)
        self.epsilon = epsilon

    @kernel
    def weigh(self, turn: Turn) -> None:
        self.policy.weigh(turn)
        if turn.waiting:
            return
        if len(turn.parts) and turn.random.uniform() < self.epsilon:
            turn.draw_parts(turn.random)
        count = turn.position.count
        for choice in range(count):
            turn.weights[choice] += self.epsilon * (1.0 / count - turn.weights[choice])
