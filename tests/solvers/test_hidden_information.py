"""The graph and its solvers under chance and hidden cards, against OpenSpiel."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.best_response import BestResponsePolicy
from open_spiel.python.policy import pyspiel_policy_to_python_policy

from selfplay.algorithms.solvers.best_response import best_response
from selfplay.algorithms.solvers.game_value import game_values
from selfplay.algorithms.solvers.outcomes import outcome
from selfplay.algorithms.solvers.shortest_loss import shortest_loss
from selfplay.errors import GameError
from selfplay.games.graph import Graph, Nodes
from selfplay.players.python import FunctionPolicy
from selfplay.players.tabulated import tabulate
from selfplay_envs.model import OVER
from tests.poker_tables import (
    as_openspiel,
    both_games,
    built_in,
    edges,
    exploitability,
    histories,
    information_states,
    node_after,
    random_strategy,
)


@both_games
def test_the_graph_is_openspiels_tree(name):
    graph = built_in(name).graph
    assert sorted(node for _, node in histories(name)) == list(range(len(graph.movers)))
    for state, node in histories(name):
        assert graph.edge_actions[edges(graph, node)].tolist() == state.legal_actions()
        assert graph.scores[node].tolist() == state.returns()
        assert (graph.children[edges(graph, node)] > node).all()
        if state.is_chance_node():
            chances = [chance for _, chance in state.chance_outcomes()]
            assert graph.uniform[edges(graph, node)].tolist() == chances


@both_games
def test_groups_are_openspiels_information_states(name):
    graph = built_in(name).graph
    pairs = {
        (state.information_state_string(), np.searchsorted(graph.first_node, node, "right"))
        for state, node in histories(name)
        if graph.movers[node] >= 0
    }
    assert len(pairs) == len(dict(pairs)) == len({group for _, group in pairs})


@both_games
@pytest.mark.parametrize("pure_share", [0.0, 0.5, 1.0])
def test_exploitability_and_returns_of_random_policies_are_openspiels(name, pure_share):
    graph, game = built_in(name).graph, pyspiel.load_game(name)
    for seed in range(2):
        strategy = random_strategy(graph, seed, pure_share)
        theirs = as_openspiel(name, strategy)
        expected = pyspiel.exploitability(game, theirs)
        assert exploitability(graph, strategy) == pytest.approx(expected, abs=1e-9)
        returns = pyspiel.expected_returns(game.new_initial_state(), theirs, -1, True)
        ours = [outcome(graph, strategy, strategy, seat).mean_return for seat in (0, 1)]
        assert ours == pytest.approx(returns, abs=1e-9)


@pytest.mark.parametrize("seat", [0, 1])
def test_each_seats_best_response_earns_what_openspiels_does(seat):
    graph, game = built_in("kuhn_poker").graph, pyspiel.load_game("kuhn_poker")
    strategy = random_strategy(graph, 3)
    theirs = pyspiel_policy_to_python_policy(game, as_openspiel("kuhn_poker", strategy))
    expected = BestResponsePolicy(game, seat, theirs).value(game.new_initial_state())
    response, value = best_response(graph, strategy, seat)
    assert value == pytest.approx(expected, abs=1e-9)
    assert outcome(graph, response, strategy, seat).mean_return == pytest.approx(value, abs=1e-9)


@both_games
def test_a_users_function_is_as_exploitable_as_openspiel_finds(name):
    game = built_in(name)
    layer = np.random.default_rng(0).normal(
        size=(game.model.actions, *game.model.observation_shape)
    )

    def softmax(observation):
        odds = np.exp(layer @ observation["observation"]) * observation["action_mask"]
        return odds / odds.sum()

    def in_openspiel(state):
        seen = np.array(state.information_state_tensor())
        shares = softmax({"observation": seen, "action_mask": state.legal_actions_mask()})
        return [(action, shares[action]) for action in state.legal_actions()]

    table = {text: in_openspiel(state) for text, (state, _) in information_states(name).items()}
    expected = pyspiel.exploitability(pyspiel.load_game(name), pyspiel.TabularPolicy(table))
    strategy = tabulate(game.graph, FunctionPolicy(softmax, game.numberings))
    assert exploitability(game.graph, strategy) == pytest.approx(expected, abs=1e-9)


@both_games
@pytest.mark.parametrize("seat", [0, 1])
def test_a_best_response_plays_alike_whatever_the_other_card(name, seat):
    graph = built_in(name).graph
    response, _ = best_response(graph, random_strategy(graph, 4, pure_share=0.5), seat)
    for state, node in histories(name):
        if graph.movers[node] == seat:
            _, twin = information_states(name)[state.information_state_string()]
            assert response[edges(graph, node)].tolist() == response[edges(graph, twin)].tolist()


@pytest.mark.parametrize(
    ("name", "value", "uniform"),
    [("kuhn_poker", -1 / 18, 11 / 24), ("leduc_poker", -0.085606424, 2.373611111)],
)
def test_known_values(name, value, uniform):
    graph = built_in(name).graph
    assert game_values(graph) == pytest.approx((value, -value), abs=1e-9)
    assert exploitability(graph, graph.uniform) == pytest.approx(uniform, abs=1e-9)


def test_the_shortest_loss_includes_the_deal():
    graph = built_in("kuhn_poker").graph
    actions = shortest_loss(graph, graph.uniform, 0)
    assert len(actions) == 4
    assert graph.scores[node_after(graph, actions), 0] < 0


def small_game(movers, keys, children, scores):
    """Decisions between two actions, then endings with these scores."""
    graph = Graph(seats=2, words=1, actions=2, longest=2, observation_shape=())
    graph.perfect_information = False
    movers = np.array(movers + [OVER] * len(scores))
    keys = np.column_stack([keys + [0] * len(scores)] * 2)
    graph.arrange(
        Nodes(
            movers=movers,
            first_edge=np.minimum(2 * np.arange(len(movers) + 1), len(children)),
            edge_actions=np.arange(len(children), dtype=np.int32) % 2,
            children=np.array(children, np.int32),
            scores=np.vstack([np.zeros((len(children) // 2, 2)), scores]),
            keys=keys,
            canonical_keys=keys,
            symmetries=np.zeros_like(keys),
        )
    )
    return graph


def test_the_value_of_a_constant_sum_game_whose_endings_are_shared():
    # The matrix [[3, 0], [0, 1]] is worth 3/4, and the seats share 4.
    graph = small_game([0, 1, 1], [1, 2, 2], [1, 2, 3, 4, 4, 5], [[3, 1], [0, 4], [1, 3]])
    assert game_values(graph) == pytest.approx((0.75, 3.25))


def test_a_game_in_which_a_seat_forgets_has_no_value():
    graph = small_game([0, 0], [1, 2], [1, 1, 2, 3], [[1, -1], [-1, 1]])
    with pytest.raises(GameError, match="forgets"):
        game_values(graph)
