"""BenchMARL's MAPPO on `simple_spread`: python -m experiments.benchmarks.mappo LOG ROUNDS

`real_time` runs it in a Python of its own, since BenchMARL pins an older TorchRL. BenchMARL looks
for its particle games in `pettingzoo.mpe`, which is gone, so it is handed the environment.
"""

import math
import sys
import tempfile

import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from pettingzoo.utils import aec_to_parallel
from torchrl.envs import PettingZooWrapper

from experiments.benchmarks.logged_spread import ROUNDS_A_GAME, LoggedSpread, seconds_to_goal


class Spread(PettingZooClass):
    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        return lambda: PettingZooWrapper(
            aec_to_parallel(LoggedSpread(self.config["log"])),
            return_state=True,
            categorical_actions=True,
            seed=seed,
        )


class StopAtGoal(Callback):
    def on_batch_collected(self, batch) -> None:
        if not math.isnan(seconds_to_goal(self.experiment.task.config["log"])):
            sys.exit()


def train(log: str, rounds: int) -> None:
    """With about our own settings. BenchMARL's defaults are for millions of rounds."""
    torch.set_num_threads(1)
    task = Spread("SIMPLE_SPREAD", {"log": log, "max_cycles": ROUNDS_A_GAME})
    algorithm, model = MappoConfig.get_from_yaml(), MlpConfig.get_from_yaml()
    algorithm.entropy_coef, algorithm.minibatch_advantage, model.num_cells = 0.01, True, [64, 64]
    config = ExperimentConfig.get_from_yaml()
    config.lr, config.gamma, config.clip_grad_val = 0.002, 0.95, 1
    config.on_policy_collected_frames_per_batch, config.on_policy_n_envs_per_worker = 1600, 16
    config.on_policy_n_minibatch_iters = 8
    config.max_n_frames, config.prefer_continuous_actions = rounds, False
    config.evaluation, config.create_json, config.loggers = False, False, []
    with tempfile.TemporaryDirectory() as config.save_folder:
        Experiment(task, algorithm, model, 0, config, callbacks=[StopAtGoal()]).run()


if __name__ == "__main__":
    train(sys.argv[1], int(sys.argv[2]))
