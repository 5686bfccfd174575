import numpy as np
import pytest

import selfplay
from selfplay.algorithms.registry import LEARNERS
from selfplay.algorithms.search.gumbel import visits_due
from selfplay.algorithms.search.tree import CHILD, MEANS, ROOT, SIBLING, VISITS, tree_bytes
from selfplay.algorithms.solvers.minimax import minimax
from selfplay.errors import GameError, LimitError, SpecError
from selfplay.evaluation.sampling import play_games
from selfplay.games.built_in import built_in_game
from selfplay.games.random import Random
from selfplay.options import Limits
from selfplay.players.tabulated import tabulate
from selfplay_envs.model import OVER
from tests.players.searching import TICTACTOE, make, turn_at
from tests.search.games import Table, blank_tables, edges, random_game, solved, table_player


def regret(player, game, node=0):
    graph, turn = game.graph, turn_at(game.graph, node)
    player.weigh_now(turn)
    worths = solved(graph)[graph.children[edges(graph, node)], turn.seat]
    return worths.max() - turn.weights[: len(worths)] @ worths


def blank_store(game):
    kind = LEARNERS["afterstate_q"]
    return kind(game, kind.Options(), Random(0)).policy()


SEARCHERS = {
    "uct": lambda game: make("uct", game, simulations=20_000, exploration=0.5),
    "table": lambda game: table_player(game, *blank_tables(game), simulations=20_000),
}


@pytest.mark.parametrize("searcher", SEARCHERS)
@pytest.mark.parametrize(("seats", "chance"), [(2, 0), (2, 0.4), (3, 0), (4, 0.4)])
def test_finds_the_best_move_with_any_seats_chance_and_rewards(searcher, seats, chance):
    games = [random_game(seed, seats, depth=3, width=3, chance=chance) for seed in range(20)]
    blind = np.mean([regret(make("random", game), game) for game in games])
    assert np.mean([regret(SEARCHERS[searcher](game), game) for game in games]) < blind / 20


def test_chance_is_visited_by_its_odds_and_a_run_of_it_is_one_node():
    game = random_game(0, seats=2, depth=3, width=3, chance=1.0)
    player, graph = make("uct", game, simulations=40_000, exploration=100), game.graph
    player.weigh(turn_at(graph, 0))
    tree = player.search.trees[0]
    dealer = tree.links[ROOT, CHILD]
    child, shares = tree.links[dealer, CHILD], {}
    while child != ROOT:
        shares[tree.states[child, 0]] = tree.statistics[child, VISITS]
        child = tree.links[child, SIBLING]
    first = edges(graph, tree.states[dealer, 0])
    odds = {
        ending: chance * later
        for node, chance in zip(graph.children[first], graph.uniform[first], strict=True)
        for ending, later in zip(
            graph.children[edges(graph, node)], graph.uniform[edges(graph, node)], strict=True
        )
    }
    visits = tree.statistics[dealer, VISITS]
    assert {node: share / visits for node, share in shares.items()} == pytest.approx(odds, abs=0.02)
    expected = solved(graph)[tree.states[dealer, 0]]
    assert tree.statistics[dealer, MEANS:] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("seats", "places"), [(2, 1), (2, 2), (3, 3)])
def test_true_values_give_the_best_move_at_once(seats, places):
    game = random_game(1, seats, depth=4, width=3, zero_sum=places == 1)
    priors = blank_tables(game)[0]
    for node in np.flatnonzero(game.graph.movers != OVER):
        moves = len(game.graph.children[edges(game.graph, node)])
        player = table_player(game, priors, solved(game.graph), places, simulations=moves)
        assert regret(player, game, node) == 0


@pytest.mark.parametrize("places", [1, 2])
@pytest.mark.parametrize(("depth", "chance"), [(1, 0), (2, 0), (1, 0.5)])
def test_alphabeta_finds_the_minimax_value_by_a_true_network(places, depth, chance):
    game = random_game(1, seats=2, depth=4, width=3, chance=chance, zero_sum=True)
    graph, truth = game.graph, solved(game.graph)
    network = Table(game, blank_tables(game)[0], truth, places)
    search = make("alphabeta", game, depth=depth, evaluator=network).search
    for node in np.flatnonzero(graph.movers >= 0):
        value = search.appraise(turn_at(graph, node))
        assert value == pytest.approx(truth[node, graph.movers[node]], abs=1e-6)


@pytest.mark.parametrize("weights", [[1, -1], [1, -0.5]])
@pytest.mark.parametrize("depth", [1, 2])
def test_alphabeta_takes_a_lead_from_one_value_where_no_sum_is_zero(weights, depth):
    game = random_game(1, seats=2, depth=4, width=3)
    game.graph.scores[:] = game.graph.scores[:, :1] * weights
    game.graph.scores[game.graph.movers == OVER] += 0.25, 0.125
    graph, truth = game.graph, solved(game.graph)
    graph.greatest_return = np.abs(graph.scores).max()
    network = Table(game, blank_tables(game)[0], truth, places=1)
    search = make("alphabeta", game, depth=depth, evaluator=network).search
    for node in np.flatnonzero(graph.movers >= 0):
        lead = truth[node, graph.movers[node]] - truth[node].mean()
        assert search.appraise(turn_at(graph, node)) == pytest.approx(lead, abs=1e-6)


