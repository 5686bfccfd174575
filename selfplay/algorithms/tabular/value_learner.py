"""What epsilon-greedy learners share, so that each has only its update rule to write."""

import numpy as np

from selfplay.algorithms.discount import default_gamma
from selfplay.algorithms.learner import Learner
from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.tabular.stores import make_store
from selfplay.algorithms.values.payoffs import Payoffs
from selfplay.algorithms.values.store import Store, StoreSettings
from selfplay.arrays import Arrays, checked
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.scoring import Scoring
from selfplay.games.turn import Trajectory, Turn
from selfplay.players.greedy import Greedy, break_tie, greatest, pick_greatest
from selfplay.players.policy import MOST_LANES, Policy
from selfplay_envs.native import inline, kernel, virtual


class ValueLearner(Learner):
    """Subclasses override `learn`, `conclude` or both.

    In both, the trajectory has the marks and rewards of the seat's `turn.moves` earlier moves.
    """

    Options = ValueOptions
    # Where the game has no afterstates to look at, a table of actions stands in.
    prefers_afterstates = False
    knows_endings = False
    learns_on_policy = False  # the values of its exploring play, and not of its best moves
    plays_in_lanes = True  # False if it remembers more of a game than the trajectory holds

    store: Store
    marks_name_states: bool
    is_on_policy: bool
    ends_by_time_limit: bool
    payoffs: Payoffs
    alpha: float
    gamma: float
    epsilon: float
    epsilon_decay: float
    epsilon_min: float

    def __init__(self, game: Game, options: ValueOptions, random: Random) -> None:
        # Where all play together every game is a draw, and one reward for all would teach nothing.
        draw = None if game.sides.is_cooperative else options.reward_draw
        self.payoffs = Payoffs(options.reward_win, draw, options.reward_loss, options.reward_move)
        settings = StoreSettings(
            scoring=Scoring(game.sides),
            payoffs=self.payoffs,
            knows_endings=self.knows_endings,
            symmetric=options.symmetry,
            initial=options.initial[0],
            limit_mb=game.limits.table_mb,
        )
        self.store = make_store(game, options, settings, self.prefers_afterstates, random)
        self.marks_name_states = self.store.marks_name_states
        if self.plays_in_lanes and self.marks_name_states:
            self.most_lanes = MOST_LANES
        self.alpha, self.epsilon = options.alpha, options.epsilon
        self.gamma = default_gamma(game) if options.gamma is None else options.gamma
        self.is_on_policy = self.learns_on_policy
        self.ends_by_time_limit = game.findings.ends_by_time_limit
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
    def learn(self, turn: Turn, trajectory: Trajectory, choice: int) -> None:
        """Learn at each own turn but the first, once the move is chosen and on the trajectory.

        `turn.values` holds the values of this turn's moves.
        """

    @virtual
    def conclude(self, turn: Turn, trajectory: Trajectory, final_value: float) -> None:
        """Learn at the end of a game in which the seat has moved.

        `final_value` is what follows the last reward: 0, unless the game was cut short.
        """

    @inline
    def turn_value(self, turn: Turn) -> float:
        """What an appraised turn is worth before its move is chosen."""
        best, total = turn.values[0], 0.0
        for choice in range(turn.position.count):
            best, total = max(best, turn.values[choice]), total + turn.values[choice]
        mean = total / turn.position.count
        return best + self.epsilon * (mean - best) if self.is_on_policy else best

    @virtual
    def reward_for_target(self, target: float) -> float:
        """The last reward that makes `conclude` move the last value toward this target."""
        return target

    @inline
    def _record(self, turn: Turn, mark: int, best_value: float) -> None:
        turn.trajectory.write(turn.moves, mark, best_value)
        if turn.moves:
            turn.trajectory.rewards[turn.moves - 1] = turn.reward + self.payoffs.move

    @inline
    def take_turn(self, turn: Turn) -> int:
        self.store.appraise(turn)
        exploring = turn.random.uniform() < self.epsilon
        best_value, first, ties = greatest(turn.values, turn.position.count)
        if exploring:
            choice = turn.random.below(turn.position.count)
        else:
            choice = break_tie(turn.values, first, ties, turn.random)
        self._record(turn, self.store.mark(turn, choice), best_value)
        if turn.moves:
            self.learn(turn, turn.trajectory, choice)
        return choice

    @kernel
    def move(self, turn: Turn) -> int:
        return self.take_turn(turn)

    @kernel
    def finish(self, turn: Turn) -> None:
        if turn.moves:
            trajectory = turn.trajectory
            trajectory.rewards[turn.moves - 1] = self.payoffs.final(turn.reward, turn.result)
            final_value = self._bootstrap(turn, trajectory) if turn.truncated else 0.0
            self.conclude(turn, trajectory, final_value)

    @virtual
    def _bootstrap(self, turn: Turn, trajectory: Trajectory) -> float:
        """The `final_value` of a game that was cut short. It also settles the last reward."""
        last = turn.moves - 1
        has_result = self.ends_by_time_limit and not turn.interrupted
        if not has_result:
            trajectory.rewards[last] = turn.reward + self.payoffs.move
        if turn.position.count and self.store.appraise(turn):
            return self.turn_value(turn)
        if has_result and self._is_only_ever_last(trajectory, last):
            return 0.0
        # Nothing is known of what would have followed. So the last move keeps its present value,
        # and the moves before it bootstrap from that.
        trajectory.rewards[last] = self.reward_for_target(self.store.read(trajectory.marks[last]))
        return 0.0

    @inline
    def _is_only_ever_last(self, trajectory: Trajectory, last: int) -> bool:
        """Where observations show the clock, a last move is learned at the time limit or never."""
        is_repeated = False
        for step in range(last):
            is_repeated |= trajectory.marks[step] == trajectory.marks[last]
        return self.marks_name_states and not is_repeated

    @kernel
    def rest(self) -> None:
        decayed = self.epsilon * self.epsilon_decay
        # Left to shrink it would become subnormal, on which processors are slow.
        self.epsilon = max(self.epsilon_min, decayed if decayed > 1e-100 else 0.0)


class OutcomeLearner(ValueLearner):
    """Subclasses write a `conclude` that reads only the trajectory's marks and rewards.

    So a move that explores needs no appraisal.
    """

    learns_on_policy = True

    @kernel
    def move(self, turn: Turn) -> int:
        if turn.random.uniform() < self.epsilon:
            choice = turn.random.below(turn.position.count)
            mark = self.store.mark_unappraised(turn, choice)
        else:
            self.store.appraise(turn)
            choice = pick_greatest(turn.values, turn.position.count, turn.random)
            mark = self.store.mark(turn, choice)
        self._record(turn, mark, 0.0)
        return choice
