"""The learners that play by one call of the network for all lanes: `mmd`, `ppo` and `dqn`."""

import numpy as np

from selfplay.algorithms.neural.central import CentralView
from selfplay.algorithms.neural.defaults import is_real_time
from selfplay.algorithms.neural.learner import NeuralLearner, require_finite
from selfplay.algorithms.neural.replay import require_room
from selfplay.algorithms.neural.rollout import Rollout
from selfplay.algorithms.neural.trajectories import States, Trajectories
from selfplay.games.turn import Turn
from selfplay.players.policy import WAIT
from selfplay_envs.native import kernel


class RolloutLearner(NeuralLearner):
    """Subclasses call `make_rollout` when they are made, and write `learn`."""

    least_width = 64

    rollout: Rollout

    def make_rollout(
        self, steps: int, greedy: bool = False, central: CentralView | None = None
    ) -> None:
        """It is due for an update each time that so many steps are complete."""
        from selfplay.algorithms.neural.network import Playing

        game, self._behaviour = self.game, Playing(self.network, greedy)
        states_repeat = game.has_model and not is_real_time(game)
        self.needs_key = states_repeat and not (self.network.memory or central)
        self.needs_state = central is not None
        self.rollout = Rollout(
            self.new_batch(), self.infer, steps, self.lanes, self.needs_key, central
        )
        self.stored["rollout"] = self.rollout
        what, fix = f"a rollout of {steps:,} moves", "lower n_steps, batch_size or lanes"
        require_room(self.rollout.most_bytes, what, game.limits, fix)

    def infer(self, states: States) -> tuple[np.ndarray, np.ndarray]:
        """Each state's policy, followed by its next recurrent state; and its value."""
        answers, values = self._behaviour.infer(*states[:4])
        require_finite(answers, values)
        return answers, values[:, 0]

    @kernel
    def move(self, turn: Turn) -> int:
        choice = self.rollout.move(turn)
        self.is_due |= choice == WAIT and self.rollout.is_full()
        return choice

    @kernel
    def finish(self, turn: Turn) -> None:
        self.rollout.finish(turn)
        self.note_return(turn)

    def take_trajectories(self) -> Trajectories:
        self.read_figures()
        return self.rollout.take()
