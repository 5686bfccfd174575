"""RLlib's PPO learns a game by self-play, and `selfplay.evaluate` judges it.

    pip install "ray[rllib]" torch .
    python -m experiments.rllib selfplay/tictactoe-v0
    python -m experiments.rllib my_game:Nim

RLlib pins an older Gymnasium, so give it a virtual environment of its own. Its runner and learner
are driven in this process, since `config.build_algo()` would start a Ray cluster.
"""

import argparse
import math
from pkgutil import resolve_name

import pettingzoo
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from torch import nn

import selfplay

WIDTH, MOVES_A_ROUND = 64, 1024


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """RLlib's default module would ignore the mask, and an illegal move forfeits."""

    def setup(self):
        inputs = math.prod(self.observation_space["observation"].shape)
        self.trunk = nn.Sequential(nn.Flatten(), nn.Linear(inputs, WIDTH), nn.ReLU())
        self.policy, self.value = nn.Linear(WIDTH, self.action_space.n), nn.Linear(WIDTH, 1)

    def _features(self, batch):
        return self.trunk(batch[Columns.OBS]["observation"].float())

    def _forward(self, batch, **_):
        illegal = batch[Columns.OBS]["action_mask"] == 0
        logits = self.policy(self._features(batch)).masked_fill(illegal, -1e9)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch, embeddings=None):
        return self.value(self._features(batch)).squeeze(-1)


def make_env(game: str) -> PettingZooEnv:
    """`game` is a PettingZoo id, or `module:Class` for a subclass of `Rules`."""
    return PettingZooEnv(
        resolve_name(game)().env() if ":" in game else pettingzoo.make("aec", game)
    )


def configure(game: str, seed: int) -> PPOConfig:
    register_env("game", lambda _: make_env(game))
    return (
        PPOConfig()
        .environment("game")
        .env_runners(num_env_runners=0)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(lr=3e-3, gamma=1.0, entropy_coeff=0.02)
        .debugging(seed=seed)
    )


def win_rate(module: MaskedModule, game: str) -> float:
    def likeliest(observation):
        batch = {
            Columns.OBS: {name: torch.tensor(part)[None] for name, part in observation.items()}
        }
        return int(module.forward_inference(batch)[Columns.ACTION_DIST_INPUTS].argmax())

    return selfplay.evaluate(likeliest, game).win


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("game", help="a PettingZoo id, or module:Class of Rules")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    config = configure(arguments.game, arguments.seed)
    runner = MultiAgentEnvRunner(config)
    learners = config.build_learner_group(spaces=runner.get_spaces())
    before = win_rate(runner.module["shared"], arguments.game)
    for _ in range(arguments.rounds):
        runner.module.set_state(learners.get_weights())
        episodes = runner.sample(num_timesteps=MOVES_A_ROUND)
        learners.update(episodes=episodes, num_epochs=4, minibatch_size=256)
    runner.module.set_state(learners.get_weights())
    after = win_rate(runner.module["shared"], arguments.game)
    print(f"Wins against random: {before:.1%} untrained, and {after:.1%} now.")


if __name__ == "__main__":
    main()
