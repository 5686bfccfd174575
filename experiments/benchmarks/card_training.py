"""`mmd` at a card game with a 2x128 network, beside a PPO loop that does nothing else.

The bare loop has the same rules, network and minibatches, and plays whole games of a fixed length
in step. It has no magnet, pools, truncation, logs or checks.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from experiments.benchmarks.cards import tricks
from experiments.benchmarks.figures import Figure, rates
from experiments.common import self_play
from selfplay.api.players import choose_game
from selfplay.games.random import Random
from selfplay_envs.model import CHANCE, Model, Position
from selfplay_envs.native import ByteGrid, Ints, Native, SingleGrid, kernel

LANES, BATCH, GAMES = 512, 1024, 20_480


class _Tables(Native):
    model: Model
    positions: tuple[Position, ...]
    random: Random

    def __init__(self, model: Model) -> None:
        self.model, self.random = model, Random(0)
        self.positions = tuple(model.position() for _ in range(LANES))

    @kernel
    def step(self, actions: Ints, seen: SingleGrid, masks: ByteGrid, seats: Ints) -> None:
        """With no actions, it deals new games."""
        for lane in range(LANES):
            model, position = self.model, self.positions[lane]
            if not len(actions):
                model.begin(position)
            for choice in range(position.count if len(actions) else 0):
                if position.legal[choice] == actions[lane]:
                    model.play(position, choice)
                    break
            while position.mover == CHANCE:
                outcomes, point = position.legal[: position.count], self.random.uniform()
                model.play(position, model.deal(position.state, outcomes, position.odds, point))
            if position.mover >= 0:
                seats[lane] = position.mover
                model.observe(position.state, position.mover, seen[lane])
                for choice in range(position.count):
                    masks[lane, position.legal[choice]] = 1


class _BareLoop:
    def __init__(self, model: Model) -> None:
        self.model, self.tables = model, _Tables(model)
        self.inputs = int(np.prod(model.observation_shape))
        layers = nn.Linear(self.inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()
        self.network = nn.Sequential(*layers, nn.Linear(128, model.actions + 1))
        self.adam = torch.optim.Adam(self.network.parameters(), 0.003, fused=True)

    def _evaluate(self, seen: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = self.network(seen)
        return outputs[:, 1:].where(mask > 0, -1e9).log_softmax(1), outputs[:, 0]

    @torch.no_grad()
    def _collect(self) -> list[torch.Tensor]:
        moves = self.model.longest
        seen = torch.zeros(moves + 1, LANES, self.inputs)
        masks = torch.zeros(moves + 1, LANES, self.model.actions, dtype=torch.int8)
        actions, seats = torch.zeros(2, moves + 1, LANES, dtype=torch.int64)
        logs, values = torch.zeros(2, moves + 1, LANES)
        action = np.zeros(0, np.int64)
        for move in range(moves + 1):
            self.tables.step(action, *(each[move].numpy() for each in (seen, masks, seats)))
            if move < moves:
                policy, values[move] = self._evaluate(seen[move], masks[move])
                actions[move] = (policy - (-torch.rand_like(policy).log()).log()).argmax(1)
                logs[move] = policy.gather(1, actions[move, :, None])[:, 0]
                action = actions[move].numpy()
        scores = torch.tensor(np.array([each.returns() for each in self.tables.positions]))
        returns = scores.float().T.gather(0, seats)
        columns = seen, masks, actions, logs, returns - values, returns
        return [column[:moves].flatten(0, 1) for column in columns]

    def _update(self, columns: list[torch.Tensor]) -> None:
        for rows in torch.randperm(len(columns[0])).split(BATCH):
            seen, mask, action, old_log, advantage, target = (column[rows] for column in columns)
            policy, value = self._evaluate(seen, mask)
            ratio = (policy.gather(1, action[:, None])[:, 0] - old_log).exp()
            gain = (ratio * advantage).minimum(ratio.clamp(0.8, 1.2) * advantage)
            entropy = -(policy.exp() * policy).sum(1)
            self.adam.zero_grad()
            (0.5 * (value - target).square() - gain - 0.01 * entropy).mean().backward()
            self.adam.step()

    def train(self) -> int:
        for _ in range(GAMES // LANES // 2):
            self._update(self._collect())
        return GAMES // 2


def measure(rules: Any = None) -> list[Figure]:
    torch.set_num_threads(1)
    tricks()
    rules = rules or "cards:Tricks"
    learner = f"mmd(network=mlp(hidden=[128, 128]), batch_size={BATCH})"

    def whole_league() -> int:
        self_play(rules, learner, GAMES, evaluation={"every": GAMES, "games": 10})
        return GAMES

    ours, bare = rates(whole_league, _BareLoop(choose_game(rules, [], {}).model).train, rounds=3)
    return [
        Figure("mmd against itself, as a whole league", ours, "games/s"),
        Figure("a bare PPO loop", bare, "games/s"),
        Figure("ours over the bare loop's", ours / bare, "times", "at least 0.8"),
    ]
