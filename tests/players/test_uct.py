import numpy as np
import pytest

from selfplay.algorithms.solvers.minimax import minimax
from selfplay.errors import LimitError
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


def test_keeps_the_minimax_value_with_enough_simulations():
    graph, player = TICTACTOE.graph, make("uct", TICTACTOE, simulations=20_000)
    sample = np.random.default_rng(0).choice(np.flatnonzero(graph.movers != OVER), 150)
    values = minimax(graph)[1].round()
    for node in [*range(10), *sample]:
        child = graph.children[graph.first_edge[node] + player.move(turn_at(graph, node, node))]
        assert values[child] == values[node]


def test_plans_over_two_moves_in_a_row_and_counts_earlier_rewards():
    game = Tree(
        {
            "start": (0, ["bait", "again", 1]),
            "bait": (1, [2, 2, -2], (2, -2)),
            "again": (0, [-2, -2, 2], (-1, 1)),
        }
    )
    assert weights(make("uct", game), turn_at(game.graph, 0)) == [0, 1, 0]


def test_visits_follow_the_upper_confidence_bound():
    game = Tree({"start": (0, [1, 0])})
    turn, visits = turn_at(game.graph, 0), np.ones(2)
    for _ in range(98):
        visits[np.argmax([1, 0] + 2 * np.sqrt(np.log(visits.sum()) / visits))] += 1
    make("uct", game, simulations=100, exploration=2).weigh(turn)
    assert turn.values.tolist() == visits.tolist()


def test_draws_only_from_the_turns_randomness():
    def visits(player, seed):
        turn = turn_after(CONNECT_FOUR.model, [3], seed)
        player.weigh(turn)
        return turn.values.tolist()

    used, fresh = (make("uct", CONNECT_FOUR, simulations=300) for _ in range(2))
    assert visits(used, 1) != visits(used, 2)
    assert visits(used, 3) == visits(fresh, 3)
    assert not used.is_exact


def test_one_simulation_plays_any_move():
    player, turn = make("uct", TICTACTOE, simulations=1), turn_after(TICTACTOE.model, [])
    assert {player.move(turn) for _ in range(200)} == set(range(9))


def test_refuses_a_tree_that_would_not_fit():
    with pytest.raises(LimitError, match=r"simulations: .* raise limits\.table_mb"):
        make("uct", TICTACTOE, simulations=10**12)
