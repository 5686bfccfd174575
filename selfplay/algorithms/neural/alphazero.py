"""AlphaZero (Silver et al. 2018), with the Gumbel search that needs only a few simulations."""

import math
from typing import Any

import numpy as np

from selfplay.algorithms.neural.defaults import expected_games
from selfplay.algorithms.neural.examples import Examples, Sample
from selfplay.algorithms.neural.learner import Losses, NeuralLearner
from selfplay.algorithms.neural.options import AnnealedOptions, Positive, Weight
from selfplay.algorithms.neural.replay import require_room, row_bytes
from selfplay.algorithms.search.gumbel import Gumbel
from selfplay.algorithms.search.returns import random_returns
from selfplay.algorithms.search.tree_search import TreeSearch
from selfplay.arrays import Arrays, checked
from selfplay.budget import Budget
from selfplay.errors import GameError, SpecError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Count, Share, Whole
from selfplay.players.greedy import pick_greatest
from selfplay.players.mcts import GumbelOptions
from selfplay.players.network_evaluator import NetworkEvaluator
from selfplay.players.policy import WAIT
from selfplay_envs.native import Floats, kernel

_BATCHES_AN_UPDATE = 8
_LONG_RUN = 50_000  # games
_FINAL_RATE = 0.05  # the share of the learning rate that annealing leaves
_AVERAGE_RATE = 0.05  # how far the network that plays follows in an update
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
    learned: int  # the examples that had been added by the last update
    examples_an_update: int

    def __init__(
        self, game: Game, options: AlphaZeroOptions, random: Random, budget: Budget | None = None
    ) -> None:
        if not game.require_model("alphazero").perfect_information:
            raise GameError(f"alphazero would have to see what {game.name} hides; use mmd")
        # A long run does better with more games than with more steps on each.
        is_long = (options.anneal_games or expected_games(game, budget)) >= _LONG_RUN
        size = 512 if is_long else 256
        options = options.with_defaults(
            batch_size=size, reuse=2 if is_long else 4, epsilon=min(0.25, 2 / game.model.longest)
        )
        super().__init__(game, options, random, size, values=game.seats, by_seat=options.by_seat)
        if self.network.memory:
            raise SpecError("network: alphazero sees the whole state, and needs no gru")
        self.options: Any
        self.epsilon, self.opening = self.options.epsilon, options.opening
        moves = _BATCHES_AN_UPDATE * self.options.batch_size / self.options.reuse
        self.examples_an_update = math.ceil(moves)
        self.network.reward_scale = float(np.float32(_reward_scale(game)))
        self.played = self.trailing_copy("result")
        self.make_optimiser(options.weight_decay)
        self.network.mixed_precision = self.network.gains_by_bfloat16
        policy = self._policy_of(self.network)
        policy.require_fit_for_search()
        self.search_network = policy.for_search()
        evaluator = NetworkEvaluator(game, self.search_network, 1.0, self.lanes)
        self.search = options.search(game, evaluator, 1.0)
        assert isinstance(self.search.selection, Gumbel)
        self.gumbel, self.found = self.search.selection, np.zeros(game.seats)
        self.examples = Examples(game, options.buffer_size, self.lanes, options.td_lambda)
        self.stored["examples"] = self.examples
        replay, fix = self.examples.replay, "lower lanes, simulations or buffer_size"
        size = self.lanes * self.search.bytes_a_tree + replay.capacity * row_bytes(replay.columns)
        require_room(size, f"{self.lanes:,} trees and their buffer", game.limits, fix)
        self._refresh_search()

    @kernel
    def move(self, turn: Turn) -> int:
        self.search.run(turn)
        if turn.waiting:
            self.is_due |= self.examples.added - self.learned >= self.examples_an_update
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

    def take_trajectories(self) -> Examples:
        """They stay in its buffer, where the end of each game refines their returns."""
        self.read_figures()
        return self.examples

    def learn(self, examples: Examples) -> None:
        options, size = self.options, self.options.batch_size
        batches = int((examples.added - self.learned) * options.reuse / size)
        self.learned = examples.added
        arrays = examples.sample(max(1, batches) * size, options.symmetry, self.generator)
        sample = Sample(*self.upload(arrays))
        self.network.fit_scales(sample.observation, sample.seat)
        rate = options.learning_rate * self.annealed(1, _FINAL_RATE)
        for batch in zip(*(column.split(size) for column in sample), strict=True):
            self.gradient_step(self.losses(Sample(*batch)), rate)
        self.played.follow(self.network, max(_AVERAGE_RATE, 4 / (3 + self.updates)))
        self._refresh_search()

    def losses(self, batch: Sample) -> Losses:
        network, seat = self.network, batch.seat
        outputs = network(batch.observation, seat)
        policy = network.distribution(outputs, batch.mask, seat)
        policy_loss = -(batch.policy * policy.log_probabilities).sum() / len(seat)
        value_loss = (outputs.values - batch.returns_to_go / network.reward_scale).square().mean()
        return {
            "loss": policy_loss + value_loss,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": policy.entropy().mean(),
        }

    def _refresh_search(self) -> None:
        """Call it whenever the network has changed."""
        self.search_network.refresh(self.network)
        self.gumbel.value_scale = self.options.value_scale / self.network.reward_scale

    def export(self) -> Arrays:
        return super().export() | {"learned": np.array(self.learned)}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self.learned = int(checked(arrays, "learned", np.int64, (), 0, self.examples.added))
        self._refresh_search()

    def inherit(self, arrays: Arrays) -> None:
        super().inherit(arrays)
        self._refresh_search()
