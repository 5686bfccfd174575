import copy
import pickle

import pytest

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
    reader = game.reader()
    reader.read(seen_after(game, [0]), {}, None)
    other = copied(reader)
    other.read(seen_after(game, [4, 5, 6]), {}, None)
    assert legal(other) == [0, 1, 2, 3, 7, 8]
    assert legal(reader) == [1, 2, 3, 4, 5, 6, 7, 8]
