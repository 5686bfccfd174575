"""The two accounts that a PettingZoo environment gives of its rewards, which should agree."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pettingzoo import AECEnv

from selfplay.games.game import Game

Account = Literal["last", "step"]

_ROUNDING = 1e-4  # of all that was paid, since an environment may add in single precision
_NEVER_CLEARED = {
    "last": "last() reports a reward again, since step never clears it; begin each move with "
    "self._cumulative_rewards[agent] = 0",
    "step": "env.rewards pays a reward again, since step never clears it; begin each move with "
    'self._clear_rewards(), or if last() is right as it is, set rewards = "last"',
}


class _Counted(float):
    """A reward that has been counted, left in the environment in place of the same number.

    Only this tells a reward that was never cleared from a new one.
    """

    def __add__(self, other: float) -> "_Counted":
        return _Counted(float(self) + other)

    def __sub__(self, other: float) -> "_Counted":
        return _Counted(float(self) - other)


class Accounts:
    """Of one game. The `rewards` of the game's description says which account is believed."""

    def __init__(self, game: Game, agents: Sequence[Any]) -> None:
        self._agents, seats = agents, len(agents)
        self._chosen: Account | None = game.description.get("rewards")
        self._is_declared = bool(self._chosen) and not game.findings.chose_rewards
        self.told = [0.0] * seats  # [seat]: the sum of what `last` has reported to it
        self.paid = [0.0] * seats  # [seat]: the sum of `env.rewards` after each move
        self.told_after = [0] * seats  # [seat]: the moves made when `last` last reported to it
        self._paid_after = [0] * seats  # and when `env.rewards` last paid it
        self._gross = 0.0  # the sizes of all payments by `env.rewards`
        self.fault: str | None = None  # an account has repeated a reward

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        for name, part in vars(self).items():
            setattr(twin, name, part.copy() if isinstance(part, list) else part)
        return twin

    @property
    def believed(self) -> list[float]:
        return self.paid if self._chosen == "step" else self.told

    def pay(self, rewards: Any, moves: int) -> None:
        """Count what `env.rewards` holds after so many moves."""
        if not isinstance(rewards, dict) or not any(rewards.values()):
            return
        for seat, agent in enumerate(self._agents):
            if reward := rewards.get(agent):
                if type(reward) is _Counted:
                    self.fault = _NEVER_CLEARED["step"]
                self.paid[seat] += (reward := float(reward))
                self._gross += abs(reward)
                self._paid_after[seat] = moves
                if moves and not self._is_declared:
                    rewards[agent] = _Counted(reward)

    def tell(self, env: AECEnv, seat: int, reward: Any, moves: int) -> None:
        """Count what `last` has reported to the seat after so many moves."""
        self.told_after[seat] = moves
        if reward:
            self.told[seat] += float(reward)
            if not (self._gross or self._is_declared):
                if type(reward) is _Counted:
                    self.fault = _NEVER_CLEARED["last"]
                owed, agent = getattr(env, "_cumulative_rewards", {}), self._agents[seat]
                if owed.get(agent):
                    owed[agent] = _Counted(owed[agent])

    def told_and_owed(self, env: AECEnv, waiting: Sequence[int]) -> list[float]:
        """The totals by `last`, with what it has yet to report to the waiting seats."""
        totals = self.told.copy()
        for seat in waiting:
            # `parallel_to_aec` leaves what it has reported in place until the round ends.
            if not 0 < self._paid_after[seat] <= self.told_after[seat]:
                totals[seat] += float(env._cumulative_rewards.get(self._agents[seat], 0))
        return totals

    @property
    def agree(self) -> bool:
        margin = _ROUNDING * self._gross + 1e-8
        return all(abs(a - b) <= margin for a, b in zip(self.told, self.paid, strict=True))

    def contradiction(self, has_vanished: bool) -> str | None:
        """What a finished game shows to be wrong with the choice of account, if anything.

        `last` cannot pay an agent that `has_vanished`, which is to leave without its last turn.
        """
        if self._is_declared or self.agree:
            return None
        if self._chosen == "step" and (has_vanished or not any(self.told)):
            return None
        return None if self._chosen == "last" and not any(self.paid) else self.disagreement()

    def disagreement(self) -> str:
        return (
            f"last() reports returns of {self.told}, but env.rewards add up to {self.paid}, so a "
            'reward is counted twice or lost. Set rewards = "last" or "step" (--rewards) to '
            "believe the first or the second"
        )
