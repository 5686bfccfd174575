"""AlphaZero (Silver et al. 2018), with the Gumbel search that needs only a few simulations."""

from typing import TYPE_CHECKING

import numpy as np

from selfplay.algorithms.neural.examples import Examples, Sample
from selfplay.algorithms.neural.learner import NeuralLearner
from selfplay.algorithms.neural.options import AnnealedOptions, Positive, Weight
from selfplay.algorithms.neural.replay import require_room, row_bytes
from selfplay.algorithms.search.gumbel import Gumbel
from selfplay.algorithms.search.returns import random_returns
from selfplay.algorithms.search.tree_search import TreeSearch
from selfplay.arrays import Arrays, checked
from selfplay.errors import GameError
from selfplay.games.flat import View
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Count, Share, Whole
from selfplay.players.batch_guide import BatchGuide
from selfplay.players.greedy import pick_greatest
from selfplay.players.mcts import GumbelOptions
from selfplay.players.policy import WAIT
from selfplay_envs.native import Floats, kernel

if TYPE_CHECKING:
    from torch import Tensor

_BATCHES_A_ROUND = 8
_LONG_RUN = 50_000  # games
_LAST_PACE = 0.05
_AVERAGE_RATE = 0.05  # how far the network that plays follows in a round
_OPENING_EPSILON = 0.5


class AlphaZeroOptions(AnnealedOptions, GumbelOptions):
    simulations: Count = 8
    learning_rate: Positive = 3e-3
    deterministic: bool = True
    weight_decay: Weight = 0.05
    buffer_size: Count | None = None
    reuse: Positive | None = None  # how often an example is sampled, on average
    td_lambda: Share = 0.9
    epsilon: Share | None = None
    opening: Whole = 4  # so many first moves of a game are random half of the time
    symmetry: bool = True
    by_seat: bool = True  # "mine" and "theirs" can mean opposite things to two seats, as in Hex


def _reward_scale(game: Game) -> float:
    """Known from the start, since it learns from searches before its first game has ended."""
    if not game.has_stakes:
        return game.greatest_return
    returns = random_returns(game.model)
    # Returns that barely differ must not make the values enormous.
    return max(returns.std(), np.abs(returns).mean() / 10) or game.greatest_return


class AlphaZeroLearner(NeuralLearner):
    """A network that learns from its own tree search; needs a model and the extra `neural`."""

    Options = AlphaZeroOptions

    search: TreeSearch
    gumbel: Gumbel
    examples: Examples
    epsilon: float
    opening: int
    found: Floats  # [seat]: the returns by the last search

    def __init__(self, game: Game, options: AlphaZeroOptions, random: Random) -> None:
        if not game.require_model("alphazero").perfect_information:
            raise GameError(f"alphazero would have to see what {game.name} hides; use mmd")
        # A long run does better with more games than with more steps on each.
        is_long = (options.anneal_games or _LONG_RUN) >= _LONG_RUN
        size = 512 if is_long else 256
        super().__init__(game, options, random, size, game.seats, by_seat=options.by_seat)
        self.batch_size = options.batch_size or size
        self.reuse = options.reuse or (2 if is_long else 4)
        self.network.scales.reward.fill_(_reward_scale(game))
        self.options, self.result = options, self.follower("result")
        self.network.trains_roughly = self.network.gains_by_bfloat16
        self.appraiser = self._policy_of(self.network).for_search()
        self.search = options.search(game, BatchGuide(game, self._appraise, 1.0, self.lanes), 1.0)
        assert isinstance(self.search.selection, Gumbel)
        self.gumbel, self.found = self.search.selection, np.zeros(game.seats)
        self.examples = Examples(game, options.buffer_size, self.lanes, options.td_lambda)
        self.parts["examples"], self.learned = self.examples, 0  # examples, at the last round
        usual = min(0.25, 2 / game.model.longest)
        self.epsilon = usual if options.epsilon is None else options.epsilon
        self.opening = options.opening
        replay, fix = self.examples.replay, "lower lanes, simulations or buffer_size"
        size = self.lanes * self.search.bytes_a_tree + replay.capacity * row_bytes(replay.columns)
        require_room(size, f"{self.lanes:,} trees and their buffer", game.limits, fix)
        self._search_anew()

    @kernel
    def move(self, turn: Turn) -> int:
        self.search.run(turn)
        if turn.waiting:
            return WAIT
        self.gumbel.summarise(self.search.tree(turn), self.found)
        epsilon = max(self.epsilon, _OPENING_EPSILON if turn.ply < self.opening else 0.0)
        choice = best = pick_greatest(turn.values, turn.position.count, turn.random)
        if turn.random.uniform() < epsilon:
            choice = turn.random.below(turn.position.count)
        self.examples.add(turn, self.gumbel.policy, self.found, choice != best)
        return choice

    @kernel
    def finish(self, turn: Turn) -> None:
        self.examples.close(turn)

    def _appraise(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        steps = int((self.examples.added - self.learned) * self.reuse / self.batch_size)
        if steps >= _BATCHES_A_ROUND:
            self.learned = self.examples.added
            with self.training():
                self._learn(steps)
            self._search_anew()
        return self.appraiser(view)

    def _search_anew(self) -> None:
        """Call it whenever the network has changed."""
        self.appraiser.refresh()
        self.gumbel.value_scale = self.options.value_scale / float(self.network.scales.reward)

    def _losses(self, batch: "list[Tensor]", scale: float) -> "dict[str, Tensor]":
        observation, mask, seat, policy, to_come = batch
        log_policy, values = self.network.log_policy(observation, mask, seat)
        policy_loss = -(policy * log_policy).sum() / len(seat)
        value_loss = (values - to_come / scale).square().mean()
        entropy = -(log_policy.detach().exp() * log_policy.detach()).sum() / len(seat)
        loss = policy_loss + value_loss
        return {
            "loss": loss,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
        }

    def _learn(self, steps: int) -> None:
        options, size = self.options, self.batch_size
        sample: Sample = self.examples.sample(steps * size, options.symmetry, self.generator)
        scale = self.rescale(sample.observation)
        rate = options.learning_rate * self.annealed(1, _LAST_PACE)
        for batch in zip(*(self.network.tensor(each).split(size) for each in sample), strict=True):
            self.descend(self._losses(list(batch), scale), rate, decay=options.weight_decay)
        self.result.follow(self.network, max(_AVERAGE_RATE, 4 / (3 + self.rounds)))

    def export(self) -> Arrays:
        return super().export() | {"learned": np.array(self.learned)}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        added = self.examples.added
        self.learned = int(checked(arrays, "learned", np.int64, (), 0, added))
        self._search_anew()

    def inherit(self, arrays: Arrays) -> None:
        super().inherit(arrays)
        self._search_anew()
