import numpy as np
import pettingzoo
import pyspiel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay.games.built_in import built_in_game
from selfplay.options import Limits
from selfplay_envs.board import PLAYABLE, UNREACHABLE
from selfplay_envs.connect_four import ConnectFour
from selfplay_envs.model import OVER

NAME = "selfplay/connect_four-v0"
SHAPES = [(6, 7), (4, 4), (2, 5), (8, 7), (6, 9), (30, 2), (2, 21)]


def after(model, columns):
    position = model.position()
    for column in columns:
        model.play(position, position.legal[: position.count].tolist().index(column))
    return position


def board(model, position):
    cells = np.empty(model.board.rows * model.board.columns, np.int8)
    model.board.cells(position.state, cells)
    return cells


def test_it_matches_pettingzoo_move_for_move():
    ours, theirs = (pettingzoo.make("aec", name) for name in (NAME, "classic/connect_four-v3"))
    assert ours.observation_space("player_0") == theirs.observation_space("player_0")
    random = np.random.default_rng(0)
    for _ in range(100):
        ours.reset(), theirs.reset()
        for agent in theirs.agent_iter():
            assert ours.agent_selection == agent
            (seen, *facts), (expected, *expected_facts) = ours.last(), theirs.last()
            assert facts == expected_facts
            assert np.array_equal(seen["observation"], expected["observation"])
            action = None
            if not facts[1]:
                assert np.array_equal(seen["action_mask"], expected["action_mask"])
                action = random.choice(np.flatnonzero(seen["action_mask"]))
            ours.step(action), theirs.step(action)
        assert not ours.agents


@pytest.mark.parametrize(("rows", "columns"), [(4, 4), (5, 6), (8, 7), (6, 9)])
def test_other_boards_match_openspiel(rows, columns):
    model, random = ConnectFour(rows, columns), np.random.default_rng(0)
    game = pyspiel.load_game("connect_four", {"rows": rows, "columns": columns})
    for _ in range(100):
        position, state = model.position(), game.new_initial_state()
        while not state.is_terminal():
            assert position.legal[: position.count].tolist() == state.legal_actions()
            choice = int(random.integers(position.count))
            state.apply_action(position.legal[choice])
            model.play(position, choice)
        assert position.mover == OVER
        assert [position.score(0), position.score(1)] == state.returns()


def test_the_four_by_four_board_has_its_known_number_of_positions():
    # John Tromp's count.
    assert len(built_in_game(NAME, {"rows": 4, "columns": 4}, Limits()).graph.movers) == 161_029


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(SHAPES), st.integers(0, 2**32))
def test_cells_lines_mirrors_and_recall_agree_with_play(shape, seed):
    model, random = ConnectFour(*shape), np.random.default_rng(seed)
    position, image, recalled = model.position(), model.position(), model.position()
    while position.mover != OVER:
        seat, before = position.mover, board(model, position)
        assert not (before[model.board.lines] == 1 - seat).all(axis=1).any()
        assert model.recall(
            np.float32(model.observation(position, seat)["observation"].ravel()), recalled.state
        )
        model.enter(recalled)
        assert (recalled.key, recalled.count) == (position.key, position.count)
        assert (
            position.key == model.key(position.state, seat) != model.key(position.state, 1 - seat)
        )
        assert model.canonical(position.state, seat)[0] == min(position.key, image.key)
        taken = [
            model.board.cell_taken(position.state, a) for a in position.legal[: position.count]
        ]
        assert sorted(taken) == np.flatnonzero(before == PLAYABLE).tolist()
        choice = int(random.integers(position.count))
        model.play(image, position.count - 1 - choice)
        model.play(position, choice)
        assert board(model, position)[taken[choice]] == seat
    won = (board(model, position)[model.board.lines] == seat).all(axis=1).any()
    assert position.score(seat) == model.score(position.state, seat) == won


def test_cells_run_from_the_top_left():
    model = ConnectFour(3, 4)
    assert board(model, after(model, [0, 0, 3])).reshape(3, 4).tolist() == [
        [PLAYABLE, UNREACHABLE, UNREACHABLE, UNREACHABLE],
        [1, UNREACHABLE, UNREACHABLE, PLAYABLE],
        [0, PLAYABLE, PLAYABLE, 0],
    ]


@pytest.mark.parametrize(
    ("own", "other"),
    [([], [0]), ([35], [35]), ([35], []), ([], [35, 36]), ([28, 29, 30, 41], [35, 36, 37, 38])],
    ids=["floating", "shared cell", "ahead", "two behind", "already lost"],
)
def test_impossible_observations_are_not_recalled(own, other):
    planes = np.zeros((42, 2), np.float32)
    planes[own, 0] = planes[other, 1] = 1
    assert not ConnectFour().recall(planes.ravel(), np.zeros(3, np.int64))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": 0}, "rows must be a whole number"),
        ({"columns": "7"}, "columns must be a whole number"),
        ({"rows": 3, "columns": 3}, "no line of four"),
        ({"rows": 7, "columns": 8}, "at most 63"),
    ],
)
def test_bad_boards_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ConnectFour(**options)
