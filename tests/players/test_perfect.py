import numpy as np
import pytest

from selfplay.arena.selection import arena_for
from selfplay.errors import GameError, LimitError
from selfplay.games.random import Random
from selfplay.players.tabulated import tabulate
from selfplay_envs.model import OVER
from tests.players.searching import CONNECT_FOUR, TICTACTOE, Tree, make, turn_after, weights


def results_against_random(policy, seat):
    graph = TICTACTOE.graph
    strategy, reach = tabulate(graph, policy, (seat,)), np.zeros(len(graph.movers))
    reach[0] = 1
    for node in range(len(reach)):
        edges = slice(graph.first_edge[node], graph.first_edge[node + 1])
        reach[graph.children[edges]] += reach[node] * strategy[edges]
    ended = graph.movers == OVER
    return [reach[ended & (graph.scores[:, seat] == result)].sum() for result in (1, 0, -1)]


def test_exact_results_against_random():
    results = [results_against_random(make("perfect", TICTACTOE), seat) for seat in (0, 1)]
    assert np.mean(results, axis=0) == pytest.approx([0.872648, 0.127352, 0], abs=5e-7)


def test_varies_among_equal_moves():
    player = make("perfect", TICTACTOE)
    assert weights(player, turn_after(TICTACTOE.model, [])) == [1 / 9] * 9
    assert weights(player, turn_after(TICTACTOE.model, [4])) == [0.25, 0, 0.25, 0, 0, 0.25, 0, 0.25]


@pytest.mark.parametrize("other", ["perfect", "alphabeta"])
def test_always_draws_with_exact_play(other):
    players = make("perfect", TICTACTOE), make(other, TICTACTOE)
    arena = arena_for(TICTACTOE, players[0], [players[1]], "alternate", Random(0), recording=True)
    arena.play(100)
    assert arena.recorder.take()["reward"].tolist() == [0] * 100


def test_refuses_a_game_in_which_both_can_gain():
    game = Tree({"start": (0, ["shared", 1]), "shared": (OVER, [], (2, 2))})
    with pytest.raises(GameError, match="one gains what the other loses"):
        make("perfect", game)


def test_points_to_alphabeta_where_the_game_is_too_big():
    with pytest.raises(LimitError, match=r"raise limits\.states.*alphabeta"):
        make("perfect", CONNECT_FOUR)
