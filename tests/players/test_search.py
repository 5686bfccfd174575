"""Minimax and alpha-beta, against backward induction, each other and solved positions."""

import copy
import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay.algorithms.registry import LEARNERS
from selfplay.algorithms.solvers.minimax import minimax
from selfplay.errors import GameError, LimitError, SpecError
from selfplay.games.built_in import built_in_game
from selfplay.games.random import Random
from selfplay.options import Limits
from selfplay.players.tabulated import tabulate
from selfplay_envs.model import OVER
from tests.players.searching import (
    CONNECT_FOUR,
    TICTACTOE,
    Tree,
    make,
    turn_after,
    turn_at,
    weights,
)

SOLVED = Path(__file__).parents[3] / "shared" / "data" / "connect_four"
both = pytest.mark.parametrize("name", ["minimax", "alphabeta"])


def agent(game, learner="afterstate_q", **options):
    kind = LEARNERS[learner]
    return kind(game, kind.Options.check(options), Random(0)).policy()


def test_alphabeta_equals_minimax_on_every_position_and_visits_fewer_nodes():
    graph = TICTACTOE.graph
    plain, pruned = make("minimax", TICTACTOE), make("alphabeta", TICTACTOE)
    turn, nodes = turn_at(graph, 0), []
    for node in np.flatnonzero(graph.movers != OVER):
        graph.visit(turn.position, node)
        value = plain.search.appraise(turn)
        assert pruned.search.appraise(turn) == value
        assert value == pytest.approx((1 - 2 * graph.movers[node]) * minimax(graph)[1][node])
        nodes.append((plain.search.nodes, pruned.search.nodes))
    assert len(nodes) == 4520
    assert all(fewer <= more for more, fewer in nodes)
    assert nodes[0][1] < nodes[0][0] / 20


@pytest.mark.parametrize(
    ("depth", "learned"), [(None, False), *itertools.product([1, 2, 3, 4], [False, True])]
)
def test_alphabeta_gives_minimax_probabilities_everywhere(depth, learned):
    options = {"depth": depth}
    if learned:
        options["evaluator"] = agent(TICTACTOE, initial=[-1.2, 1.2])
    graph = TICTACTOE.graph
    plain, pruned = (make(name, TICTACTOE, **options) for name in ("minimax", "alphabeta"))
    np.testing.assert_array_equal(tabulate(graph, pruned), tabulate(graph, plain))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(0, 34), st.integers(1, 5), st.booleans())
def test_alphabeta_gives_minimax_probabilities_in_connect_four(seed, moves, depth, learned):
    model, random = CONNECT_FOUR.model, Random(seed)
    turn, ahead = turn_after(model, []), model.position()
    for _ in range(moves):
        choice = random.below(ahead.count)
        model.play(ahead, choice)
        if ahead.mover == OVER:
            break
        model.play(turn.position, choice)
    evaluator = agent(CONNECT_FOUR, initial=[-1, 1]) if learned else None
    plain, pruned = (
        make(name, CONNECT_FOUR, depth=depth, evaluator=evaluator)
        for name in ("minimax", "alphabeta")
    )
    assert weights(pruned, turn) == weights(plain, turn)


@st.composite
def tangled_games(draw):
    """Games with transpositions at unequal depths, repeated movers and rewards at any time."""
    size = draw(st.integers(2, 12))
    pay = st.integers(-2, 2).map(lambda paid: (paid, -paid))
    nodes = {str(size): (OVER, [], draw(pay))}
    for node in reversed(range(size)):
        later = st.sampled_from([*nodes, -2, -1, 0, 1, 2])
        children = draw(st.permutations([str(node + 1), *draw(st.lists(later, max_size=3))]))
        nodes = {str(node): (draw(st.integers(0, 1)), children, draw(pay))} | nodes
    return Tree(nodes)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(tangled_games(), st.sampled_from([None, 1, 2, 3, 5]))
def test_any_game_is_searched_as_backward_induction_solves_it(game, depth):
    graph = game.graph
    plain, pruned = (make(name, game, depth=depth) for name in ("minimax", "alphabeta"))
    for node in np.flatnonzero(graph.movers != OVER):
        turn = turn_at(graph, node)
        assert weights(pruned, turn) == weights(plain, turn)
        if depth is None:
            exact = (1 - 2 * turn.seat) * minimax(graph)[1][node]
            assert pruned.search.appraise(turn) == pytest.approx(exact, abs=1e-9)


