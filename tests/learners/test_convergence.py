"""Where self-play's values end up.

The other seat explores too, and a learner cannot tell that from the game's own dynamics. So values
reach the minimax values only as epsilon reaches zero. At a constant epsilon they reach those of the
game in which moves are blunders at that rate. `td` is the exception: see test_td.py.
"""

import numpy as np
import pytest

from selfplay.algorithms.solvers.best_response import best_response
from selfplay.algorithms.solvers.minimax import minimax
from selfplay.players.tabulated import tabulate
from tests.learners.training import game_of, make_learner, play, turn_after, values_after

PLAIN = {"gamma": 1, "reward_win": 1, "reward_draw": 0, "reward_loss": -1}
OFF_POLICY = ["q", "afterstate_q"]
ON_POLICY = ["sarsa", "expected_sarsa", "monte_carlo", "afterstate"]


def soft_values(game, actions, epsilon, own_epsilon):
    """Each move's value to its mover, who later blunders at `own_epsilon`; the other at `epsilon`.

    A seat's greedy moves are the best by these same values.
    """

    def move_values(actions):
        """[choice, seat]"""
        return np.array([value((*actions, action)) for action in turn_after(game, *actions).legal])

    def value(actions):
        position = turn_after(game, *actions).position
        if not position.count:
            return position.score(0), position.score(1)
        values = move_values(actions)
        own = values[:, position.mover]
        greedy = values[np.isclose(own, own.max())].mean(axis=0)
        rates = np.where(np.arange(2) == position.mover, own_epsilon, epsilon)
        return (1 - rates) * greedy + rates * values.mean(axis=0)

    return move_values(actions)[:, len(actions) % 2]


@pytest.mark.parametrize("name", OFF_POLICY + ON_POLICY)
def test_at_a_constant_epsilon_values_reach_those_of_the_game_with_blunders(name):
    game, epsilon = game_of("mnk", m=1, n=5, k=2), 0.5
    learner = make_learner(name, game, epsilon=epsilon, **PLAIN)
    for learner.alpha, games in ((0.05, 10_000), (0.005, 40_000), (0.0005, 200_000)):
        play(game, learner, learner, games, seed=games)
    for actions in ((), (0,), (2,)):
        expected = soft_values(game, actions, epsilon, epsilon if name in ON_POLICY else 0)
        assert values_after(learner, game, *actions) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("name", OFF_POLICY + ON_POLICY)
@pytest.mark.parametrize(("shape", "value"), [((3, 3, 3), 0), ((3, 4, 3), 1)])
def test_as_exploration_dies_the_opening_reaches_its_minimax_value(name, shape, value):
    game = game_of("mnk", **dict(zip("mnk", shape, strict=True)))
    assert minimax(game.graph)[1][0] == pytest.approx(value)
    options = {"alpha": 0.1, "epsilon": 0.5, "epsilon_decay": 0.9999, "symmetry": True}
    learner = make_learner(name, game, **options, **PLAIN)
    play(game, learner, learner, 200_000)
    assert max(values_after(learner, game)) == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("name", [*OFF_POLICY, "expected_sarsa"])
def test_with_lasting_exploration_self_play_becomes_unbeatable(name):
    game = game_of("tictactoe")
    learner = make_learner(name, game, alpha=0.05, epsilon=0.2, symmetry=True)
    play(game, learner, learner, 300_000)
    strategy = tabulate(game.graph, learner.policy())
    assert [best_response(game.graph, strategy, seat)[1] for seat in (0, 1)] == [0, 0]
