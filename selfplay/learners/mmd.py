"""Magnetic mirror descent (Sokota et al. 2023), with a magnet that follows the policy."""

from typing import TYPE_CHECKING

import numpy as np

from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.learners.policy_gradient import Minibatch, PolicyGradientLearner, clipped_losses
from selfplay.neural.options import AnnealedOptions, Positive, Weight
from selfplay.options import Count, Share

if TYPE_CHECKING:
    from torch import Tensor

_VALUE_WEIGHT = 0.5
# What is left of each, once annealed.
_LAST_PACE, _LAST_ENTROPY, _LAST_BARRIER = 0.02, 0.3, 0.1
# How far each follows the network in a round.
_MAGNET_RATE, _AVERAGE_RATE = 0.05, 0.02


class MMDOptions(AnnealedOptions):
    n_steps: Count | None = None
    n_epochs: Count = 1
    gamma: Share = 1.0
    gae_lambda: Share = 0.9
    clip_range: Positive = 0.2
    ent_coef: Weight = 0.03
    barrier_coef: Weight = 0.06
    magnet_coef: Weight = 0.2


class MMDLearner(PolicyGradientLearner):
    """A network for any game, by regularised policy gradient; needs the extra `neural`."""

    Options = MMDOptions

    def __init__(self, game: Game, options: MMDOptions, random: Random) -> None:
        # A long run can afford steps that are fewer and less noisy.
        usual = int(np.clip((options.anneal_games or 0) ** 0.5, 64, 4096))
        self.batch_size = options.batch_size or usual
        n_steps = options.n_steps or 8 * self.batch_size
        super().__init__(game, options, random, lanes=int(np.clip(n_steps // 8, 1, 2048)))
        self.options = options
        self.learning_rate = options.learning_rate or 0.64 / max(128, self.network.width)
        self.magnet, self.result = self.follower("magnet"), self.follower("result")
        self.gather(n_steps)

    def losses(self, batch: Minibatch) -> "dict[str, Tensor]":
        options, seen = self.options, (batch.observation, batch.mask, batch.seat)
        log_policy, values = self.network.log_policy(*seen)
        losses = clipped_losses(batch, log_policy, values, options.clip_range)
        # The barrier keeps every legal move in play, and the magnet damps cycles.
        uniform = batch.mask / batch.mask.sum(1, keepdim=True)
        pull = (
            options.magnet_coef * log_policy.exp() * (log_policy - self.magnet.log_policy(*seen)[0])
        )
        barrier = options.barrier_coef * self.annealed(1, _LAST_BARRIER) * uniform * log_policy
        loss = losses["policy_loss"] + _VALUE_WEIGHT * losses["value_loss"]
        loss = loss - options.ent_coef * self.annealed(1, _LAST_ENTROPY) * losses["entropy"]
        return losses | {"loss": loss + (batch.share @ (pull - barrier)).sum()}

    def learn(self, rows: np.ndarray, scale: float) -> None:
        options, pace = self.options, self.annealed(1, _LAST_PACE)
        returns = self.rollout.returns(options.gamma, options.gae_lambda)
        for _ in range(options.n_epochs):
            for batch in self.minibatches(rows, returns, scale, self.batch_size):
                self.descend(self.losses(batch), pace * self.learning_rate)
        self.magnet.follow(self.network, pace * _MAGNET_RATE)
        self.result.follow(self.network, max(_AVERAGE_RATE, 4 / (3 + self.rounds)))
