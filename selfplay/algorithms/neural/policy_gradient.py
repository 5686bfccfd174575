"""The clipped policy gradient (Schulman et al. 2017) that `ppo` and `mmd` both follow."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from selfplay.algorithms.neural.gathering import GatheringLearner

if TYPE_CHECKING:
    from torch import Tensor


class Minibatch(NamedTuple):
    """Moves, and the distinct situations in which they were made."""

    observation: "Tensor"  # [situation, input]
    mask: "Tensor"  # [situation, action]
    seat: "Tensor"  # [situation]
    share: "Tensor"  # [situation], of the moves
    situation: "Tensor"  # [move]
    action: "Tensor"  # [move]
    chance: "Tensor"  # [move], with which it was made
    advantage: "Tensor"  # [move]
    target: "Tensor"  # [move], for the value


def clipped_losses(
    batch: Minibatch, log_policy: "Tensor", values: "Tensor", clip: float
) -> "dict[str, Tensor]":
    policy = log_policy.exp()
    places = batch.situation * policy.shape[1] + batch.action
    ratio = policy.reshape(-1).index_select(0, places) / batch.chance
    gains = (ratio * batch.advantage).minimum(ratio.clamp(1 - clip, 1 + clip) * batch.advantage)
    errors = values.reshape(-1).index_select(0, batch.situation) - batch.target
    return {
        "policy_loss": -gains.mean(),
        "value_loss": errors.square().mean(),
        "entropy": -(batch.share @ (policy * log_policy)).sum(),
    }


class PolicyGradientLearner(GatheringLearner):
    def minibatches(
        self, rows: np.ndarray, returns: np.ndarray, scale: float, size: int
    ) -> Iterator[Minibatch]:
        """One pass, split evenly into batches of at least `size` moves, or into one."""
        rollout = self.rollout
        # Where every return is far from 0, the values take long to catch up.
        baselines = rollout.value + (returns[rows] - rollout.value[rows]).mean()
        for moves in np.array_split(self.generator.permutation(rows), max(1, len(rows) // size)):
            distinct, places, counts = np.unique(
                rollout.situation[moves], return_inverse=True, return_counts=True
            )
            targets = returns[moves] / scale
            arrays = (
                *rollout.situations.view(distinct)[:3],
                *((counts / len(moves)).astype(np.float32), places),
                *(rollout.action[moves], rollout.chance[moves]),
                *(targets - baselines[moves] / scale, targets),
            )
            yield Minibatch(*map(self.network.tensor, arrays))
