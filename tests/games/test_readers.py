import copy
import pickle

import numpy as np
import pytest

from selfplay.errors import GameError
from selfplay.games.readers import reader_of_any_input
from selfplay.notation import parse_spec
from selfplay.specs.games import GameOptions, make_game


def tictactoe():
    return make_game(parse_spec("selfplay/tictactoe-v0"), GameOptions())


def seen_after(game, moves):
    env = game.make_env()
    env.reset(seed=0)
    for move in moves:
        env.step(move)
    return env.last()[0]


def legal(reader):
    return reader.position.legal[: reader.position.count].tolist()


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_of_a_reader_reads_its_own_board(copied):
    game = tictactoe()
    reader = reader_of_any_input(game)
    reader.read(seen_after(game, [0]), {}, None)
    other = copied(reader)
    other.read(seen_after(game, [4, 5, 6]), {}, None)
    assert legal(other) == [0, 1, 2, 3, 7, 8]
    assert legal(reader) == [1, 2, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observation": np.full((3, 3, 2), np.nan)}, "never shows"),
        ({"observation": np.full((3, 3, 2), 0.5)}, "never shows"),
        ({"observation": np.full((3, 3, 2), 256)}, "never shows"),
        ({"action_mask": np.eye(9)[4]}, "pass the mask unchanged"),
        ({"action_mask": np.ones(8)}, "pass the mask unchanged"),
    ],
)
def test_what_the_rules_would_not_show_is_refused(change, message):
    game = tictactoe()
    with pytest.raises(GameError, match=message):
        reader_of_any_input(game).read(seen_after(game, []) | change, {}, None)


def test_floats_and_lists_are_read_as_the_board_that_they_hold():
    game = tictactoe()
    seen, reader = seen_after(game, [4]), reader_of_any_input(game)
    board, mask = seen["observation"].astype(np.float32), seen["action_mask"].astype(bool).tolist()
    reader.read({"observation": board}, {"action_mask": mask}, None)
    assert legal(reader) == [0, 1, 2, 3, 5, 6, 7, 8]
