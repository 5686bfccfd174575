"""Magnetic mirror descent (Sokota et al. 2023).

The paper's deep version is PPO with two penalties: a divergence from a *magnet* policy, and one
from the policy that collected the data. Here the clipped objective stands for the second, and the
entropy bonus is the paper's uniform magnet, whose weight is annealed. We add four things:

- a second magnet, which is a slow average of the policy, and damps cycles;
- a log barrier, which keeps every legal move in play;
- an average of the recent weights, which is the network that the agent plays by;
- thresholding (Ganzfried et al. 2012), by which the trained agent drops its unlikely moves.
"""

import math
from typing import Any

import numpy as np

from selfplay.algorithms.neural import defaults
from selfplay.algorithms.neural.learner import Losses
from selfplay.algorithms.neural.options import AnnealedOptions, Weight
from selfplay.algorithms.neural.policy_gradient import (
    Minibatch,
    PolicyGradientLearner,
    PolicyGradientOptions,
)
from selfplay.algorithms.neural.trajectories import Trajectories
from selfplay.budget import Budget
from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.notation import Spec
from selfplay.options import Count, Share

_VALUE_WEIGHT = 0.2
_RATE_BY_WIDTH, _RATE_OF_DEEP_NETWORKS = 0.8, 0.002
# The shares of the learning rate, and of the entropy bonus and barrier, that annealing leaves.
_FINAL_RATE, _FINAL_TEMPERATURE = 0.02, 0.3
_LONG_RUN = 50_000_000  # moves
_SHORT_GAME = 2.5  # moves of a seat
_SAMPLED_POWER, _LEAST_SAMPLED = 4, 0.06
# How far each average moves in an update. Both start faster, or a short run would end unmoved.
_MAGNET_RATE, _AVERAGE_RATE = 0.05, 0.02


class MMDOptions(AnnealedOptions, PolicyGradientOptions):
    n_steps: Count | None = None
    n_epochs: Count | None = None
    gae_lambda: Share = 0.9
    ent_coef: Weight | None = None
    barrier_coef: Weight | None = None
    magnet_coef: Weight | None = None
    normalize_advantage: bool | None = None


def _turn_based_defaults(game: Game, options: MMDOptions, games: float) -> tuple[Any, int]:
    """The options, and the lanes."""
    # A long run can afford steps that are fewer and less noisy, and a wider network.
    options = options.with_defaults(batch_size=int(np.clip(games**0.5, 64, 4096)))
    is_short = defaults.is_fast(game) and games * game.findings.moves < _LONG_RUN
    if is_short and Flattener(game).size + game.actions > 128:
        options = options.with_defaults(network=defaults.usual_network(game, _dense(128)))
    options = options.with_defaults(
        n_steps=8 * (options.batch_size or 0),
        n_epochs=1 if game.has_model else 3,  # without a model, moves cost more than steps do
        ent_coef=0.04,
        barrier_coef=0.06,
        magnet_coef=0.5,
        normalize_advantage=False,
    )
    return options, int(np.clip((options.n_steps or 0) // 8, 1, 512))


def _real_time_defaults(game: Game, options: MMDOptions, games: float) -> tuple[Any, int]:
    """One move changes the return so little that the turn-based penalties would drown it."""
    is_fast, pictures = defaults.is_fast(game), defaults.shows_pictures(game)
    moves = games * max(game.findings.moves, game.seats)
    usual_steps = int(np.clip(5 * math.sqrt(moves), 256, 2048 if pictures else 2**15))
    n_steps = options.n_steps or usual_steps
    options = options.with_defaults(
        network=defaults.usual_network(game, _dense(64 if is_fast else 128)),
        n_steps=n_steps,
        batch_size=max(1, n_steps // 8),
        n_epochs=1 if is_fast else 3 if pictures else 4,
        learning_rate=0.001 if pictures else 0.003,
        ent_coef=0.01,
        barrier_coef=0.0,
        magnet_coef=0.0 if game.sides.is_cooperative else 0.1,
        normalize_advantage=True,
        deterministic=game.sides.is_cooperative and not game.numbers_actions,
    )
    if game.sides.is_cooperative:
        # Nobody can exploit it. But the likeliest move of a policy that has learned little is the
        # same in every round, which is worse than random play.
        options = options.with_defaults(threshold=0.5)
    return options, int(np.clip(n_steps // (25 * game.seats), 1, 512))


def _dense(width: int) -> Spec:
    return Spec("mlp", {"hidden": [width, width]})


def _usual_threshold(game: Game) -> float:
    """Blunders add up over a long game, and it is in short ones that rare bluffs matter most."""
    length = game.findings.moves / game.seats / _SHORT_GAME
    return round(float(np.clip(0.05 * length**2, 0.05, 0.25)), 2)


class MMDLearner(PolicyGradientLearner):
    """A network for any game, by regularised policy gradient; needs the extra `neural`."""

    Options = MMDOptions

    def __init__(
        self, game: Game, options: MMDOptions, random: Random, budget: Budget | None = None
    ) -> None:
        games = options.anneal_games or defaults.expected_games(game, budget)
        usual = _real_time_defaults if defaults.is_real_time(game) else _turn_based_defaults
        options, lanes = usual(game, options, games)
        super().__init__(
            game, options.with_defaults(threshold=_usual_threshold(game)), random, lanes
        )
        is_dense = self.options.network is None or self.options.network.name == "mlp"
        rate = _RATE_BY_WIDTH / max(64, self.network.width) if is_dense else _RATE_OF_DEEP_NETWORKS
        self.options = self.options.with_defaults(learning_rate=rate)
        self.magnet, self.played = self.trailing_copy("magnet"), self.trailing_copy("result")

    def learn(self, trajectories: Trajectories) -> None:
        options, rate = self.options, self.annealed(1, _FINAL_RATE)
        max_grad_norm = 1.0 if options.normalize_advantage else 0.0
        for batch in self.minibatches(trajectories, options.normalize_advantage):
            self.gradient_step(self.losses(batch), rate * options.learning_rate, max_grad_norm)
        self.magnet.follow(self.network, rate * max(_MAGNET_RATE, 20 / (20 + self.updates)))
        self.played.follow(self.network, max(_AVERAGE_RATE, 4 / (3 + self.updates)))

    def losses(self, batch: Minibatch) -> Losses:
        options = self.options
        # In a long game each move matters less and blunders add up, so all penalties fade further.
        length_factor = (_SHORT_GAME / max(_SHORT_GAME, self.usual_moves)) ** self.progress
        temperature = length_factor * _FINAL_TEMPERATURE**self.progress
        if not (options.deterministic or self.game.sides.is_cooperative):
            # It will go on sampling its moves, and so making the blunders that the penalties cause.
            temperature *= max(length_factor**_SAMPLED_POWER, _LEAST_SAMPLED**self.progress)

        policy, losses = self.ppo_losses(batch)
        loss = losses["policy_loss"] + _VALUE_WEIGHT * losses["value_loss"]
        loss = loss - options.ent_coef * temperature * losses["entropy"]
        if options.magnet_coef:
            divergence = policy.divergence(batch.evaluate(self.magnet)[0])
            loss = loss + options.magnet_coef * length_factor * (batch.share @ divergence)
        if options.barrier_coef:
            loss = loss + options.barrier_coef * temperature * (batch.share @ policy.log_barrier())
        return losses | {"loss": loss}
