"""Neural learners that play by one call of the network for all lanes, and record their moves."""

import math

import numpy as np

from selfplay.algorithms.neural.learner import NeuralLearner
from selfplay.algorithms.neural.replay import require_room, row_bytes
from selfplay.algorithms.neural.rollout import ENDED, Rollout
from selfplay.games.flat import View
from selfplay.games.index import ABSENT
from selfplay.games.turn import Turn
from selfplay.players.batch import Batch
from selfplay.players.policy import WAIT, sample
from selfplay_envs.native import Ints, Singles, kernel, virtual


class GatheringLearner(NeuralLearner):
    """Subclasses call `gather` when they are made, and write `learn`."""

    least_width = 64

    batch: Batch
    rollout: Rollout
    moves_a_round: int
    answered: Ints  # [ticket] -> its situation

    def gather(self, moves: int) -> None:
        """Learn each time that so many moves are complete."""
        game, self.moves_a_round = self.game, moves
        self.batch = Batch(self.flattener, game.actions, self._answer, self.memory)
        self.rollout = Rollout(self.inputs, game.actions, game.seats, self.lanes)
        self.parts["rollout"] = self.rollout
        rows = moves + self.lanes * (game.seats + 2)
        size = rows * (row_bytes(self.rollout.columns) + row_bytes(self.rollout.situations.columns))
        fix = "lower n_steps, batch_size or lanes"
        require_room(size, f"a rollout of {rows:,} moves", game.limits, fix)

    def learn(self, rows: np.ndarray, scale: float) -> None:
        """From these rows of the rollout, with rewards divided by `scale`."""
        raise NotImplementedError

    def _answer(self, view: View) -> None:
        rollout, situations = self.rollout, self.rollout.situations
        if rollout.complete >= self.moves_a_round:
            with self.training():
                scale = self.rescale(situations.observation[: situations.count])
                self.learn(rollout.complete_rows(), scale)
            rollout.clear()
        self.answered = rows = situations.file(view)
        new = np.unique(rows[situations.is_judged[rows] == 0])
        logits, values = self.network.infer(situations.observation[new], situations.seat[new])
        situations.judge(new, logits, values[:, 0])

    @virtual
    def explore(self, turn: Turn, logits: Singles) -> None:
        """Write the chance of each legal move to `turn.weights`. As it stands, the softmax."""
        position, weights = turn.position, turn.weights
        top, total = -math.inf, 0.0
        for choice in range(position.count):
            top = max(top, logits[position.legal[choice]])
        for choice in range(position.count):
            weights[choice] = math.exp(logits[position.legal[choice]] - top)
            total += weights[choice]
        for choice in range(position.count):
            weights[choice] /= total

    @kernel
    def move(self, turn: Turn) -> int:
        rollout = self.rollout
        if turn.waiting:
            turn.waiting, situation = False, self.answered[turn.ticket]
        else:
            situation = rollout.situations.judged(turn.position.key)
            if situation == ABSENT or rollout.complete >= self.moves_a_round:
                self.batch.ask(turn)
                return WAIT
        self.explore(turn, rollout.situations.logits[situation])
        choice = sample(turn.weights, turn.position.count, turn.random)
        rollout.note(turn, situation, choice)
        return choice

    @kernel
    def finish(self, turn: Turn) -> None:
        self.rollout.link(turn, ENDED)
        self.note_return(turn)
