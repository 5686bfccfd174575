import copy
import pickle

import numpy as np
import pytest
import torch
from gymnasium import spaces

import selfplay
from selfplay.arena.selection import arena_for
from selfplay.budget import Budget
from selfplay.games.flat import View
from selfplay.games.random import Random
from selfplay.players.tabulated import tabulate
from selfplay.testing import check_learner
from selfplay.training import collector
from selfplay_envs.model import OVER
from tests import toys
from tests.learners.training import game_of, make_learner, play
from tests.runs import assert_same_run
from tests.search.games import edges, random_game, solved

TICTACTOE = "selfplay/tictactoe-v0"
TINY = "alphazero(simulations=4, lanes=8, batch_size=16, buffer_size=200, network=mlp(hidden=[8]))"
FEW = {"evaluation": {"every": 100_000, "games": 20}}


def alone(learner, games):
    return {"a": {"learner": learner, "games": games, "opponents": "self"}}


def outputs(network, seen, seats):
    with torch.no_grad():
        logits, values, _ = network(torch.tensor(seen), torch.tensor(seats), None)
    return logits.numpy(), values.numpy() * network.reward_scale


def test_it_conforms_and_resumes_exactly():
    check_learner(TINY, TICTACTOE, games=101)


def test_tictactoe_becomes_unbeatable_without_search(train):
    assert train(alone("alphazero", 6000), **FEW).final["exploitability"].item() == 0


@pytest.mark.slow
def test_it_trains_against_every_kind_of_opponent_and_slices_change_nothing(train, monkeypatch):
    kinds = ["self", "rival", "past(keep=2)", "tactical", "exploiter(games=20, every=90)"]
    searching = ["mcts(evaluator=a, simulations=4)", "uct(simulations=4)", "a(learning=true)"]
    agents = alone(TINY, 40) | {
        "b": {"learner": TINY, "games": 200, "start_from": "a", "opponents": kinds + searching}
    }
    whole = train(agents, **FEW)
    for limit in ("SHORTEST_SLICE", "LONGEST_SLICE"):
        monkeypatch.setattr(f"selfplay.runtime.jobs.dispatch.{limit}", 0)
    assert_same_run(whole, train(agents, **FEW))
    assert whole.learning["value_loss"].gt(0).all()


def test_both_engines_train_the_same_weights(train):
    runs = [train(alone(TINY, 100), engine=engine, **FEW) for engine in ("compiled", "aec")]
    np.testing.assert_equal(*(run.agent("a").policy.network.export() for run in runs))


def test_it_learns_every_seats_return_with_chance_and_rewards_on_the_way():
    game = random_game(6, seats=3, depth=4, width=3, chance=0.3)
    graph, truth = game.graph, solved(game.graph)
    options = {"lanes": 64, "batch_size": 64, "network": "mlp(hidden=[64])"}
    learner = make_learner("alphazero", game, simulations=32, **options)
    collector.train(
        arena_for(game, learner, [learner], "random", Random(0)), [learner], Budget(6000)
    )
    policy, reached = learner.policy(), graph.scores.copy()
    strategy = tabulate(graph, policy)
    for node in np.flatnonzero(graph.movers != OVER)[::-1]:
        reached[node] = strategy[edges(graph, node)] @ reached[graph.children[edges(graph, node)]]
    assert reached[0] == pytest.approx(truth[0], abs=0.03)
    start = np.eye(1, len(truth), dtype=np.float32), np.ones((1, 3), bool), graph.movers[:1], None
    values = policy.appraise(View(*start))[1][0]
    assert np.roll(values, graph.movers[0]) == pytest.approx(truth[0], abs=0.05)


class Coins(toys.Coins):
    """Its observation is a category, where a network would read an order into a number."""

    def observation_space(self, agent):
        return spaces.Discrete(67, start=-1)

    def observe(self, agent):
        return self.shown(None)


def test_a_mapped_game_in_which_a_seat_moves_twice(train):
    run = train(alone("alphazero(lanes=16, batch_size=32)", 600), env=Coins, mapped=True, **FEW)
    assert run.final["exploitability"].item() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("learner", ["alphazero(lanes=32)", "mmd"])
