import itertools
from functools import partial

import numpy as np
import pytest

from selfplay.api.players import choose_game
from selfplay.play.scenery import Scenery
from selfplay.play.table import Table
from tests.play.games import Dark, Filling


def watched(env, board_of, games=1, most_moves=100):
    """The board that each seat is shown, and the true one, throughout random games."""
    scenery = Scenery(choose_game(env, [], {}), pictures=False, reveal=False)
    table, random = Table(scenery.game, scenery.make_env()), np.random.default_rng(1)
    for number in range(games):
        table.start(1, number, 0)
        while len(table.moves) < most_moves:
            for seat in scenery.game.every_seat:
                yield scenery.scene(table, seat).owners.reshape(scenery.grid.shape), board_of(table)
            if not table.legal:
                break
            table.play(random.choice(table.legal).item())


ARRANGEMENTS = {
    "numbers": lambda board, seat: board,
    "signs": lambda board, seat: (board == 1 + seat) * 1 - (board == 2 - seat),
    "transposed": lambda board, seat: board.T,
    "planes last": lambda board, seat: np.dstack([board == 1 + seat, board == 2 - seat]),
    "planes first": lambda board, seat: [board == 0, board == 2, board == 1, board * 0 + seat],
}


@pytest.mark.parametrize("falls", [False, True])
@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_the_board_is_found_however_it_is_observed(name, falls):
    game = partial(Filling, ARRANGEMENTS[name], falls=falls)
    for shown, board in watched(game, lambda table: table.env.board):
        assert np.array_equal(shown, board - 1)


def test_a_board_whose_first_row_is_the_lowest_is_turned_over():
    game = partial(Filling, lambda board, seat: board[::-1], falls=True)
    for shown, board in watched(game, lambda table: table.env.board):
        assert np.array_equal(shown, board - 1)


def test_pieces_that_are_nobodys_are_shown_as_taken():
    game = partial(Filling, lambda board, seat: board > 0)
    for shown, board in watched(game, lambda table: table.env.board):
        assert np.array_equal(shown >= 0, board > 0)


def test_a_hidden_board_shows_the_stones_that_the_seat_has_found():
    views = watched(Dark, lambda table: table.env, games=3)
    for seat, (shown, env) in zip(itertools.cycle((0, 1)), views):
        assert np.array_equal(shown, env.arrange(env.board, seat) - 1)


def test_go_is_shown_with_its_captures():
    def board(table):
        return np.choose(table.env.unwrapped._go.board + 1, [1, -1, 0])

    stones = []
    for shown, true in watched("classic/go-v6(board_size=5)", board, games=2):
        assert np.array_equal(shown, true)
        stones.append(np.count_nonzero(true >= 0))
    assert np.count_nonzero(np.diff(stones) < 0) > 2


@pytest.mark.parametrize(
    "env",
    [
        "selfplay/leduc_poker-v0",
        partial(Filling, lambda board, seat: np.roll(board, 1)),
        partial(Filling, lambda board, seat: board * 0),
    ],
)
def test_no_board_is_guessed_where_actions_are_not_its_cells(env):
    assert Scenery(choose_game(env, [], {}), pictures=False, reveal=False).grid is None
