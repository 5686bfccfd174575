"""A Stable-Baselines3 model as a frozen function of the flat observation and the mask."""

import copy
import threading
from typing import Any

import numpy as np
from scipy.special import softmax

from selfplay.errors import SpecError

# A policy keeps its latest distribution in itself, where another thread would replace it.
_ONE_AT_A_TIME = threading.Lock()


def is_model(given: Any) -> bool:
    """Whether it is such a model, or the `policy` of one."""
    return hasattr(getattr(given, "policy", given), "obs_to_tensor")


class FrozenModel:
    """Plays by the probabilities that the model had when this was made, a turn or a batch."""

    batch_lanes = 256

    def __init__(self, model: Any) -> None:
        policy = getattr(model, "policy", model)
        if not hasattr(policy, "get_distribution"):
            raise SpecError(
                f"{type(model).__name__} is no actor-critic model of Stable-Baselines3; "
                "give a function of the observation and the mask"
            )
        # Play needs neither, and the last batch's distribution is a graph that cannot be copied.
        unwanted = policy.optimizer, getattr(policy.action_dist, "distribution", None)
        self._policy = copy.deepcopy(policy, {id(part): None for part in unwanted})
        self._policy.to("cpu").requires_grad_(False).set_training_mode(False)

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        inputs = self._policy.obs_to_tensor(observation)[0]
        with _ONE_AT_A_TIME:
            logits = self._policy.get_distribution(inputs).distribution.logits.numpy()
        return softmax(np.where(mask, logits.reshape(np.shape(mask)), -np.inf), axis=-1)
