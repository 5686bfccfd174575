"""A Stable-Baselines3 model as a frozen function of the flat observation and the mask."""

import copy
import threading
from typing import Any

import gymnasium
import numpy as np
from scipy.special import softmax

from selfplay.errors import SpecError

# A policy keeps its latest distribution in itself, where another thread would replace it.
_ONE_AT_A_TIME = threading.Lock()
_REMEDY = "give a function of the observation and the mask"


def is_model(given: Any) -> bool:
    """Whether it is such a model, or the `policy` of one."""
    return hasattr(getattr(given, "policy", given), "obs_to_tensor")


def _has_observation_wrapper(envs: Any) -> bool:
    if envs is None or getattr(envs, "closed", False):
        return False
    # Our observations are flat already, so that wrapper changes nothing.
    wrappers = gymnasium.ObservationWrapper, gymnasium.wrappers.FlattenObservation
    transforms, flattens = (any(envs.env_is_wrapped(wrapper)) for wrapper in wrappers)
    return transforms and not flattens


def _require_freezable(model: Any, policy: Any) -> None:
    name = type(model).__name__
    if not hasattr(policy, "get_distribution"):
        raise SpecError(f"{name} is no actor-critic model of Stable-Baselines3; {_REMEDY}")
    if hasattr(policy, "lstm_actor"):
        raise SpecError(
            f"{name} remembers earlier turns, and a snapshot sees only the present one; "
            "train a model without an LSTM, such as MaskablePPO"
        )
    if _has_observation_wrapper(getattr(model, "env", None)):
        raise SpecError(
            f"{name} sees its observations through a Gymnasium wrapper, which a snapshot would "
            f"lack; use VecNormalize, or {_REMEDY}"
        )


class FrozenModel:
    """Plays by the probabilities that the model had when this was made, a turn or a batch.

    If the model trains under `VecNormalize`, the statistics of that moment are frozen with it.
    """

    batch_lanes = 256

    def __init__(self, model: Any) -> None:
        policy = getattr(model, "policy", model)
        _require_freezable(model, policy)
        # Play needs neither, and the last batch's distribution is a graph that cannot be copied.
        unwanted = policy.optimizer, getattr(policy.action_dist, "distribution", None)
        self._policy = copy.deepcopy(policy, {id(part): None for part in unwanted})
        self._policy.to("cpu").requires_grad_(False).set_training_mode(False)
        normalizer = model.get_vec_normalize_env() if model is not policy else None
        self._statistics = None
        if normalizer is not None and normalizer.norm_obs:
            running = normalizer.obs_rms
            spread = np.sqrt(running.var + normalizer.epsilon)
            self._statistics = running.mean.copy(), spread, normalizer.clip_obs

    def require_fit(self, observations: gymnasium.Space, actions: gymnasium.Space) -> None:
        own = self._policy.observation_space.shape, self._policy.action_space
        if own != (observations.shape, actions):
            raise SpecError(
                f"this model takes observations of shape {own[0]} and acts in {own[1]}, but the "
                f"game has {observations.shape} and {actions}; {_REMEDY}"
            )

    def __call__(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        if self._statistics:
            mean, spread, clip = self._statistics
            observation = np.clip((observation - mean) / spread, -clip, clip).astype(np.float32)
        inputs = self._policy.obs_to_tensor(observation)[0]
        with _ONE_AT_A_TIME:
            logits = self._policy.get_distribution(inputs).distribution.logits.numpy()
        return softmax(np.where(mask, logits.reshape(np.shape(mask)), -np.inf), axis=-1)
