"""Proximal policy optimisation (Schulman et al. 2017), with Stable-Baselines3's settings."""

from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from selfplay.algorithms.neural.options import (
    Layers,
    NetworkOption,
    NeuralOptions,
    Positive,
    Weight,
)
from selfplay.algorithms.neural.policy import NetworkPolicy
from selfplay.algorithms.neural.policy_gradient import (
    Minibatch,
    PolicyGradientLearner,
    clipped_losses,
)
from selfplay.algorithms.neural.ppo_format_1 import is_format_1, upgraded_state, upgraded_weights
from selfplay.arrays import Arrays
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.notation import Spec
from selfplay.options import Count, Share

if TYPE_CHECKING:
    from torch import Tensor

Several = Annotated[Count, Field(ge=2)]  # advantages are normalised, which takes two

_VALUE_WEIGHT = 0.5
_LONGEST_GRADIENT = 0.5


class PPOOptions(NeuralOptions):
    network: NetworkOption | None = None  # type: ignore[assignment]
    learning_rate: Positive = 1e-3
    batch_size: Several = 256
    deterministic: bool = True
    n_steps: Several = 1024
    n_epochs: Count = 4
    gamma: Share = 1.0
    gae_lambda: Share = 0.95
    clip_range: Positive = 0.2
    ent_coef: Weight = 0.05
    net_arch: Layers | None = None

    @model_validator(mode="before")
    @classmethod
    def _usual_layers(cls, given: Any) -> Any:
        is_silent = given.get("network") is None and given.get("net_arch") is None
        return {**given, "net_arch": (64, 64)} if is_silent else given

    @model_validator(mode="after")
    def _one_network(self) -> Self:
        if self.network is not None and self.net_arch is not None:
            raise ValueError("give network or net_arch, not both")
        return self


class PPOLearner(PolicyGradientLearner):
    """A network trained by plain PPO; needs the extra `neural`."""

    Options = PPOOptions

    def __init__(self, game: Game, options: PPOOptions, random: Random) -> None:
        towers = Spec("mlp", {"hidden": options.net_arch, "activation": "tanh", "shared": False})
        lanes = int(np.clip(options.n_steps // 4, 1, 2048))
        super().__init__(game, options, random, lanes, network=options.network or towers)
        self.options = options
        self.gather(options.n_steps)

    @property
    def layout(self) -> str:
        if self.options.net_arch is None:
            return super().layout
        return f"a PPO network with net_arch {list(self.options.net_arch)}"

    def losses(self, batch: Minibatch) -> "dict[str, Tensor]":
        advantage = batch.advantage - batch.advantage.mean()
        batch = batch._replace(advantage=advantage / (advantage.std() + 1e-8))
        log_policy, values = self.network.log_policy(batch.observation, batch.mask, batch.seat)
        losses = clipped_losses(batch, log_policy, values, self.options.clip_range)
        loss = losses["policy_loss"] + _VALUE_WEIGHT * losses["value_loss"]
        return losses | {"loss": loss - self.options.ent_coef * losses["entropy"]}

    def learn(self, rows: np.ndarray, scale: float) -> None:
        options = self.options
        returns = self.rollout.returns(options.gamma, options.gae_lambda)
        for _ in range(options.n_epochs):
            for batch in self.minibatches(rows, returns, scale, options.batch_size):
                self.descend(self.losses(batch), options.learning_rate, longest=_LONGEST_GRADIENT)

    def _current(self, arrays: Arrays) -> Arrays:
        return upgraded_state(arrays, self.export()) if is_format_1(arrays) else arrays

    def thaw(self, arrays: Arrays) -> NetworkPolicy:
        return super().thaw(
            upgraded_weights(arrays, self.freeze()) if is_format_1(arrays) else arrays
        )

    def restore(self, arrays: Arrays) -> None:
        super().restore(self._current(arrays))

    def inherit(self, arrays: Arrays) -> None:
        super().inherit(self._current(arrays))
