import numpy as np
import pyspiel
import pytest

from selfplay.algorithms.solvers.cfr import CFR
from selfplay.errors import LimitError
from selfplay.games.built_in import built_in_game
from selfplay.options import Limits
from selfplay.players.cfr import CFROptions, CFRPlayer, CFRPlusPlayer
from selfplay.players.tabulated import tabulate
from tests.poker_tables import both_games, built_in, edges, exploitability, information_states

# OpenSpiel 2.0.2's exploitability after 10, 100 and 1,000 iterations.
TABLE = {
    ("kuhn_poker", False): (0.068699, 0.008226, 0.000938),
    ("kuhn_poker", True): (0.032687, 0.001194, 0.000087),
    ("leduc_poker", False): (0.888579, 0.095716, 0.011818),
    ("leduc_poker", True): (0.610439, 0.013416, 0.000257),
}


@pytest.mark.parametrize(("name", "plus"), TABLE)
def test_players_match_openspiels_figures(name, plus):
    game, player = built_in(name), CFRPlusPlayer if plus else CFRPlayer
    for iterations, expected in zip((10, 100, 1000), TABLE[name, plus], strict=True):
        strategy = tabulate(game.graph, player(game, CFROptions(iterations=iterations)))
        assert exploitability(game.graph, strategy) == pytest.approx(expected, abs=5e-7)


@both_games
@pytest.mark.parametrize("plus", [False, True])
def test_the_average_is_openspiels_in_every_information_state(name, plus):
    graph, game = built_in(name).graph, pyspiel.load_game(name)
    ours, theirs = CFR(graph, plus), (pyspiel.CFRPlusSolver if plus else pyspiel.CFRSolver)(game)
    ours.run(7)
    for _ in range(7):
        theirs.evaluate_and_update_policy()
    average, expected = ours.average(), theirs.tabular_average_policy().policy_table()
    for text, (_, node) in information_states(name).items():
        shares = [share for _, share in expected[text]]
        assert np.abs(average[edges(graph, node)] - shares).max() < 1e-12


def test_it_converges_where_positions_transpose():
    graph = built_in("tictactoe").graph
    solver = CFR(graph, True)
    solver.run(200)
    assert exploitability(graph, solver.average()) < 0.001


def test_a_process_solves_a_game_once():
    game, options = built_in("kuhn_poker"), CFROptions(iterations=50)
    assert CFRPlusPlayer(game, options).strategy is CFRPlusPlayer(game, options).strategy
    assert CFRPlusPlayer(game, options).strategy is not CFRPlayer(game, options).strategy


def test_a_game_too_large_to_enumerate_is_refused():
    game = built_in_game("selfplay/leduc_poker-v0", {}, Limits(states=100))
    with pytest.raises(LimitError, match=r"cfr_plus needs every state.*limits\.states"):
        CFRPlusPlayer(game, CFROptions())