def test_values_overrule_a_prior_of_zero():
    game = random_game(1, seats=2, depth=1, width=3)
    graph, mover = game.graph, game.graph.movers[0]
    actions, children = graph.edge_actions[edges(graph, 0)], graph.children[edges(graph, 0)]
    graph.scores[children, mover] = np.eye(len(children))[-1]
    priors = np.zeros_like(blank_tables(game)[0])
    priors[:, actions[0]] = 1
    player = table_player(game, priors, graph.scores, simulations=len(actions))
    assert regret(player, game) == 0
    floors = [0.01 / len(actions)] * (len(actions) - 1)
    assert player.search.trees[0].priors[: len(actions)] == pytest.approx([1, *floors])


@pytest.mark.parametrize(("weights", "gain"), [([1, 1], 1), ([1, -1], -1), ([1, 1, 1], 1)])
def test_one_value_moves_the_others_as_the_game_ties_them(weights, gain):
    game = random_game(2, len(weights), depth=3, width=3)
    game.graph.scores[:] = game.graph.scores[:, :1] * weights + 5  # so no sum is zero
    truth = solved(game.graph)
    player = table_player(game, blank_tables(game)[0], truth, places=1, simulations=3)
    player.weigh_now(turn_at(game.graph, 0))
    assert player.search.evaluator.slopes[0, 1] == pytest.approx(gain)
    tree = player.search.trees[0]
    assert tree.estimates[:4] == pytest.approx(truth[tree.states[:4, 0]], abs=1e-6)


def test_a_leaf_with_a_win_in_one_needs_no_value():
    game = random_game(3, seats=2, depth=2, width=2, zero_sum=True)
    graph = game.graph
    trap, safe = graph.children[edges(graph, 0)]
    graph.movers[[0, trap, safe]], graph.greatest_return = (0, 1, 1), 1.0
    graph.scores[graph.children[graph.first_edge[trap]]] = -1, 1
    player = table_player(game, *blank_tables(game), finds_wins=True, simulations=2)
    assert regret(player, game) == 0
    assert player.batches == [1, 1]  # the root, and the safe move


def test_lanes_share_calls_and_change_no_move():
    game = random_game(4, seats=3, depth=5, width=3)
    random, nodes = np.random.default_rng(0), len(game.graph.movers)
    tables = random.uniform(size=(nodes, 3)), random.uniform(-1, 1, (nodes, 3))
    together, alone = (table_player(game, *tables, simulations=8) for _ in range(2))
    alone.lanes = 1
    assert (tabulate(game.graph, together) == tabulate(game.graph, alone)).all()
    assert (max(together.batches), max(alone.batches)) == (8, 1)
    assert sum(together.batches) == sum(alone.batches)


def test_lanes_are_as_many_as_have_room_for_a_tree():
    game = random_game(5, seats=2, depth=3, width=3, limits=Limits(table_mb=1))
    player = table_player(game, *blank_tables(game), simulations=2000)
    play_games(game, player, [player], 0, 8, Random(0))
    arrays = [each for each in vars(player.search.trees[0]).values() if type(each) is np.ndarray]
    size = tree_bytes(game, 2000, True)
    assert sum(each.nbytes for each in arrays) == pytest.approx(size, rel=1e-3)
    assert len(player.search.trees) == 2**20 // size == 3
    with pytest.raises(LimitError, match=r"simulations: .* raise limits\.table_mb"):
        table_player(game, *blank_tables(game), simulations=8000)


def test_sequential_halving():
    assert [visits_due(n, 16, 4) for n in range(16)] == [0] * 4 + [1] * 4 + [2, 2, 3, 3, 4, 4, 5, 5]
    assert [visits_due(n, 3, 1) for n in range(3)] == [0, 1, 2]


def test_mcts_with_blank_values_keeps_the_minimax_value():
    graph, values = TICTACTOE.graph, minimax(TICTACTOE.graph)[1].round()
    player = make("mcts", TICTACTOE, evaluator=blank_store(TICTACTOE), simulations=5000)
    sample = np.random.default_rng(0).choice(np.flatnonzero(graph.movers != OVER), 150)
    for node in [*range(82), *sample]:  # the first two moves are the hardest
        child = graph.children[graph.first_edge[node] + player.move(turn_at(graph, node))]
        assert values[child] == values[node]


def test_search_strengthens_afterstate_values(tmp_path):
    agent = {"learner": "td(value=linear, symmetry=true)", "games": 1000, "opponents": "self"}
    league = {"env": "selfplay/connect_four-v0", "seeds": 1, "agents": {"td": agent}}
    plain = selfplay.run_league(league, out=tmp_path, jobs=1, report=False).agent("td")
    games = selfplay.match({"name": "mcts", "evaluator": plain}, plain, games=100, opening=4)
    assert (games["result"] == "win").mean() > 0.7


def test_mcts_refuses_what_it_cannot_use():
    with pytest.raises(SpecError, match="evaluator: is required"):
        make("mcts", TICTACTOE)
    with pytest.raises(SpecError, match="evaluator: this player has no values of positions"):
        make("mcts", TICTACTOE, evaluator=make("random", TICTACTOE))
    kuhn = built_in_game("selfplay/kuhn_poker-v0", {}, Limits(states=10))
    with pytest.raises(GameError, match="mcts would have to see"):
        make("mcts", kuhn, evaluator=make("random", kuhn))
