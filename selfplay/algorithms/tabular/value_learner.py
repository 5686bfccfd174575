"""What epsilon-greedy learners share, so that each has only its update rule to write."""

import numpy as np

from selfplay.algorithms.learner import Learner
from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.tabular.stores import StoreRequest, make_store
from selfplay.algorithms.values.payoffs import Payoffs
from selfplay.algorithms.values.store import Store
from selfplay.arrays import Arrays, checked
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Trail, Turn
from selfplay.players.greedy import Greedy, break_tie, greatest, pick_greatest
from selfplay.players.policy import MOST_LANES, Policy
from selfplay_envs.native import inline, kernel, virtual


class ValueLearner(Learner):
    """Subclasses override `learn`, `conclude` or both.

    In both, the trail holds the marks and rewards of the seat's `turn.moves` earlier moves.
    """

    Options = ValueOptions
    # Where the game has no afterstates to look at, a table of actions stands in.
    prefers_afterstates = False
    knows_endings = False
    plays_in_lanes = True  # False if it remembers more of a game than the trail holds

    store: Store
    payoffs: Payoffs
    alpha: float
    gamma: float
    epsilon: float
    epsilon_decay: float
    epsilon_min: float

    def __init__(self, game: Game, options: ValueOptions, random: Random) -> None:
        # A team's every game ends level, and one reward for them all would teach it nothing.
        draw = None if game.paid_alike else options.reward_draw
        self.payoffs = Payoffs(options.reward_win, draw, options.reward_loss, options.reward_move)
        self.store = make_store(
            StoreRequest(
                game, options, random, self.payoffs, self.prefers_afterstates, self.knows_endings
            )
        )
        if self.plays_in_lanes and self.store.marks_outlast_games:
            self.most_lanes = MOST_LANES
        self.alpha, self.gamma, self.epsilon = options.alpha, options.gamma, options.epsilon
        self.epsilon_decay, self.epsilon_min = options.epsilon_decay, options.epsilon_min
        if self.prefers_afterstates and not game.has_afterstates:
            reason = "hides information" if game.has_model else "has no model"
            self.remark = f"learns on (observation, action) pairs, since {game.name} {reason}"

    @property
    def layout(self) -> str:
        return self.store.layout

    def policy(self) -> Policy:
        return self.policy_over(self.store)

    def policy_over(self, store: Store) -> Policy:
        return Greedy(store)

    def freeze(self) -> Arrays:
        return self.store.freeze()

    def thaw(self, arrays: Arrays) -> Policy:
        return self.policy_over(self.store.thaw(arrays))

    def export(self) -> Arrays:
        return self.store.export() | {"epsilon": np.array(self.epsilon)}

    def restore(self, arrays: Arrays) -> None:
        self.store.restore(arrays)
        self.epsilon = float(checked(arrays, "epsilon", np.float64, (), 0, 1))

    def inherit(self, arrays: Arrays) -> None:
        self.store.inherit(arrays)

    @virtual
    def learn(self, turn: Turn, trail: Trail, choice: int) -> None:
        """Learn at each own turn but the first, once the move is chosen and on the trail.

        `turn.values` holds the values of this turn's moves.
        """

    @virtual
    def conclude(self, turn: Turn, trail: Trail) -> None:
        """Learn at the end of a game in which the seat has moved."""

    @inline
    def _note(self, turn: Turn, mark: int, best_value: float) -> None:
        turn.trail.write(turn.moves, mark, best_value)
        if turn.moves:
            turn.trail.rewards[turn.moves - 1] = turn.reward + self.payoffs.move

    @inline
    def take_turn(self, turn: Turn) -> int:
        self.store.appraise(turn)
        exploring = turn.random.uniform() < self.epsilon
        best_value, first, ties = greatest(turn.values, turn.position.count)
        if exploring:
            choice = turn.random.below(turn.position.count)
        else:
            choice = break_tie(turn.values, first, ties, turn.random)
        self._note(turn, self.store.mark(turn, choice), best_value)
        if turn.moves:
            self.learn(turn, turn.trail, choice)
        return choice

    @kernel
    def move(self, turn: Turn) -> int:
        return self.take_turn(turn)

    @kernel
    def finish(self, turn: Turn) -> None:
        if turn.moves:
            trail = turn.trail
            trail.rewards[turn.moves - 1] = self.payoffs.final(turn.reward, turn.result)
            self.conclude(turn, trail)

    @kernel
    def rest(self) -> None:
        decayed = self.epsilon * self.epsilon_decay
        # Left to shrink it would become subnormal, on which processors are slow.
        self.epsilon = max(self.epsilon_min, decayed if decayed > 1e-100 else 0.0)


class OutcomeLearner(ValueLearner):
    """Subclasses write a `conclude` that reads only the trail's marks and rewards.

    So a move that explores needs no appraisal.
    """

    @kernel
    def move(self, turn: Turn) -> int:
        if turn.random.uniform() < self.epsilon:
            choice = turn.random.below(turn.position.count)
            mark = self.store.mark_unappraised(turn, choice)
        else:
            self.store.appraise(turn)
            choice = pick_greatest(turn.values, turn.position.count, turn.random)
            mark = self.store.mark(turn, choice)
        self._note(turn, mark, 0.0)
        return choice
