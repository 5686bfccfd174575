"""What a learner has collected since its last update, and the returns that follow from it."""

from typing import Any, NamedTuple

import numpy as np

from selfplay_envs.native import IntGrid, Ints, Singles, kernel

# In place of a seat's next step.
TERMINATED = -1
OPEN = -2  # the trajectory was truncated or still goes on, so this step serves only to bootstrap


class States(NamedTuple):
    """What seats saw, as arrays or as tensors. In small games, many steps share one state."""

    observation: Any  # [state, input]
    mask: Any  # [state, output]
    seat: Any  # [state]
    hidden: Any  # [state, unit]: the recurrent state before it
    central: Any  # [state, input]: what a central critic sees


class Trajectories(NamedTuple):
    """A trajectory is one seat's steps in one game, each linked to the next by `following`."""

    states: States
    state: np.ndarray  # [step]
    value: np.ndarray  # [step]: of its state, in the game's rewards
    action: np.ndarray  # [step, part]
    log_probability: np.ndarray  # [step]: of the action, when it was taken
    reward: np.ndarray  # [step]: all that was paid until the seat's next turn
    following: np.ndarray  # [step]: a later step, TERMINATED or OPEN

    @property
    def complete(self) -> np.ndarray:
        """The steps whose outcome is known."""
        return np.flatnonzero(self.following != OPEN)

    def lambda_returns(self, gamma: float, gae_lambda: float) -> np.ndarray:
        """[step]: less its value, this is the generalised advantage (Schulman et al. 2016)."""
        returns = np.zeros_like(self.value)
        _write_returns(self.following, self.reward, self.value, gamma, gae_lambda, returns)
        return returns

    def sequences(self, length: int) -> np.ndarray:
        """[sequence, time]: the complete steps, in runs of one trajectory, padded with -1."""
        sequences = np.full((len(self.following), length), -1)
        is_taken = np.zeros(len(self.following), np.int64)
        return sequences[: _write_sequences(self.following, is_taken, sequences)]


@kernel
def _write_returns(
    following: Ints, reward: Singles, value: Singles, gamma: float, trace: float, returns: Singles
) -> None:
    for step in range(len(following) - 1, -1, -1):
        after = following[step]
        returns[step] = value[step] if after == OPEN else reward[step]
        if after >= 0:
            returns[step] += gamma * (trace * returns[after] + (1 - trace) * value[after])


@kernel
def _write_sequences(following: Ints, is_taken: Ints, sequences: IntGrid) -> int:
    count = 0
    for first in range(len(following)):
        step, time = first, 0
        while time < sequences.shape[1] and step >= 0 and following[step] != OPEN:
            if is_taken[step]:
                break
            sequences[count, time], is_taken[step] = step, 1
            step, time = following[step], time + 1
        count += time > 0
    return count
