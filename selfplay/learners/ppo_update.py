"""One round of MaskablePPO's own training, from arrays to arrays. This imports PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.logger import Logger

from selfplay.arrays import Arrays


class _Spaces(gymnasium.Env):
    """MaskablePPO reads its spaces from an environment. This one is never played."""

    def __init__(self, inputs: int, actions: int) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (inputs,))
        self.action_space = gymnasium.spaces.Discrete(actions)


class _Buffer(MaskableRolloutBuffer):
    """Whole games that the model's present weights played."""

    def __init__(self, model: MaskablePPO, rollout: Arrays, shuffler: np.random.Generator) -> None:
        spaces = model.observation_space, model.action_space
        super().__init__(len(rollout["ends"]), *spaces, "cpu", model.gae_lambda, model.gamma)
        self._shuffler = shuffler
        inputs, actions, masks = (torch.tensor(rollout[x]) for x in ("inputs", "actions", "masks"))
        with torch.no_grad():
            values, log_probs, _ = model.policy.evaluate_actions(inputs, actions, masks)
        self.values[:] = values.numpy()
        self.rewards[:, 0] = rollout["rewards"]
        self.episode_starts[1:, 0] = rollout["ends"][:-1]
        self.compute_returns_and_advantage(torch.zeros(1), dones=np.ones(1))
        targets = (torch.tensor(column[:, 0]) for column in (self.advantages, self.returns))
        self._columns = inputs, actions, values[:, 0], log_probs, *targets, masks

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        """Unlike the library's, it has its own random state and leaves no tiny last batch."""
        order = self._shuffler.permutation(self.buffer_size)
        for rows in np.array_split(order, max(1, self.buffer_size // batch_size)):
            yield MaskableRolloutBufferSamples(*(column[rows] for column in self._columns))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums, and so results, would otherwise depend on the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def make_model(weights: Arrays, inputs: int, actions: int, settings: dict[str, Any]) -> MaskablePPO:
    arguments = dict(settings)
    network = {"net_arch": list(arguments.pop("net_arch")), "ortho_init": False}
    # A new layer draws its weights from global random state, before ours replace them.
    with torch.random.fork_rng(devices=[]):
        model = MaskablePPO(
            "MlpPolicy", _Spaces(inputs, actions), policy_kwargs=network, device="cpu", **arguments
        )
    model.set_logger(Logger(None, []))
    model.policy.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return model


def update(
    weights: Arrays,
    optimizer: Arrays,
    rollout: Arrays,
    settings: dict[str, Any],
    shuffler: np.random.Generator,
) -> tuple[Arrays, Arrays]:
    """The new weights, and the optimizer's new state under names such as `parameter/exp_avg`."""
    with _one_thread(), torch.enable_grad():
        model = make_model(weights, rollout["inputs"].shape[1], rollout["masks"].shape[1], settings)
        parameters, moments = dict(model.policy.named_parameters()), model.policy.optimizer.state
        for key, array in optimizer.items():
            name, moment = key.split("/")
            moments[parameters[name]][moment] = torch.tensor(array)
        model.rollout_buffer = _Buffer(model, rollout, shuffler)
        model.train()
    return (
        {name: parameter.detach().numpy() for name, parameter in parameters.items()},
        {
            f"{name}/{moment}": tensor.numpy()
            for name, parameter in parameters.items()
            for moment, tensor in moments[parameter].items()
        },
    )
