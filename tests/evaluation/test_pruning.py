import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay.algorithms.solvers.best_response import best_response, respond
from selfplay.algorithms.solvers.outcomes import outcome
from selfplay.games.built_in import built_in_game
from selfplay.options import Limits
from selfplay.players.tabulated import StrategyPolicy, tabulate
from tests.poker_tables import random_strategy

GAMES = [("tictactoe", {}), ("leduc_poker", {}), ("kuhn_poker", {"players": 3})]


@pytest.fixture(scope="module", params=GAMES, ids=[name for name, _ in GAMES])
def graph(request):
    name, options = request.param
    return built_in_game(f"selfplay/{name}-v0", options, Limits()).graph


@settings(max_examples=5, deadline=None)
@given(seed=st.integers(0, 1000), pure_share=st.sampled_from([0.5, 1.0]))
def test_pruning_changes_no_figure(graph, seed, pure_share):
    policy = StrategyPolicy(graph, random_strategy(graph, seed, pure_share))
    whole, pruned = tabulate(graph, policy), tabulate(graph, policy, pruned=True)
    for seat in range(graph.seats):
        response, earned = best_response(graph, whole, seat)
        quick_response = np.full_like(pruned, np.nan)
        assert respond(graph, pruned, [seat], quick_response, pruned=True) == earned
        assert outcome(graph, quick_response, pruned, seat) == outcome(graph, response, whole, seat)
        against_random = outcome(graph, whole, graph.uniform, seat)
        assert outcome(graph, pruned, graph.uniform, seat) == against_random


def test_a_pure_strategy_is_asked_in_few_of_the_positions():
    graph = built_in_game("selfplay/tictactoe-v0", {}, Limits()).graph
    policy = StrategyPolicy(graph, random_strategy(graph, 0, pure_share=1.0))
    whole, pruned = (
        tabulate(graph, policy, pruned=each) != graph.uniform for each in (False, True)
    )
    assert 0 < np.count_nonzero(pruned) < np.count_nonzero(whole) / 5
