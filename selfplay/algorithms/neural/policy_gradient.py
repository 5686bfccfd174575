"""The clipped policy gradient (Schulman et al. 2017) that `ppo` and `mmd` both follow."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from selfplay.algorithms.neural import defaults
from selfplay.algorithms.neural.central import CentralView
from selfplay.algorithms.neural.collecting import RolloutLearner
from selfplay.algorithms.neural.learner import Losses
from selfplay.algorithms.neural.options import NeuralOptions, Positive
from selfplay.algorithms.neural.trajectories import States, Trajectories
from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.options import Share

if TYPE_CHECKING:
    from torch import Tensor

    from selfplay.algorithms.neural.distributions import ActionDistribution
    from selfplay.algorithms.neural.network import Network

SEQUENCE_LENGTH = 32  # the steps through which a recurrent network's gradient flows
_CRITIC_WIDTH = 64
# Forced moves are two fifths of a trick-taking game, and only the value can learn from them.
_SKIP_FORCED = 0.8


class PolicyGradientOptions(NeuralOptions):
    gamma: Share | None = None
    clip_range: Positive = 0.2
    critic: Literal["own", "central"] | None = None
    by_parts: bool | None = None  # whether each part of a composite action has its own head


class Minibatch(NamedTuple):
    """Steps, and the distinct states in which they were taken."""

    states: States  # of tensors
    lengths: "Tensor | None"  # [time]: for a recurrent network, the sequences that last so long
    share: "Tensor"  # [state], of the steps
    state: "Tensor"  # [step]
    action: "Tensor"  # [step, part]
    log_probability: "Tensor"  # [step], under the policy that took it
    advantage: "Tensor"  # [step]
    target: "Tensor"  # [step], for the value

    def evaluate(self, network: "Network") -> "tuple[ActionDistribution, Tensor]":
        """The network's policy and value in each state."""
        observation, mask, seat, hidden, _ = self.states
        outputs = network(observation, seat, hidden, self.lengths)
        return network.distribution(outputs, mask, seat), outputs.values[:, 0]

    def value_loss(self, values: "Tensor") -> "Tensor":
        return (values.index_select(0, self.state) - self.target).square().mean()

    def clipped_loss(self, policy: "ActionDistribution", clip: float) -> "Tensor":
        ratio = (policy.log_probability(self.state, self.action) - self.log_probability).exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        return -(ratio * self.advantage).minimum(clipped * self.advantage).mean()


def _usual_critic(game: Game) -> str:
    """A central one pays where partners see unlike things, and not where they see alike."""
    roles = defaults.roles_of(game)
    has_unlike_partners = any(len({roles[seat] for seat in side}) > 1 for side in game.sides.seats)
    return "central" if has_unlike_partners and not defaults.shows_pictures(game) else "own"