def test_search_strengthens_a_network(learner, train):
    agent = train(alone(learner, 400), **FEW).agent("a")
    searcher = selfplay.player({"name": "mcts", "evaluator": agent, "simulations": 64}, TICTACTOE)
    games = selfplay.match(searcher, agent, games=200, opening=2)["result"].value_counts()
    assert games["win"] > 2 * games.get("loss", 0) + 20
    assert searcher.policy.lanes > 100
    env = searcher.game.env
    env.reset()
    for same in (copy.deepcopy(searcher), pickle.loads(pickle.dumps(searcher))):
        assert same.act(env.last()[0]) == searcher.act(env.last()[0])


@pytest.mark.parametrize("width", [16, 256])
def test_the_copy_for_a_search_keeps_up_with_the_network_at_any_precision(width):
    game = game_of("tictactoe")
    learner = make_learner(
        "alphazero", game, lanes=32, batch_size=64, network=f"mlp(hidden=[{width}])"
    )
    play(game, learner, learner, 400)
    seen, seats = np.eye(18, dtype=np.float32), np.ones(18, int)
    odds, values = learner.search_network(View(seen, None, seats, None))
    learner.network.mixed_precision = False
    logits, exact = outputs(learner.network, seen, seats)
    assert np.ptp(logits) > 0.2
    assert np.log(odds[:18]) == pytest.approx(logits, abs=0.03)
    assert values[:18] == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("by_seat", [True, False])
def test_by_seat_lets_one_board_mean_opposite_things(by_seat):
    """With no hidden layer, a seat could otherwise only add a constant."""
    game = game_of("tictactoe")
    options = {"lanes": 16, "batch_size": 32, "network": "mlp(hidden=[])"}
    learner = make_learner("alphazero", game, by_seat=by_seat, **options)
    play(game, learner, learner, 200)
    boards = np.eye(18, dtype=np.float32)
    first, second = (outputs(learner.network, boards, np.full(18, seat))[0] for seat in (0, 1))
    assert np.ptp(first, axis=0).max() > 0.01
    assert (np.ptp(first - second, axis=0).max() > 1e-4) == by_seat


def test_by_seat_does_nothing_for_three_seats():
    game = random_game(0, seats=3, depth=2, width=2)
    assert len({make_learner("alphazero", game, by_seat=b).layout for b in (True, False)}) == 1


@pytest.mark.parametrize(
    ("has_stakes", "returns", "scale"),
    [(False, [30, -30], 50), (True, [30, -30], 30), (True, [41, 39], 4), (True, [0, 0], 50)],
)
def test_rewards_are_scaled_before_the_first_game(has_stakes, returns, scale):
    game = random_game(0, seats=2, depth=2, width=2)
    game.graph.scores[:] = returns
    game.graph.has_stakes, game.graph.greatest_return = has_stakes, 50.0
    learner = make_learner("alphazero", game)
    assert learner.policy().reward_scale == pytest.approx(scale)
    assert learner.gumbel.value_scale == pytest.approx(learner.options.value_scale / scale)


def test_it_trains_where_pytorch_cannot_tell_the_processors_capabilities(monkeypatch):
    monkeypatch.delattr("torch.cpu.get_capabilities", raising=False)
    learner = make_learner("alphazero", game_of("tictactoe"), network="mlp(hidden=[256])")
    assert not learner.network.mixed_precision and not learner.search_network.is_bfloat16


@pytest.mark.parametrize(
    ("league", "learner", "message"),
    [
        ({"env": "selfplay/kuhn_poker-v0"}, "alphazero", "hides; use mmd"),
        ({"env": toys.Nim}, "alphazero", "needs a model"),
        ({"limits": {"table_mb": 16}}, "alphazero(simulations=500)", "256 trees .* lower lanes"),
        ({"limits": {"table_mb": 16}}, "alphazero(buffer_size=9000000)", "lower buffer_size"),
    ],
)
def test_refusals(league, learner, message, train):
    with pytest.raises(selfplay.SelfplayError, match=message):
        train(alone(learner, 10), **league)
