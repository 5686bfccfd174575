"""Many games at once, and actors that wait."""

import numpy as np
import pandas as pd
import pettingzoo
import pytest
from scipy.stats import chisquare

import selfplay
from selfplay.api import records
from selfplay.arena.arena import Arena
from selfplay.arena.roster import Roster, running_shares
from selfplay.arena.selection import choose_engine, equip
from selfplay.games.random import Random
from selfplay.players.batched import BatchFunctionPolicy
from selfplay.players.uniform import Uniform
from selfplay.runtime.jobs import dispatch
from tests.learners.training import arena_of, game_of, make_learner, play
from tests.runs import assert_same_run

TICTACTOE, KUHN_3 = "selfplay/tictactoe-v0", "selfplay/kuhn_poker-v0(players=3)"


@selfplay.batched(lanes=8)
def any_move(view):
    return view.mask / view.mask.sum(axis=1, keepdims=True)


def first_free(observation):
    return int(observation["action_mask"].argmax())


class FirstFree:
    def __init__(self, lanes):
        self.sizes = []
        selfplay.batched(self, lanes=lanes)

    def __call__(self, view):
        self.sizes.append(len(view.mask))
        return view.mask.argmax(axis=1)


@pytest.mark.parametrize("env", [TICTACTOE, "classic/tictactoe-v3"])
def test_a_batch_player_plays_the_same_games_in_few_calls(env):
    player = FirstFree(32)
    many = selfplay.match(player, first_free, env, 64, keep_moves=True)
    one = selfplay.match(first_free, first_free, env, 64, keep_moves=True)
    pd.testing.assert_frame_equal(many, one)
    assert max(player.sizes) == 32 and len(player.sizes) <= 8


def test_exact_evaluation_asks_in_batches():
    player = FirstFree(256)
    many, one = selfplay.evaluate(player), selfplay.evaluate(first_free)
    assert many.exact
    pd.testing.assert_frame_equal(many.table, one.table)
    assert sorted(set(player.sizes)) == [4520 % 256, 256]


def test_a_batch_player_acts_alone_and_under_epsilon():
    env = pettingzoo.make("aec", "classic/tictactoe-v3")
    env.reset()
    env.step(0)
    player = selfplay.player({"name": FirstFree(4), "epsilon": 0.8}, TICTACTOE)
    assert player.probabilities(env.last()[0]) == pytest.approx([0, 0.3, *[0.1] * 7])


def test_a_batch_player_visits_another_game_in_batches():
    function = FirstFree(16)
    guest = selfplay.player(function, TICTACTOE)
    games = selfplay.match(guest, first_free, "classic/tictactoe-v3", 16, keep_moves=True)
    assert games["actions"].tolist() == [[0, 1, 2, 3, 4, 5, 6]] * 16
    assert max(function.sizes) == 16


def test_each_row_shows_its_own_turn():
    seen = set()

    @selfplay.batched(lanes=16)
    def watcher(view):
        stones = view.observation.reshape(-1, 9, 2).sum(axis=2)
        assert np.array_equal(view.mask, stones == 0)
        assert np.array_equal(view.seat, stones.sum(axis=1) % 2)
        seen.update(zip(view.key.tolist(), map(bytes, view.observation), strict=True))
        return any_move(view)

    selfplay.match(watcher, "random", TICTACTOE, 200)
    assert len(dict(seen)) == len(seen) > 300


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (lambda view: np.zeros(len(view.mask), int), "in row 0, .* chose action 0"),
        (lambda view: np.full(len(view.mask), -1), "chose action -1"),
        (lambda view: view.mask * 1.0, "sum to 1"),
        (lambda view: view.mask * np.nan, "sum to 1"),
        (lambda view: np.full(view.mask.shape, 1 / 9), "illegal action"),
        (lambda view: 0, r"must return 4 actions, .* shape \(\)"),
    ],
)
def test_a_wrong_answer_is_refused(answer, fault):
    with pytest.raises(selfplay.SelfplayError, match=fault):
        selfplay.match(selfplay.batched(answer, lanes=4), "random", TICTACTOE, 4, seat=0)


def test_a_player_that_once_failed_plays_again():
    failing = [True]

    @selfplay.batched(lanes=4)
    def moody(view):
        if failing.pop() if failing else False:
            raise KeyError
        return any_move(view)

    player = selfplay.player(moody, TICTACTOE)
    with pytest.raises(KeyError):
        selfplay.match(player, player, games=8)
    assert len(selfplay.match(player, player, games=8)) == 8


def test_games_are_listed_in_the_order_that_they_began():
    games = selfplay.match(any_move, "random", TICTACTOE, 300, keep_moves=True)
    assert games["seat"].tolist() == [0, 1] * 150
    assert records.winning_lines(games)["wins"].sum() >= (games["reward"] != 0).sum()


@pytest.mark.parametrize("name", ["q", "afterstate_q"])
def test_a_table_learns_alike_on_both_engines_in_lanes(name):
    game, results = game_of("tictactoe"), []
    for engine in ("compiled", "aec"):
        learner, other = make_learner(name, game), BatchFunctionPolicy("any", any_move, game, 8)
        results.append((play(game, learner, other, 100, engine=engine), learner.export()))
        assert len(arena_of(game, learner, other, engine=engine).lanes) == 8
    np.testing.assert_equal(*results)


def test_a_learner_that_follows_one_game_gets_one_lane():
    game = game_of("tictactoe")
    other = BatchFunctionPolicy("any", any_move, game, 8)
    assert len(arena_of(game, make_learner("td", game), other).lanes) == 1


def test_an_environment_given_ready_made_gets_one_lane():
    player = FirstFree(8)
    selfplay.match(player, "random", pettingzoo.make("aec", "classic/tictactoe-v3"), 10)
    assert set(player.sizes) == {1}


def test_lanes_share_draws_of_members_and_keep_their_shares():
    game, weights = game_of("kuhn_poker"), np.array([1, 2, 0, 5])
    agent = BatchFunctionPolicy("any", any_move, game, 64)
    roster = Roster(2, *(Uniform() for _ in weights))
    roster.shares = running_shares(weights)
    arena = Arena(game, agent, "random", Random(0), Random(1), recording=True)
    arena.line_up([roster], [1])
    equip(arena, choose_engine(game, [agent]), [agent])
    arena.play(32 * 1000)
    draws = arena.recorder.take()["member"].reshape(-1, 32)
    assert (draws == draws[:, :1]).all()
    counts = np.bincount(draws[:, 0])
    assert counts[2] == 0 and chisquare(counts[[0, 1, 3]], [125, 250, 625]).pvalue > 0.001


def test_a_run_with_lanes_and_three_seats_is_the_same_however_it_is_sliced(train, monkeypatch):
    opponents = ["rival", "self", "past(sampler=hard, keep=3)", f"{__name__}:any_move"]
    agents = {"a": {"learner": "q", "games": 1500, "opponents": opponents}}
    keys = {"env": KUHN_3, "evaluation": {"every": 700}, "log_games": True}
    whole = train(agents, **keys)
    monkeypatch.setattr(dispatch, "SHORTEST_SLICE", 0)
    monkeypatch.setattr(dispatch, "LONGEST_SLICE", 0)
    sliced = train(agents, **keys)
    assert whole.manifest["engines"]["a"]["lanes"] == 8
    assert_same_run(whole, sliced)
    pd.testing.assert_frame_equal(whole.games, sliced.games)
