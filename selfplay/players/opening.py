"""Random first moves, so that deterministic players do not repeat one game."""

from selfplay.games.turn import Turn
from selfplay.players.policy import Policy
from selfplay.players.relay import Relay
from selfplay_envs.native import kernel


class RandomOpening(Relay):
    """Moves are counted as if the seats alternate, with seat 0 first."""

    moves: int

    def __init__(self, policy: Policy, moves: int) -> None:
        super().__init__(policy)
        self.moves = moves
        self.is_exact = False

    @kernel
    def weigh(self, turn: Turn) -> None:
        if 2 * turn.moves + turn.seat >= self.moves:
            self.consult(turn)
            return
        for choice in range(turn.position.count):
            turn.weights[choice] = 1.0 / turn.position.count


def with_opening(policy: Policy, moves: int) -> Policy:
    return RandomOpening(policy, moves) if moves else policy
