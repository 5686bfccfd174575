"""Random first moves, so that deterministic players do not repeat one game."""

from selfplay.games.turn import Turn
from selfplay.players.policy import Policy
from selfplay_envs.native import kernel


class RandomOpening(Policy):
    """Moves are counted as if the seats alternate, with seat 0 first."""

    is_exact = False

    policy: Policy
    moves: int

    def __init__(self, policy: Policy, moves: int) -> None:
        self.policy = policy
        self.moves = moves
        self.is_python = policy.is_python

    @kernel
    def weigh(self, turn: Turn) -> None:
        if 2 * turn.moves + turn.seat >= self.moves:
            self.policy.weigh(turn)
            return
        for choice in range(turn.position.count):
            turn.weights[choice] = 1.0 / turn.position.count


def with_opening(policy: Policy, moves: int) -> Policy:
    return RandomOpening(policy, moves) if moves else policy
