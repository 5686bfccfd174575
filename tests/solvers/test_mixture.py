import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay.algorithms.solvers.best_response import best_response
from selfplay.algorithms.solvers.mixture import mix
from selfplay.algorithms.solvers.outcomes import outcome
from tests.poker_tables import built_in, edges, exploitability, node_after, random_strategy


def drawn_before_each_game(graph, strategies, weights, opponent, seat):
    results = [outcome(graph, strategy, opponent, seat) for strategy in strategies]
    return tuple(np.average(results, axis=0, weights=weights))


def check_against(graph, strategies, weights, opponent):
    mixture = mix(graph, iter(strategies), weights)
    for seat in (0, 1):
        expected = drawn_before_each_game(graph, strategies, weights, opponent, seat)
        assert outcome(graph, mixture, opponent, seat) == pytest.approx(expected, abs=1e-12)


def scripted(graph, moves):
    """Uniform play, but for the action given after each run of actions."""
    strategy = graph.uniform.copy()
    for actions, action in moves.items():
        span = edges(graph, node_after(graph, actions))
        strategy[span] = graph.edge_actions[span] == action
    return strategy


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.lists(st.integers(0, 9), min_size=1, max_size=4).filter(any))
def test_in_kuhn_poker_it_is_the_mixture_against_anyone(seed, weights):
    graph = built_in("kuhn_poker").graph
    strategies = [random_strategy(graph, [seed, index], 0.7) for index in range(len(weights))]
    check_against(graph, strategies, weights, random_strategy(graph, seed))


def test_in_leduc_poker_it_is_the_mixture_against_its_best_response():
    graph, weights = built_in("leduc_poker").graph, [0.2, 0.5, 0.3]
    strategies = [random_strategy(graph, seed, 0.8) for seed in range(3)]
    response, _ = best_response(graph, mix(graph, strategies, weights), 1)
    check_against(graph, strategies, weights, response)


def test_a_state_follows_only_the_strategies_that_reach_it():
    graph = built_in("kuhn_poker").graph
    always_pass, always_bet = (
        np.where(graph.uniform == 0.5, graph.edge_actions == action, graph.uniform)
        for action in (0, 1)
    )
    mixture = mix(graph, [always_pass, always_bet], [1, 3])
    assert mixture[edges(graph, node_after(graph, [0, 1]))].tolist() == [0.25, 0.75]
    assert mixture[edges(graph, node_after(graph, [0, 1, 0, 1]))].tolist() == [1, 0]
    assert mixture[edges(graph, node_after(graph, [0]))].tolist() == [0.5, 0.5]


def test_one_strategy_is_its_own_mixture_even_where_it_never_goes():
    graph = built_in("leduc_poker").graph
    strategy = random_strategy(graph, 0, 0.5)
    assert np.allclose(mix(graph, [strategy], [2]), strategy, rtol=0, atol=1e-15)


def test_fictitious_play_converges():
    graph = built_in("kuhn_poker").graph
    average = graph.uniform
    for count in range(1, 301):
        responses = [best_response(graph, average, seat)[0] for seat in (0, 1)]
        movers = np.repeat(graph.movers, np.diff(graph.first_edge))
        average = mix(graph, [average, np.where(movers == 0, *responses)], [count, 1])
    assert exploitability(graph, average) < 0.02


def test_with_transpositions_it_is_the_mixture_against_random_play():
    graph = built_in("tictactoe").graph
    strategies = [random_strategy(graph, seed, 0.5) for seed in range(2)]
    check_against(graph, strategies, [1, 2], graph.uniform)


def test_with_transpositions_an_opponent_can_tell_it_from_the_mixture():
    # Two move orders meet in X 0 1, O 4 8, where only the first strategy takes its win.
    graph = built_in("tictactoe").graph
    wins = scripted(graph, {(): 0, (0, 4): 1, (0, 4, 1, 8): 2})
    dawdles = scripted(graph, {(): 1, (1, 4): 0, (1, 4, 0, 8): 3})
    mixture = mix(graph, [wins, dawdles], [1, 1])
    errors = []
    for first, second in ((0, 1), (1, 0)):
        opponent = scripted(graph, {(first,): 4, (second,): 8, (0, 4, 1): 8, (0, 8, 1): 2})
        expected = drawn_before_each_game(graph, [wins, dawdles], [1, 1], opponent, 0)
        errors.append(outcome(graph, mixture, opponent, 0).win - expected[0])
    # Leaning toward either strategy there would mend one error and worsen the other.
    assert errors[0] < -0.01 and errors[1] > 0.01
