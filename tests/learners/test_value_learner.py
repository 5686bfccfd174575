"""What all value learners share: their options, and the line between acting and learning."""

import numpy as np
import pytest

from selfplay.errors import SpecError
from selfplay.games.turn import DRAW
from selfplay.players.tabulated import tabulate
from selfplay.players.uniform import Uniform
from tests.learners.training import arena_of, game_of, make_learner, play, values_after

# One with a table of actions, one with a table of afterstates.
both_tables = pytest.mark.parametrize("name", ["q", "afterstate"])


@pytest.fixture
def game():
    return game_of("tictactoe")


@pytest.mark.parametrize("against_self", [False, True])
def test_epsilon_decays_once_a_game_down_to_its_minimum(game, against_self):
    learner = make_learner("q", game, epsilon=0.8, epsilon_decay=0.5, epsilon_min=0.07)
    opponent = learner if against_self else Uniform()
    play(game, learner, opponent, 3)
    assert learner.epsilon == 0.1
    play(game, learner, opponent, 3)
    assert learner.epsilon == 0.07


@pytest.mark.parametrize("epsilon", [0, 0.3, 1])
def test_epsilon_is_the_chance_of_a_uniform_move(epsilon):
    game, games = game_of("mnk", m=1, n=4, k=1), 20_000
    learner = make_learner("q", game, alpha=0, epsilon=epsilon, initial=[0, 1])
    expected = np.full(4, epsilon / 4)
    expected[np.argmax(values_after(learner, game))] += 1 - epsilon
    shares = np.bincount(play(game, learner, Uniform(), games, 0)["actions"], minlength=4) / games
    assert shares == pytest.approx(expected, abs=0.015)  # over four standard errors


def test_ties_are_broken_at_random(game):
    records = play(game, make_learner("q", game, alpha=0, epsilon=0), Uniform(), 20_000, 0)
    assert np.bincount(records["result"]) / 20_000 == pytest.approx(
        [737 / 1260, 8 / 63, 121 / 420], abs=0.015
    )


@both_tables
def test_initial_is_the_value_of_whatever_is_unseen(game, name):
    assert values_after(make_learner(name, game, initial=0.25), game, 4) == [0.25] * 8


@both_tables
def test_a_range_of_start_values_is_drawn_once_for_each_seed(game, name):
    learner = make_learner(name, game, alpha=0, epsilon=1, initial=[2, 3])
    before = values_after(learner, game)
    play(game, learner, Uniform(), 2000)
    assert values_after(learner, game) == before
    values = learner.export()["values"]
    assert 2 <= values.min() < values.max() < 3
    assert (values.mean(), values.var()) == pytest.approx((2.5, 1 / 12), abs=0.02)
    assert values_after(make_learner(name, game, seed=1, initial=[2, 3]), game) != before


@both_tables
def test_reward_draw_is_what_a_draw_is_worth(name):
    game = game_of("mnk", m=1, n=3, k=3)
    learner = make_learner(name, game, alpha=1, gamma=1, epsilon=1, reward_draw=0.25)
    assert set(play(game, learner, Uniform(), 100, 1)["result"]) == {DRAW}
    assert values_after(learner, game, 0) == [0.25, 0.25]


# Of 5,478 positions (765 up to symmetry), 958 (138) are final, and the start follows no move.
@pytest.mark.parametrize(
    ("name", "symmetry", "rows"),
    [("q", False, 4520), ("q", True, 627), ("afterstate", False, 5477), ("afterstate", True, 764)],
)
def test_a_table_has_a_row_for_each_position_or_for_each_up_to_symmetry(game, name, symmetry, rows):
    learner = make_learner(name, game, epsilon=1, symmetry=symmetry)
    play(game, learner, learner, 100_000)
    assert len(learner.export()["keys"]) == rows


@both_tables
def test_with_symmetry_what_is_learned_in_one_position_holds_in_its_images(game, name):
    learner = make_learner(name, game, epsilon=1, symmetry=True)
    play(game, learner, Uniform(), 2000)
    moves = np.array([0, 1])
    free = np.setdiff1d(np.arange(9), moves)
    values = np.array(values_after(learner, game, *moves))
    assert len(set(values)) == 7
    for image in game.model.action_maps:
        assert values_after(learner, game, *image[moves]) == list(values[np.argsort(image[free])])


@both_tables
@pytest.mark.parametrize("engine", ["compiled", "aec"])
def test_evaluation_adds_no_keys_and_changes_no_values(game, name, engine):
    learner = make_learner(name, game, initial=[0, 1], epsilon_decay=0.9)
    play(game, learner, Uniform(), 10)
    before, policy = learner.export(), learner.policy()
    tabulate(game.graph, policy)
    arena = arena_of(game, policy, Uniform(), engine=engine, seed=1)
    arena.play(50)
    assert arena.agent_unseen > 0
    np.testing.assert_equal(learner.export(), before)


@both_tables
def test_a_frozen_copy_is_not_overwritten_by_later_learning(game, name):
    learner, graph = make_learner(name, game), game.graph
    play(game, learner, Uniform(), 100)
    frozen, before = learner.thaw(learner.freeze()), tabulate(graph, learner.policy())
    play(game, learner, frozen, 1000)
    assert np.array_equal(tabulate(graph, frozen), before)
    assert not np.array_equal(tabulate(graph, learner.policy()), before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 1.5}, "alpha"),
        ({"gamma": -0.1}, "gamma"),
        ({"epsilon": 0.1, "epsilon_min": 0.2}, "epsilon_min"),
        ({"initial": [1, 0]}, r"\[low, high\]"),
        ({"initial": [1, 2, 3]}, "a number or a range"),
        ({"reward_win": float("inf")}, "reward_win"),
        ({"epsilom": 0.1}, "did you mean 'epsilon'"),
    ],
)
def test_bad_options_are_refused(game, options, message):
    with pytest.raises(SpecError, match=message):
        make_learner("sarsa", game, **options)
