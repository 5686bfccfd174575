"""PPO at volleyball with a 2x64 network, beside a loop that does nothing else.

The bare loop has the same physics, network, rollouts and minibatches. It has no pools, masks,
truncation, logs or checks.
"""

import numba
import numpy as np
import torch
from numba.extending import register_jitable
from torch import nn

from experiments.benchmarks.figures import Figure, rates
from experiments.common import train
from selfplay_envs import volleyball as rules

LANES, ROLLOUT, BATCH, UPDATES = 1024, 32, 4096, 40
ROUNDS = LANES * ROLLOUT * UPDATES
GAMMA, LAMBDA, REPEAT = 0.98, 0.9, 3

for helper in (rules.slime_of, rules.side_of, rules.glide, rules.bounce, rules.rebound_from_walls):
    register_jitable(helper)
for helper in (rules.move_slime, rules.move_ball, rules.hold_ball, rules.draw_serve):
    register_jitable(helper)


@numba.njit
def _play_round(states, actions, rewards, seen) -> None:
    """All but `states` have a row for each lane and seat."""
    for lane, state in enumerate(states):
        point = 0.0
        for _ in range(REPEAT):
            while state[rules.UNDRAWN]:
                rules.draw_serve(state, np.random.random())
            rules.move_slime(state, 0, actions[2 * lane])
            rules.move_slime(state, 1, actions[2 * lane + 1])
            rules.move_ball(state)
            if state[rules.BALL + rules.Y] <= rules.GROUND + rules.BALL_RADIUS:
                point = -np.sign(state[rules.BALL + rules.X])
                rules.hold_ball(state)
        for seat in range(2):
            side, row = rules.side_of(seat), 2 * lane + seat
            rewards[row] = side * point
            for entry in range(4):
                sign, other_sign = (0.1, 0.1) if entry % 2 else (0.1 * side, -0.1 * side)
                seen[row, entry] = sign * state[rules.slime_of(seat) + entry]
                seen[row, 4 + entry] = sign * state[rules.BALL + entry]
                seen[row, 8 + entry] = other_sign * state[rules.slime_of(1 - seat) + entry]


class _BareLoop:
    def __init__(self) -> None:
        layers = nn.Linear(12, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 7)
        self.network = nn.Sequential(*layers)  # six logits, then the value
        self.adam = torch.optim.Adam(self.network.parameters(), 0.003, fused=True)
        self.states = np.zeros((LANES, rules.UNDRAWN + 1))
        for state in self.states:
            rules.Volleyball().start(state)
        self.seen = torch.zeros(ROLLOUT + 1, 2 * LANES, 12)

    @torch.no_grad()
    def _collect(self) -> list[torch.Tensor]:
        seen, actions = self.seen, torch.zeros(ROLLOUT, 2 * LANES, dtype=torch.int64)
        logs, rewards, advantages, values = torch.zeros(4, ROLLOUT + 1, 2 * LANES)
        seen[0] = seen[-1]
        for step in range(ROLLOUT):
            outputs = self.network(seen[step]).T
            policy, values[step] = outputs[:6].log_softmax(0), outputs[6]
            actions[step] = (policy.exp().cumsum(0)[:5] < torch.rand(2 * LANES)).sum(0)
            logs[step] = policy.gather(0, actions[step][None])[0]
            arrays = (each.numpy() for each in (actions[step], rewards[step], seen[step + 1]))
            _play_round(self.states, *arrays)
        values[-1] = self.network(seen[-1])[:, 6]
        for step in reversed(range(ROLLOUT)):
            after = values[step + 1] + LAMBDA * advantages[step + 1]
            advantages[step] = rewards[step] + GAMMA * after - values[step]
        normalised = (advantages - advantages.mean()) / advantages.std()
        columns = seen, actions, logs, normalised, advantages + values
        return [column[:ROLLOUT].flatten(0, 1) for column in columns]

    def _update(self, columns: list[torch.Tensor]) -> None:
        for rows in torch.randperm(len(columns[0])).split(BATCH):
            seen, action, old_log, advantage, target = (column[rows] for column in columns)
            outputs = self.network(seen).T
            policy = outputs[:6].log_softmax(0)
            ratio = (policy.gather(0, action[None])[0] - old_log).exp()
            gain = (ratio * advantage).minimum(ratio.clamp(0.8, 1.2) * advantage)
            entropy = -(policy.exp() * policy).sum(0)
            self.adam.zero_grad()
            (0.5 * (outputs[6] - target).square() - gain - 0.01 * entropy).mean().backward()
            self.adam.step()

    def train(self) -> int:
        for _ in range(UPDATES // 4):
            self._update(self._collect())
        return ROUNDS // 4


def _whole_league() -> int:
    learner = (
        f"ppo(network=mlp(hidden=[64, 64]), lanes={LANES}, n_steps={2 * LANES * ROLLOUT}, "
        f"batch_size={BATCH}, n_epochs=1, gamma={GAMMA}, gae_lambda={LAMBDA})"
    )
    agent = {"learner": learner, "steps": ROUNDS, "opponents": "self"}
    evaluation = {"every": ROUNDS, "games": 10}
    train({"env": "selfplay/volleyball-v0", "evaluation": evaluation, "agents": {"agent": agent}})
    return ROUNDS


def measure() -> list[Figure]:
    torch.set_num_threads(1)
    ours, bare = rates(_whole_league, _BareLoop().train, rounds=3)
    return [
        Figure("ppo against itself, as a whole league", ours, "rounds/s", "100,000"),
        Figure("a bare loop", bare, "rounds/s"),
        Figure("ours over the bare loop's", ours / bare, "times", "or at least 0.5"),
    ]
