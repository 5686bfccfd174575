"""Random moves mixed into another policy's play."""

from selfplay.games.turn import Turn
from selfplay.players.policy import Policy, Wrapper
from selfplay_envs.native import kernel


class Blunder(Wrapper):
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


class RandomOpening(Wrapper):
    """Random first moves, so that deterministic players do not repeat one game."""

    moves: int

    def __init__(self, policy: Policy, moves: int) -> None:
        super().__init__(policy)
        self.moves = moves
        self.is_exact = False

    @kernel
    def weigh(self, turn: Turn) -> None:
        if turn.ply >= self.moves:
            self.policy.weigh(turn)
            return
        for choice in range(turn.position.count):
            turn.weights[choice] = 1.0 / turn.position.count


def with_opening(policy: Policy, moves: int) -> Policy:
    return RandomOpening(policy, moves) if moves else policy
