"""The engine changes a learner's speed and nothing else."""

import numpy as np
import pytest

from selfplay.algorithms.registry import LEARNERS
from selfplay.games.built_in import built_in_game
from selfplay.options import Limits
from selfplay.players.uniform import Uniform
from tests.learners.training import NEURAL, game_of, make_learner, play

COMPILED = [name for name in LEARNERS if name not in NEURAL]


def train(name, game, opponent, engine, **options):
    learner = make_learner(name, game, **options)
    rival = make_learner(name, game, seed=1, **options)
    other = {"random": Uniform(), "self": learner, "rival": rival}[opponent]
    records = play(game, learner, other, 60, engine=engine)
    return records, learner.export(), rival.export()


@pytest.mark.parametrize("opponent", ["random", "self", "rival"])
@pytest.mark.parametrize("name", COMPILED)
def test_one_seed_gives_identical_tables_and_games(name, opponent):
    game = game_of("tictactoe")
    compiled = train(name, game, opponent, "compiled")
    np.testing.assert_equal(train(name, game, opponent, "aec"), compiled)
    with pytest.raises(AssertionError):
        np.testing.assert_equal(make_learner(name, game).export(), compiled[1])


@pytest.mark.parametrize("name", ["sarsa", "afterstate_q"])
def test_so_it_does_with_every_shared_option_set(name):
    options = {"symmetry": True, "initial": [-1, 1], "epsilon_decay": 0.98, "reward_move": -0.1}
    game = game_of("tictactoe")
    np.testing.assert_equal(
        train(name, game, "rival", "aec", **options),
        train(name, game, "rival", "compiled", **options),
    )


@pytest.mark.parametrize("name", ["q", "afterstate"])
def test_so_it_does_on_a_board_too_big_to_enumerate_where_tables_grow(name):
    game = built_in_game("selfplay/mnk-v0", {"m": 9, "n": 9, "k": 5}, Limits(states=100))
    assert game.graph is None
    compiled = train(name, game, "self", "compiled")
    np.testing.assert_equal(train(name, game, "self", "aec"), compiled)
    assert len(compiled[1]["keys"]) > 2048
