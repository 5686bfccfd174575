"""Proximal policy optimisation (Schulman et al. 2017), with Stable-Baselines3's settings."""

from typing import Annotated

import numpy as np
from pydantic import Field

from selfplay.algorithms.neural.defaults import is_real_time, usual_network
from selfplay.algorithms.neural.options import Positive, Weight
from selfplay.algorithms.neural.policy_gradient import PolicyGradientLearner, PolicyGradientOptions
from selfplay.algorithms.neural.trajectories import Trajectories
from selfplay.budget import Budget
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.notation import Spec
from selfplay.options import Count, Share

Several = Annotated[Count, Field(ge=2)]  # advantages are normalised, which takes two

_TOWERS = Spec("mlp", {"hidden": [64, 64], "activation": "tanh", "shared": False})
_VALUE_WEIGHT = 0.5
_MAX_GRAD_NORM = 0.5


class PPOOptions(PolicyGradientOptions):
    learning_rate: Positive = 1e-3
    batch_size: Several = 256
    deterministic: bool = True
    n_steps: Several = 1024
    n_epochs: Count = 4
    gae_lambda: Share = 0.95
    ent_coef: Weight | None = None


class PPOLearner(PolicyGradientLearner):
    """A network trained by plain PPO; needs the extra `neural`."""

    Options = PPOOptions

    def __init__(
        self, game: Game, options: PPOOptions, random: Random, budget: Budget | None = None
    ) -> None:
        real_time = is_real_time(game)
        options = options.with_defaults(
            network=usual_network(game, _TOWERS), ent_coef=0.01 if real_time else 0.05
        )
        steps_a_lane = 16 * game.seats if real_time else 4
        super().__init__(
            game, options, random, int(np.clip(options.n_steps // steps_a_lane, 1, 2048))
        )

    def learn(self, trajectories: Trajectories) -> None:
        options = self.options
        for batch in self.minibatches(trajectories, normalise=True):
            _, losses = self.ppo_losses(batch)
            loss = losses["policy_loss"] + _VALUE_WEIGHT * losses["value_loss"]
            losses["loss"] = loss - options.ent_coef * losses["entropy"]
            self.gradient_step(losses, options.learning_rate, _MAX_GRAD_NORM)
