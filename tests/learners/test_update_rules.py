"""Each update rule, worked by hand on a game of four moves.

node   mover   action   next   pays seat 0 (and costs seat 1)
0      0       0        1      +1
1      1       0        2      +2
2      0       0        3       0      "on"; action 1 is illegal here
2      0       2        end    -8      "off"
3      1       0        end    +6
"""

from functools import cache, partial

import numpy as np
import pytest

from selfplay.games.game import Game
from selfplay.games.graph import Graph, Nodes
from selfplay.options import Limits
from selfplay.players.uniform import Uniform
from selfplay_envs.adapter import ModelEnv
from selfplay_envs.display import Display
from selfplay_envs.model import OVER
from selfplay_envs.native import Ints, Singles, kernel
from tests.learners.training import make_learner, play, turn_after, values_after

ON, OFF = 0, 2
FORK = (0, 0)  # the actions that lead to node 2
LEARNERS = ["q", "sarsa", "expected_sarsa", "monte_carlo", "afterstate", "afterstate_q"]
OWN_REWARDS = {"reward_win": None, "reward_draw": None, "reward_loss": None}


class Fork(Graph):
    def __init__(self):
        super().__init__(seats=2, words=1, actions=3, longest=4, observation_shape=(6,))
        scores = np.array([0.0, 1, 3, 3, 9, -5])
        keys = np.arange(12).reshape(6, 2)
        self.arrange(
            Nodes(
                movers=np.array([0, 1, 0, 1, OVER, OVER]),
                first_edge=np.array([0, 1, 2, 4, 5, 5, 5]),
                edge_actions=np.array([0, 0, ON, OFF, 0], np.int32),
                children=np.array([1, 2, 3, 5, 4], np.int32),
                scores=np.column_stack([scores, -scores]),
                keys=keys,
                canonical_keys=keys,
                symmetries=np.zeros_like(keys),
            )
        )

    @kernel
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        for node in range(len(observation)):
            observation[node] = node == state[0]

    @kernel
    def recall(self, observation: Singles, state: Ints) -> bool:
        for node in range(len(observation)):
            if observation[node]:
                state[0] = node
        return True


@cache
def fork():
    model = Fork()
    make_env = partial(ModelEnv, "fork", model, Display(model), None)
    return Game({"env": {"name": "fork"}, "seats": 2, "actions": 3}, make_env, Limits(), model)


def set_values(learner, actions, values):
    turn = turn_after(fork(), *actions)
    for choice, value in enumerate(values):
        learner.store.appraise(turn)
        mark = learner.store.mark(turn, choice)
        learner.store.table.values[mark] = value


def primed(name, **options):
    """The opening is worth 1, on 2 and off -2. All else, even the illegal action, is 100."""
    learner = make_learner(name, fork(), initial=100, **OWN_REWARDS | options)
    set_values(learner, (), [1])
    set_values(learner, FORK, [2, -2])
    return learner


def seat_0_values(learner):
    return values_after(learner, fork()) + values_after(learner, fork(), *FORK)


# The opening gathers 3 by the next turn; then on gathers 6, off -8. A row is [opening, on, off].
# With alpha = gamma = epsilon = 1/2, the opening's target after on and after off is:
WORKED = {
    # 3 + 2/2, either way
    "q": {ON: [2.5, 4, -2], OFF: [2.5, 2, -5]},
    # 3 + 2/2, and 3 - 2/2
    "sarsa": {ON: [2.5, 4, -2], OFF: [1.5, 2, -5]},
    # 3 + (3/4 * 2 - 1/4 * 2)/2, either way
    "expected_sarsa": {ON: [2.25, 4, -2], OFF: [2.25, 2, -5]},
    # 3 + 6/2, and 3 - 8/2
    "monte_carlo": {ON: [3.5, 4, -2], OFF: [0, 2, -5]},
    # (3 + 2.5)/2, and (3 - 3)/2: this rule discounts the reward too
    "afterstate": {ON: [1.875, 2.5, -2], OFF: [0.5, 2, -3]},
    # 3 + max(4, -2)/2, and 3 + max(2, -5)/2: the maximum is over values just updated
    "afterstate_q": {ON: [3, 4, -2], OFF: [2.5, 2, -5]},
}


@pytest.mark.parametrize("engine", ["compiled", "aec"])
@pytest.mark.parametrize("name", LEARNERS)
def test_one_game_gives_the_values_worked_by_hand(name, engine):
    moves_tried = set()
    for seed in range(24):
        learner = primed(name, alpha=0.5, gamma=0.5, epsilon=0.5)
        move = play(fork(), learner, Uniform(), 1, 0, engine, seed)["actions"][2]
        assert seat_0_values(learner) == WORKED[name][move]
        moves_tried.add(move)
    assert moves_tried == {ON, OFF}


@pytest.mark.parametrize("engine", ["compiled", "aec"])
@pytest.mark.parametrize("name", LEARNERS)
def test_each_seat_learns_its_own_rewards_even_those_paid_on_the_others_move(name, engine):
    first, second = (
        make_learner(name, fork(), alpha=1, gamma=1, epsilon=0, **OWN_REWARDS) for _ in range(2)
    )
    set_values(first, FORK, [1, 0])
    play(fork(), first, second, 2, 0, engine)
    assert seat_0_values(first) == [9, 6, 0]
    # Seat 1 has paid 1 before it first moves, which is no consequence of that move.
    assert values_after(second, fork(), 0) == [-8]
    assert values_after(second, fork(), *FORK, ON) == [-6]
    assert seat_0_values(second) == [0, 0, 0]


@pytest.mark.parametrize("engine", ["compiled", "aec"])
def test_a_loser_by_the_others_move_and_a_winner_by_it_both_hear(engine):
    first, second = (make_learner("q", fork(), alpha=1, epsilon=0) for _ in range(2))
    set_values(first, FORK, [0, 1])
    play(fork(), first, second, 1, 0, engine)
    assert values_after(first, fork(), *FORK) == [0, -8]
    assert values_after(second, fork(), 0) == [-2 + 8]


@pytest.mark.parametrize("engine", ["compiled", "aec"])
@pytest.mark.parametrize("name", ["q", "sarsa", "expected_sarsa"])
def test_the_next_state_is_the_learners_own_next_turn_and_not_the_others(name, engine):
    learner = primed(name, alpha=1, epsilon=0)
    play(fork(), learner, learner, 1, 0, engine)
    assert values_after(learner, fork()) == [3 + 2]  # seat 1's turn in between is worth 100


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(
    ("preference", "expected"), [([1, 0], [3 - 1 + 20, 20, 0]), ([-40, 0], [3 - 1 - 30, -40, -30])]
)
def test_the_learners_own_rewards_replace_the_last_and_add_to_the_rest(name, preference, expected):
    rewards = {"reward_win": 20, "reward_loss": -30, "reward_move": -1}
    learner = make_learner(name, fork(), alpha=1, gamma=1, epsilon=0, **rewards)
    set_values(learner, FORK, preference)
    records = play(fork(), learner, Uniform(), 2, 0)
    assert seat_0_values(learner) == expected
    assert set(records["reward"]) <= {9, -5}  # results keep the game's own rewards