class PolicyGradientLearner(RolloutLearner):
    """A subclass passes options in which `n_steps`, `n_epochs` and `batch_size` are set."""

    takes_parts = True

    def __init__(self, game: Game, options: Any, random: Random, lanes: int) -> None:
        options = options.with_defaults(
            gamma=defaults.usual_gamma(game),
            critic=_usual_critic(game),
            by_parts=defaults.suits_parts(game),
        )
        if not (options.by_parts or game.numbers_actions):
            raise SpecError(
                f"by_parts: {game.name} has too many actions for one head; leave it out"
            )
        if options.network and options.network.name == "gru":  # each lane must give long sequences
            lanes = min(lanes, max(1, options.n_steps // (game.seats * SEQUENCE_LENGTH)))
        super().__init__(game, options, random, lanes, by_parts=options.by_parts)
        self.options: Any
        self.critic, central, others = None, None, {}
        if options.critic == "central":
            central = CentralView(game, self.flattener)
            self.critic = others["critic"] = self._central_critic(central)
        self.make_optimiser(**others)
        self.make_rollout(options.n_steps, central=central)
        if options.gamma == 1 and not self.network.memory:  # a discount or a GRU needs every turn
            self.rollout.skip_forced = _SKIP_FORCED

    def _central_critic(self, central: CentralView) -> Any:
        from selfplay.algorithms.neural.network import CentralCritic

        inputs = self.network.dimensions.inputs + central.size
        with self.initialising():
            width = max(_CRITIC_WIDTH, min(self.network.width, 256))
            return CentralCritic(inputs, self.game.seats, width).to(self.device)

    def infer(self, states: States) -> tuple[np.ndarray, np.ndarray]:
        from selfplay.algorithms.neural.device import using_threads

        answers, values = super().infer(states)
        if self.critic:
            with using_threads(self.network.threads):
                values = self.critic.infer(states.observation, states.central, states.seat)
            values = values * self.network.reward_scale
        return answers, values

    def ppo_losses(self, batch: Minibatch) -> "tuple[ActionDistribution, Losses]":
        """The policy in the batch's states, and the three terms of PPO's objective."""
        policy, values = batch.evaluate(self.network)
        value_loss = batch.value_loss(values)  # the network's own value is the one that is saved
        if self.critic:
            observation, _, seat, _, central = batch.states
            value_loss += batch.value_loss(self.critic(observation, central, seat))
        return policy, {
            "policy_loss": batch.clipped_loss(policy, self.options.clip_range),
            "value_loss": value_loss,
            "entropy": batch.share @ policy.entropy(),
        }

    def minibatches(self, trajectories: Trajectories, normalise: bool) -> Iterator[Minibatch]:
        """`n_epochs` passes over the complete steps. All of them reach the device in one upload."""
        import torch

        options, scale = self.options, self.network.reward_scale
        targets = trajectories.lambda_returns(options.gamma, options.gae_lambda) / scale
        advantages = self._advantages(trajectories, targets - trajectories.value / scale, normalise)
        columns = trajectories.action, trajectories.log_probability, advantages, targets
        arrays, all_lengths = list(trajectories.states), []
        for _ in range(options.n_epochs):
            for steps, lengths in self._shuffled(trajectories):
                states, places = trajectories.state[steps], np.arange(len(steps))
                if self.rollout.caches:
                    states, places = np.unique(states, return_inverse=True)
                share = (np.bincount(places) / len(steps)).astype(np.float32)
                arrays += [states, share, places, *(column[steps] for column in columns)]
                all_lengths.append(None if lengths is None else torch.from_numpy(lengths))

        tensors = iter(self.upload(arrays))
        every = States(*(next(tensors) for _ in States._fields))
        self.network.fit_scales(every.observation, every.seat)
        if self.critic:
            self.critic.scales.fit(self.critic.joined(every.observation, every.central))
        for lengths in all_lengths:
            rows, *rest = (next(tensors) for _ in range(3 + len(columns)))
            yield Minibatch(States(*(each.index_select(0, rows) for each in every)), lengths, *rest)

    def _advantages(
        self, trajectories: Trajectories, errors: np.ndarray, normalise: bool
    ) -> np.ndarray:
        """Centred for each role, since values lag where every return is far from 0."""
        complete, seats = trajectories.complete, trajectories.states.seat[trajectories.state]
        roles = np.array(self.network.dimensions.roles)[seats]
        for role in range(len(self.network.roles)):
            if len(steps := complete[roles[complete] == role]):
                errors[steps] -= errors[steps].mean()
                errors[steps] /= errors[steps].std() + 1e-8 if normalise else 1
        return errors

    def _shuffled(
        self, trajectories: Trajectories
    ) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """One pass, split evenly into batches of at least `batch_size` steps, or into one."""
        complete = trajectories.complete
        count = max(1, len(complete) // self.options.batch_size)
        if not self.network.memory:
            for steps in np.array_split(self.generator.permutation(complete), count):
                yield steps, None
            return
        sequences = self.generator.permutation(trajectories.sequences(SEQUENCE_LENGTH))
        for batch in np.array_split(sequences, min(count, len(sequences))):
            # PyTorch packs sequences by time, and the longest first.
            by_time = batch[np.argsort((batch < 0).sum(1), kind="stable")].T
            lengths = (by_time >= 0).sum(1)
            yield by_time[by_time >= 0], lengths[lengths > 0]
