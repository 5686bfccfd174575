"""Magnetic mirror descent (Sokota et al. 2023), with a magnet that follows the policy."""

from typing import TYPE_CHECKING

import numpy as np

from selfplay.algorithms.neural.options import AnnealedOptions, Positive, Weight
from selfplay.algorithms.neural.policy_gradient import (
    Minibatch,
    PolicyGradientLearner,
    clipped_losses,
)
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.options import Count, Share

if TYPE_CHECKING:
    from torch import Tensor

_VALUE_WEIGHT = 0.2
_RATE_BY_WIDTH, _RATE_OF_DEEP_NETWORKS = 0.8, 0.002
# What is left of each, once annealed.
_LAST_PACE, _LAST_SOFTNESS = 0.02, 0.3
_SHORT_GAME = 2.5  # moves of a seat
# How far each follows the network in a round. Both start faster, or a short run would end unmoved.
_MAGNET_RATE, _AVERAGE_RATE = 0.05, 0.02


class MMDOptions(AnnealedOptions):
    n_steps: Count | None = None
    n_epochs: Count | None = None
    gamma: Share = 1.0
    gae_lambda: Share = 0.9
    clip_range: Positive = 0.2
    ent_coef: Weight = 0.04
    barrier_coef: Weight = 0.06
    magnet_coef: Weight = 0.5


class MMDLearner(PolicyGradientLearner):
    """A network for any game, by regularised policy gradient; needs the extra `neural`."""

    Options = MMDOptions

    def __init__(self, game: Game, options: MMDOptions, random: Random) -> None:
        # A long run can afford steps that are fewer and less noisy.
        usual = int(np.clip((options.anneal_games or 100_000) ** 0.5, 64, 4096))
        self.batch_size = options.batch_size or usual
        n_steps = options.n_steps or 8 * self.batch_size
        super().__init__(game, options, random, lanes=int(np.clip(n_steps // 8, 1, 512)))
        self.options = options
        usual_rate = _RATE_BY_WIDTH / max(64, self.network.width)
        if options.network.name != "mlp":
            usual_rate = _RATE_OF_DEEP_NETWORKS
        self.learning_rate = options.learning_rate or usual_rate
        # Without a model, moves cost more than steps do.
        self.n_epochs = options.n_epochs or (1 if game.has_model else 3)
        self.magnet, self.result = self.follower("magnet"), self.follower("result")
        self.gather(n_steps)

    def _lightness(self) -> float:
        """It falls from 1 in a long game, where each move matters less and blunders add up."""
        return (_SHORT_GAME / max(_SHORT_GAME, self.usual_moves)) ** self.annealed(0, 1)

    def losses(self, batch: Minibatch) -> "dict[str, Tensor]":
        options, seen = self.options, (batch.observation, batch.mask, batch.seat)
        lightness = self._lightness()
        softness = lightness * _LAST_SOFTNESS ** self.annealed(0, 1)
        log_policy, values = self.network.log_policy(*seen)
        losses = clipped_losses(batch, log_policy, values, options.clip_range)
        # The barrier keeps every legal move in play, and the magnet damps cycles.
        barrier = batch.mask * (options.barrier_coef * softness / batch.mask.sum(1, keepdim=True))
        from_magnet = log_policy.exp() * (log_policy - self.magnet.log_policy(*seen)[0])
        penalties = options.magnet_coef * lightness * from_magnet - barrier * log_policy
        loss = losses["policy_loss"] + _VALUE_WEIGHT * losses["value_loss"]
        loss = loss - options.ent_coef * softness * losses["entropy"]
        return losses | {"loss": loss + (batch.share @ penalties).sum()}

    def learn(self, rows: np.ndarray, scale: float) -> None:
        options, pace = self.options, self.annealed(1, _LAST_PACE)
        returns = self.rollout.returns(options.gamma, options.gae_lambda)
        for _ in range(self.n_epochs):
            for batch in self.minibatches(rows, returns, scale, self.batch_size):
                self.descend(self.losses(batch), pace * self.learning_rate)
        self.magnet.follow(self.network, pace * max(_MAGNET_RATE, 20 / (20 + self.rounds)))
        self.result.follow(self.network, max(_AVERAGE_RATE, 4 / (3 + self.rounds)))