@both
def test_wins_soon_and_loses_late(name):
    winning = Tree({"start": (0, ["slow", 1, "slow"]), "slow": (1, [1])})
    losing = Tree({"start": (0, ["slow", -1, "slow"]), "slow": (1, [-1])})
    assert weights(make(name, winning), turn_at(winning.graph, 0)) == [0, 1, 0]
    assert weights(make(name, losing), turn_at(losing.graph, 0)) == [0.5, 0, 0.5]


@both
def test_a_large_late_win_beats_a_small_early_one(name):
    game = Tree({"start": (0, [1, "a"]), "a": (1, ["b"]), "b": (1, ["c"]), "c": (0, [-2, 2])})
    assert weights(make(name, game), turn_at(game.graph, 0)) == [0, 1]


@both
def test_sums_of_rewards_that_differ_only_by_rounding_tie(name):
    game = Tree({"start": (0, [0.1 + 0.2, 0.3])})
    assert weights(make(name, game), turn_at(game.graph, 0)) == [0.5, 0.5]


@both
def test_leaves_take_the_evaluators_values_on_the_games_scale(name):
    game = Tree({"start": (0, ["a", "b", 0]), "a": (1, [1, -1]), "b": (1, [1, -1])})
    evaluator = agent(game, reward_win=1, reward_draw=0.5, reward_loss=0, initial=0.4)
    player, turn = make(name, game, depth=1, evaluator=evaluator), turn_at(game.graph, 0)
    assert weights(player, turn) == [0, 0, 1]  # 0.4 is worse than a draw
    store = evaluator.store
    store.improve(store.locate(game.graph, game.state("b"), 0), 0.75, 1.0)
    assert weights(player, turn) == [0, 1, 0]
    assert turn.values[1] == 0.5


@both
def test_a_proven_win_outranks_any_estimate(name):
    game = Tree({"start": (0, ["a", 1]), "a": (1, [-1])})
    player = make(name, game, depth=1, evaluator=agent(game, initial=5))
    assert weights(player, turn_at(game.graph, 0)) == [0, 1]


def test_earlier_turns_change_nothing():
    used = make("alphabeta", CONNECT_FOUR, depth=7)
    fresh = copy.deepcopy(used)
    for actions in ([], [3], [3, 3], [3, 3, 2]):
        used.weigh(turn_after(CONNECT_FOUR.model, actions))
    turn = turn_after(CONNECT_FOUR.model, [3, 3, 2])
    assert weights(used, turn) == weights(fresh, turn)
    assert used.search.nodes == fresh.search.nodes


@pytest.mark.skipif(not SOLVED.is_dir(), reason="needs Pascal Pons's solved positions")
@pytest.mark.parametrize("file", ["Test_L2_R1", "Test_L3_R1"])
def test_solved_connect_four_positions(file):
    player = make("alphabeta", CONNECT_FOUR)
    for line in np.random.default_rng(0).choice((SOLVED / file).read_text().splitlines(), 200):
        columns, score = line.split()
        turn = turn_after(CONNECT_FOUR.model, [int(column) - 1 for column in columns])
        assert np.sign(player.search.appraise(turn)) == np.sign(int(score)), line


@both
@pytest.mark.parametrize(("depth", "fix"), [(None, "set the player's depth"), (30, "lower depth")])
def test_stops_at_the_node_limit_and_can_go_on(name, depth, fix):
    player = make(name, CONNECT_FOUR, depth=depth, max_nodes=5000)
    with pytest.raises(LimitError, match=f"more than 5,000 nodes; {fix}, or raise max_nodes"):
        player.weigh(turn_after(CONNECT_FOUR.model, []))
    assert player.search.nodes <= 5007
    if depth is None:
        turn = turn_after(CONNECT_FOUR.model, [2, 2, 3, 3])
        assert weights(player, turn) == [0, 0.5, 0, 0, 0.5, 0, 0]


@pytest.mark.parametrize("name", ["minimax", "alphabeta", "perfect"])
def test_refuses_hidden_information(name):
    with pytest.raises(GameError, match=f"{name} would have to see what .*kuhn.* hides"):
        make(name, built_in_game("selfplay/kuhn_poker-v0", {}, Limits()))


@both
def test_refuses_an_evaluator_that_it_would_not_use(name):
    with pytest.raises(SpecError, match="give a depth"):
        make(name, TICTACTOE, evaluator=agent(TICTACTOE))


@both
def test_refuses_an_evaluator_without_values_of_positions(name):
    for evaluator in (make("random", TICTACTOE), agent(TICTACTOE, "q"), make(name, TICTACTOE)):
        with pytest.raises(SpecError, match="evaluator: this player has no values of positions"):
            make(name, TICTACTOE, depth=2, evaluator=evaluator)
