import copy

import numpy as np
import pytest

from selfplay.algorithms.tabular.smooth_uct import SmoothUCTLearner, SmoothUCTOptions
from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Limits
from selfplay.players.tabulated import tabulate
from tests.learners.training import ENGINES, play
from tests.poker_tables import built_in, exploitability


def learner_for(game, **options):
    return SmoothUCTLearner(game, SmoothUCTOptions.check(options), Random(0))


def self_play(game, learner, games, seed=0, engine="compiled"):
    play(game, learner, learner, games, engine=engine, seed=seed)
    return learner


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


def kuhn_turn():
    """The opener's first turn, holding the jack."""
    model = built_in("kuhn_poker").model
    position = model.position()
    model.play(position, 0)
    model.play(position, 0)
    return Turn(0, model, position, Random(0))


def knowing(turn, row, **options):
    """A learner whose only row is (visits, mean return) to pass, then the same to bet."""
    learner = learner_for(built_in("kuhn_poker"), **options)
    learner.restore({"keys": np.array([turn.position.key]), "values": np.array([row]), "salt": 0})
    return learner


@pytest.mark.parametrize(("exploration", "choice"), [(2.0, 0), (2.4, 1)])
def test_plain_uct_takes_the_greatest_upper_bound(exploration, choice):
    # 1 + c sqrt(ln 100 / 90) = c sqrt(ln 100 / 10) at c = 2.21.
    turn = kuhn_turn()
    learner = knowing(turn, [90.0, 1, 10, 0], smoothing=False, exploration=exploration)
    assert {learner.move(turn) for _ in range(50)} == {choice}


@pytest.mark.parametrize(("d", "eta"), [(0.0, 0.9), (0.2, 0.3), (5.0, 0.1)])
def test_smoothing_mixes_the_upper_bound_with_the_average(d, eta):
    turn = kuhn_turn()
    learner = knowing(turn, [80.0, -2, 20, 2], d=d)
    bets = np.mean([learner.move(turn) for _ in range(10_000)])
    assert bets == pytest.approx(eta + (1 - eta) * 0.2, abs=0.02)


def test_a_move_is_credited_with_all_later_rewards_and_no_earlier_one():
    turn = kuhn_turn()
    learner = knowing(turn, [3.0, 1, 3, -9], smoothing=False)
    turn.reward = 100
    learner.move(turn)
    turn.moves, turn.reward, turn.position.key = 1, 2, 77
    choice = learner.move(turn)
    turn.moves, turn.reward = 2, 7
    learner.finish(turn)
    first, second = learner.export()["values"]
    assert first.tolist() == [4, (3 * 1 + 2 + 7) / 4, 3, -9]
    assert second.reshape(2, 2)[choice].tolist() == [1, 7]


def test_the_policy_is_the_share_of_visits_and_uniform_where_there_are_none():
    turn = kuhn_turn()
    policy = knowing(turn, [30.0, 5, 10, -5]).policy()
    policy.weigh(turn)
    assert (turn.weights[:2].tolist(), turn.unseen) == ([0.75, 0.25], 0)
    turn.position.key = 77
    policy.weigh(turn)
    assert (turn.weights[:2].tolist(), turn.unseen) == ([0.5, 0.5], 1)


def test_smoothing_converges_on_kuhn_poker_where_plain_uct_stalls():
    game = built_in("kuhn_poker")
    smooth, plain = (
        exploitability(game.graph, tabulate(game.graph, learner.policy()))
        for smoothing in (True, False)
        for learner in [self_play(game, learner_for(game, smoothing=smoothing), 1_000_000)]
    )
    assert smooth < 0.004
    assert plain > 0.01


def test_each_seat_adds_one_state_a_game():
    game = built_in("tictactoe")
    assert len(self_play(game, learner_for(game), 3).export()["keys"]) == 6


def test_both_engines_give_one_table():
    game = built_in("tictactoe")
    tables = [self_play(game, learner_for(game), 200, engine=name).export() for name in ENGINES]
    assert same(*tables)


def test_it_learns_without_a_model():
    kuhn = built_in("kuhn_poker")
    description = {"env": {"name": "unmodelled"}, "seats": 2, "actions": 2, "history": False}
    game = Game(description, kuhn.make_env, Limits())
    tables = [
        self_play(each, learner_for(each, exploration=2, d=0.01), 300, engine="aec").export()
        for each in (game, kuhn)
    ]
    assert tables[0]["values"].shape == (12, 4)
    assert np.array_equal(tables[0]["values"], tables[1]["values"])


def test_a_restored_learner_goes_on_exactly_and_a_snapshot_stays_still():
    game = built_in("leduc_poker")
    learner, restored = self_play(game, learner_for(game), 500), learner_for(game)
    restored.restore(learner.export())
    graph, snapshot = game.graph, learner.thaw(learner.freeze())
    before = tabulate(graph, learner.policy())
    assert same(*(self_play(game, each, 5000, seed=1).export() for each in (learner, restored)))
    assert np.array_equal(tabulate(graph, snapshot), before)
    assert not np.array_equal(tabulate(graph, learner.policy()), before)
    assert same(copy.deepcopy(learner).export(), learner.export())


@pytest.mark.parametrize(
    ("name", "options", "exploration", "d"),
    [
        ("kuhn_poker", {}, 1.75, 0.001),
        ("kuhn_poker", {"smoothing": False}, 2, 0.001),
        ("leduc_poker", {}, 18, 0.002),
        ("leduc_poker", {"smoothing": False}, 20, 0.002),
        ("leduc_poker", {"exploration": 0, "d": 0}, 0, 0),
        ("tictactoe", {}, 2**0.5, 0.002),
    ],
)
def test_defaults_suit_the_stakes(name, options, exploration, d):
    learner = learner_for(built_in(name), **options)
    assert (learner.exploration, learner.d) == (exploration, d)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"gamma": 0.1}, "eta_min"), ({"eta": 0.05}, "at most eta"), ({"d": -1}, "d: should")],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(SpecError, match=message):
        SmoothUCTOptions.check(options)
