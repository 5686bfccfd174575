"""Deep Q-learning (Mnih et al. 2015), with double and duelling values.

An action's value is the position's, less its logit's distance from the best legal one's. So the
value head and the likeliest move mean what they mean for any other learner.
"""

from typing import TYPE_CHECKING

import numpy as np

from selfplay.algorithms.neural.gathering import GatheringLearner
from selfplay.algorithms.neural.options import AnnealedOptions, Positive
from selfplay.algorithms.neural.replay import Column, Replay, row_bytes
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Count, Share
from selfplay_envs.native import Singles, kernel

if TYPE_CHECKING:
    from torch import Tensor

    from selfplay.algorithms.neural.network import Network

_SEEN = ("observation", "mask")
_USUAL_ROWS, _USUAL_BYTES = 100_000, 2**27
_BATCHES_A_ROUND = 4
_LAST_PACE = 0.05


class DQNOptions(AnnealedOptions):
    learning_rate: Positive = 2e-3
    batch_size: Count = 256
    deterministic: bool = True
    gamma: Share = 1.0
    epsilon: Share = 0.5
    epsilon_min: Share = 0.1
    buffer_size: Count | None = None
    reuse: Count = 2  # how often a move is sampled, on average
    target_rate: Share = 0.05  # how far the target network follows in a round


def action_values(network: "Network", inputs: "Tensor", mask: "Tensor", seat: "Tensor") -> "Tensor":
    logits, values = network(inputs, seat)
    logits = logits.where(mask, -np.inf)
    return values + (logits - logits.amax(1, keepdim=True))


class DQNLearner(GatheringLearner):
    """Q-learning with a network and a replay buffer; needs the extra `neural`."""

    Options = DQNOptions

    first_epsilon: float
    last_epsilon: float

    def __init__(self, game: Game, options: DQNOptions, random: Random) -> None:
        moves = max(1, _BATCHES_A_ROUND * options.batch_size // options.reuse)
        super().__init__(game, options, random, lanes=int(np.clip(moves // 4, 1, 2048)))
        self.options, self.target = options, self.follower("target")
        self.gather(moves)
        self.first_epsilon = options.epsilon
        self.last_epsilon = min(options.epsilon, options.epsilon_min)
        columns = {name: self.rollout.situations.columns[name] for name in (*_SEEN, "seat")}
        columns |= {name: self.rollout.columns[name] for name in ("action", "reward")}
        columns |= {f"next_{name}": columns[name] for name in _SEEN} | {"goes_on": Column(bool)}
        usual = max(options.batch_size, min(_USUAL_ROWS, _USUAL_BYTES // row_bytes(columns)))
        self.replay = self.parts["replay"] = Replay(
            columns, options.buffer_size or usual, game.limits
        )

    @kernel
    def explore(self, turn: Turn, logits: Singles) -> None:
        position, ties = turn.position, 0
        epsilon = self.annealed(self.first_epsilon, self.last_epsilon)
        top = logits[position.legal[0]]
        for choice in range(position.count):
            logit = logits[position.legal[choice]]
            ties = 1 if logit > top else ties + (logit == top)
            top = max(top, logit)
        for choice in range(position.count):
            turn.weights[choice] = epsilon / position.count
            if logits[position.legal[choice]] == top:
                turn.weights[choice] += (1 - epsilon) / ties

    def _store(self, rows: np.ndarray) -> None:
        rollout = self.rollout
        goes_on = rollout.following[rows] >= 0
        following = np.where(goes_on, rollout.following[rows], rows)
        now, after = (rollout.situations.view(rollout.situation[at]) for at in (rows, following))
        moves = {name: getattr(now, name) for name in (*_SEEN, "seat")}
        moves |= {f"next_{name}": getattr(after, name) for name in _SEEN}
        moves |= {"action": rollout.action[rows], "reward": rollout.reward[rows]}
        self.replay.add(moves | {"goes_on": goes_on})

    def losses(self, batch: "dict[str, Tensor]", scale: float) -> "dict[str, Tensor]":
        after = batch["next_observation"], batch["next_mask"], batch["seat"]
        best = action_values(self.network, *after).argmax(1, keepdim=True)
        ahead = action_values(self.target, *after).gather(1, best)[:, 0]
        targets = batch["reward"] / scale + self.options.gamma * batch["goes_on"] * ahead
        values = action_values(self.network, batch["observation"], batch["mask"], batch["seat"])
        loss = (values.gather(1, batch["action"][:, None])[:, 0] - targets).square().mean()
        return {"loss": loss, "value_loss": loss}

    def learn(self, rows: np.ndarray, scale: float) -> None:
        options, tensor = self.options, self.network.tensor
        self._store(rows)
        self.target.follow(self.network, options.target_rate)
        rate = options.learning_rate * self.annealed(1, _LAST_PACE)
        for _ in range(max(1, round(options.reuse * len(rows) / options.batch_size))):
            sample = self.replay.sample(options.batch_size, self.generator)
            self.descend(self.losses({n: tensor(each) for n, each in sample.items()}, scale), rate)
