"""Policies that play through another."""

from selfplay.games.turn import Turn
from selfplay.players.policy import Policy, sample
from selfplay_envs.native import interpreted, kernel


class Relay(Policy):
    """It counts the other's unseen states as its own, and tells it which move was really made."""

    policy: Policy
    keeps_history: bool

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.is_exact, self.is_python = policy.is_exact, policy.is_python
        self.keeps_history = isinstance(policy, Relay) and policy.keeps_history

    def played(self, turn: Turn, choice: int) -> None:
        """Called only if it keeps a history, whether or not it was asked to weigh this turn."""
        tell(self.policy, turn, choice)

    @kernel
    def consult(self, turn: Turn) -> None:
        unseen = self.policy.unseen
        self.policy.weigh(turn)
        self.unseen += self.policy.unseen - unseen

    @interpreted
    def _played_in_python(self, turn: Turn, choice: int) -> None:
        self.played(turn, choice)

    @kernel
    def move(self, turn: Turn) -> int:
        self.weigh(turn)
        choice = sample(turn.weights, turn.position.count, turn.random)
        if self.keeps_history:
            self._played_in_python(turn, choice)
        return choice


def tell(policy: Policy, turn: Turn, choice: int) -> None:
    if isinstance(policy, Relay) and policy.keeps_history:
        policy.played(turn, choice)
