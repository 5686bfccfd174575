"""Deep Q-learning (Mnih et al. 2015), with double and duelling values.

An action's value is the position's, less its logit's distance from the best legal one's. So the
value head and the likeliest move mean what they mean for any other learner.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from selfplay.algorithms.neural.collecting import RolloutLearner
from selfplay.algorithms.neural.defaults import usual_gamma
from selfplay.algorithms.neural.learner import Losses
from selfplay.algorithms.neural.options import AnnealedOptions, Positive
from selfplay.algorithms.neural.replay import Column, Replay, row_bytes
from selfplay.algorithms.neural.trajectories import Trajectories
from selfplay.arrays import Arrays, checked
from selfplay.budget import Budget
from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.options import Count, Share

if TYPE_CHECKING:
    from torch import Tensor

    from selfplay.algorithms.neural.network import Network

_USUAL_ROWS, _USUAL_BYTES = 100_000, 2**27
_BATCHES_AN_UPDATE = 4
_FINAL_RATE = 0.05  # the share of the learning rate that annealing leaves


class DQNOptions(AnnealedOptions):
    learning_rate: Positive = 2e-3
    batch_size: Count = 256
    deterministic: bool = True
    gamma: Share | None = None
    epsilon: Share = 0.5
    epsilon_min: Share = 0.1
    buffer_size: Count | None = None
    reuse: Count = 2  # how often a move is sampled, on average
    target_rate: Share = 0.05  # how far the target network follows in an update


def action_values(network: "Network", inputs: "Tensor", mask: "Tensor", seat: "Tensor") -> "Tensor":
    logits, values, _ = network(inputs, seat)
    logits = logits.where(mask, -np.inf)
    return values + (logits - logits.amax(1, keepdim=True))


class DQNLearner(RolloutLearner):
    """Q-learning with a network and a replay buffer; needs the extra `neural`."""

    Options = DQNOptions

    def __init__(
        self, game: Game, options: DQNOptions, random: Random, budget: Budget | None = None
    ) -> None:
        steps = max(1, _BATCHES_AN_UPDATE * options.batch_size // options.reuse)
        options = options.with_defaults(gamma=usual_gamma(game))
        super().__init__(game, options, random, lanes=int(np.clip(steps // 4, 1, 2048)))
        if self.network.memory:
            raise SpecError("network: dqn cannot train a gru; use mmd or ppo")
        self.options: Any
        self.target = self.trailing_copy("target")
        self.make_optimiser()
        self.make_rollout(steps, greedy=True)
        self.rollout.epsilon = options.epsilon
        inputs = self.rollout.batch.inputs
        seen = {"observation": Column(inputs.dtype, inputs.shape[1:])}
        seen["mask"] = Column(bool, (game.actions,))
        columns = seen | {f"next_{name}": column for name, column in seen.items()}
        columns["seat"] = Column(np.int64, (), 0, game.seats - 1)
        columns["action"] = Column(np.int64, (), 0, game.actions - 1)
        columns |= {"reward": Column(np.float32), "goes_on": Column(bool)}
        usual = max(options.batch_size, min(_USUAL_ROWS, _USUAL_BYTES // row_bytes(columns)))
        self.replay = Replay(columns, options.buffer_size or usual, game.limits)
        self.stored["replay"] = self.replay

    def learn(self, trajectories: Trajectories) -> None:
        options, transitions = self.options, _transitions(trajectories)
        self.replay.add(transitions)
        batches = max(1, round(options.reuse * len(transitions["seat"]) / options.batch_size))
        sample = self.replay.sample(batches * options.batch_size, self.generator)
        new = trajectories.states.observation, trajectories.states.seat
        observation, seat, *columns = self.upload([*new, *sample.values()])
        self.network.fit_scales(observation, seat)
        self.target.follow(self.network, options.target_rate)
        rate = options.learning_rate * self.annealed(1, _FINAL_RATE)
        for batch in zip(*(column.split(options.batch_size) for column in columns), strict=True):
            self.gradient_step(self.losses(dict(zip(sample, batch, strict=True))), rate)
        final_epsilon = min(options.epsilon, options.epsilon_min)
        self.rollout.epsilon = self.annealed(options.epsilon, final_epsilon)

    def losses(self, batch: "dict[str, Tensor]") -> Losses:
        after = batch["next_observation"], batch["next_mask"], batch["seat"]
        best = action_values(self.network, *after).argmax(1, keepdim=True)
        ahead = action_values(self.target, *after).gather(1, best)[:, 0]
        rewards = batch["reward"] / self.network.reward_scale
        targets = rewards + self.options.gamma * batch["goes_on"] * ahead
        values = action_values(self.network, batch["observation"], batch["mask"], batch["seat"])
        loss = (values.gather(1, batch["action"][:, None])[:, 0] - targets).square().mean()
        return {"loss": loss, "value_loss": loss}

    def export(self) -> Arrays:
        return super().export() | {"epsilon": np.array(self.rollout.epsilon)}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self.rollout.epsilon = float(checked(arrays, "epsilon", np.float64, (), 0, 1))


def _transitions(trajectories: Trajectories) -> Arrays:
    """A row of the replay buffer for each complete step."""
    steps, states = trajectories.complete, trajectories.states
    goes_on = trajectories.following[steps] >= 0
    now = trajectories.state[steps]
    after = trajectories.state[np.where(goes_on, trajectories.following[steps], steps)]
    return {
        "observation": states.observation[now],
        "mask": states.mask[now],
        "next_observation": states.observation[after],
        "next_mask": states.mask[after],
        "seat": states.seat[now],
        "action": trajectories.action[steps, 0],
        "reward": trajectories.reward[steps],
        "goes_on": goes_on,
    }
