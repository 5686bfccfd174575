"""The scripted players: exact results on tic-tac-toe, and their definitions on other boards."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay.algorithms.solvers.best_response import best_response
from selfplay.algorithms.solvers.outcomes import outcome
from selfplay.errors import GameError, SpecError
from selfplay.games.built_in import built_in_game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Limits
from selfplay.players.registry import PLAYERS
from selfplay.players.tabulated import tabulate
from selfplay.players.weighted import learn_weights
from selfplay_envs.model import OVER


@cache
def game_of(name, **options):
    return built_in_game(f"selfplay/{name}-v0", options, Limits())


def build(name, game, **options):
    return PLAYERS[name](game, PLAYERS[name].Options.check(options))


def preferred(policy, model, position):
    """The actions among which the policy splits its probability evenly."""
    turn = Turn(position.mover, model, position, Random(0))
    policy.weigh(turn)
    weights = turn.weights[: position.count]
    assert weights[weights > 0] == pytest.approx(1 / np.count_nonzero(weights))
    return turn.legal[weights > 0].tolist()


CENTRE_CORNER_EDGE = [2, 1, 2, 1, 3, 1, 2, 1, 2]


# Win, draw and loss against random, and exploitability: by recursion over the game, seats averaged.
@pytest.mark.parametrize(
    ("name", "options", "row"),
    [
        ("random", {}, (0.436508, 0.126984, 0.436508, 0.959830)),
        ("defensive", {}, (0.603131, 0.315300, 0.081570, 0.696875)),
        ("offensive", {}, (0.667637, 0.074603, 0.257760, 0.955597)),
        ("tactical", {}, (0.797641, 0.165344, 0.037015, 0.663542)),
        ("open_lines", {}, (0.704554, 0.177646, 0.117799, 0.833333)),
        ("weighted", {"weights": CENTRE_CORNER_EDGE}, (0.713145, 0.080225, 0.206630, 1)),
        ("weighted", {}, (0.713145, 0.080225, 0.206630, 1)),
        ("weighted", {"weights": list(range(1, 10))}, (0.610731, 0.039881, 0.349388, 1)),
        ("perfect", {}, (0.872648, 0.127352, 0, 0)),
    ],
)
def test_exact_results_on_tictactoe(name, options, row):
    game = game_of("tictactoe")
    graph = game.graph
    strategy = tabulate(graph, build(name, game, **options))
    by_seat = [
        (
            *outcome(graph, strategy, graph.uniform, seat)[:3],
            best_response(graph, strategy, 1 - seat)[1],
        )
        for seat in (0, 1)
    ]
    assert np.mean(by_seat, axis=0) == pytest.approx(row, abs=5e-7)


def scores_by_definition(model, position):
    """For each player, what each legal action scores, found by putting a stone on the board."""
    cells = np.empty(model.board.rows * model.board.columns, np.int8)
    model.board.cells(position.state, cells)
    me, other = position.mover, 1 - position.mover
    for action in position.legal[: position.count].tolist():
        taken = np.arange(len(cells)) == model.board.cell_taken(position.state, action)
        mine, theirs = (np.where(taken, seat, cells)[model.board.lines] for seat in (me, other))
        wins, blocks = (mine == me).all(axis=1).any(), (theirs == other).all(axis=1).any()
        yield {
            "offensive": wins,
            "defensive": blocks,
            "tactical": 2 if wins else blocks,
            "open_lines": (mine != other).all(axis=1).sum() - (mine != me).all(axis=1).sum(),
        }


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mnk", {"m": 4, "n": 5, "k": 3}),
        ("mnk", {"m": 9, "n": 8, "k": 4}),
        ("mnk", {"m": 1, "n": 6, "k": 2}),
        ("mnk", {"m": 2, "n": 2, "k": 1}),
        ("connect_four", {}),
    ],
)
@settings(max_examples=6)
@given(seed=st.integers(0, 2**32))
def test_players_follow_their_definitions_on_any_line_game(name, options, seed):
    game, random = game_of(name, **options), Random(seed)
    model, position = game.model, game.model.position()
    players = {n: build(n, game) for n in ("offensive", "defensive", "tactical", "open_lines")}
    while position.mover != OVER:
        rows = list(scores_by_definition(model, position))
        for player, policy in players.items():
            scores = np.array([row[player] for row in rows])
            best = position.legal[: position.count][scores == scores.max()]
            assert preferred(policy, model, position) == best.tolist(), player
        model.play(position, random.below(position.count))


def test_connect_four_weights_go_by_cell_or_by_column():
    game = game_of("connect_four")
    model, position = game.model, game.model.position()
    by_cell = np.zeros((6, 7))
    by_cell[5, 1], by_cell[4, 5] = 1, 2
    policy = build("weighted", game, weights=by_cell.ravel().tolist())
    assert preferred(policy, model, position) == [1]
    model.play(position, 5)
    assert preferred(policy, model, position) == [5]
    by_column = build("weighted", game, weights=[0, 1, 3, 2, 3, 1, 0])
    assert preferred(by_column, model, position) == [2, 4]


def test_learned_weights_share_the_boards_symmetry():
    weights = learn_weights(game_of("connect_four").model, 2000).reshape(6, 7)
    assert np.array_equal(weights, weights[:, ::-1])
    assert weights.argmax() == 5 * 7 + 3
    assert weights.sum() == pytest.approx(1)


def test_weights_learned_from_no_won_game_are_all_zero():
    assert not learn_weights(game_of("mnk", m=1, n=3, k=3).model, 10).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2, 3]}, "give 9 numbers"),
        ({"weights": [float("nan")] * 9}, "finite"),
        ({"games": 0}, "games"),
        ({"weights": [1] * 9, "games": 5}, "not both"),
    ],
)
def test_bad_weights_are_refused(options, message):
    with pytest.raises(SpecError, match=message):
        build("weighted", game_of("tictactoe"), **options)


@pytest.mark.parametrize("name", ["offensive", "defensive", "tactical", "weighted", "open_lines"])
def test_poker_is_refused(name):
    with pytest.raises(GameError, match=f"{name} .*kuhn_poker"):
        build(name, game_of("kuhn_poker"))
