"""Tables of more than two, with OpenSpiel's Kuhn poker as the oracle."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as spiel_policy
from open_spiel.python.algorithms import expected_game_score, exploitability

import selfplay
from selfplay.evaluation.judge import Judge
from selfplay.games.random import Random
from selfplay.games.turn import DRAW, LOSS, WIN, result_among
from selfplay_envs.kuhn_poker import KuhnPoker
from selfplay_envs.model import CHANCE, OVER

KUHN_3 = "selfplay/kuhn_poker-v0(players=3)"


def passes(observation):
    return 0


def bets(observation):
    return 1


def random_policy(players, seed):
    """OpenSpiel's table, and the same as a function of our observation."""
    table = spiel_policy.TabularPolicy(pyspiel.load_game("kuhn_poker", {"players": players}))
    chances = np.random.default_rng(seed).dirichlet([1, 1], len(table.states))
    table.action_probability_array[:] = chances
    rows = {np.int8(s.information_state_tensor()).tobytes(): i for i, s in enumerate(table.states)}
    return table, lambda observation: chances[rows[observation["observation"].tobytes()]]


@pytest.mark.parametrize("players", [3, 4])
def test_kuhn_poker_agrees_with_openspiel_on_every_history(players):
    model, endings = KuhnPoker(players), 0
    ours, recalled = model.position(), model.position()
    pending = [
        (ours.state.copy(), pyspiel.load_game(f"kuhn_poker(players={players})").new_initial_state())
    ]
    while pending:
        ours.state[:], theirs = pending.pop()
        model.enter(ours)
        if theirs.is_terminal():
            assert (ours.mover, ours.returns().tolist()) == (OVER, theirs.returns())
            endings += 1
            continue
        assert ours.mover == (CHANCE if theirs.is_chance_node() else theirs.current_player())
        assert ours.legal[: ours.count].tolist() == theirs.legal_actions()
        for seat in range(players) if ours.mover != CHANCE else ():
            shown = model.observation(ours, seat)["observation"]
            assert shown.tolist() == theirs.information_state_tensor(seat)
            assert model.recall(np.float32(shown), recalled.state) == (seat == ours.mover)
        for action in theirs.legal_actions():
            after = np.empty_like(ours.state)
            model.advance(ours.state, action, after)
            pending.append((after, theirs.child(action)))
    assert endings == {3: 312, 4: 3960}[players]


@pytest.mark.parametrize("players", [2, 3, 4])
def test_nash_conv_agrees_with_openspiel(players):
    table, function = random_policy(players, players)
    result = selfplay.evaluate(function, f"selfplay/kuhn_poker-v0(players={players})")
    assert result.nash_conv == pytest.approx(exploitability.nash_conv(table.game, table), abs=1e-9)
    assert np.isnan(result.exploitability) == (players > 2)


def test_uniform_play_has_its_known_nash_conv():
    assert selfplay.evaluate("random", KUHN_3).nash_conv == pytest.approx(2.0625, abs=1e-12)


@pytest.mark.parametrize("seat", range(3))
def test_any_line_up_is_computed_exactly(seat):
    tables, functions = zip(*(random_policy(3, seed) for seed in range(3)), strict=True)
    theirs = expected_game_score.policy_value(tables[0].game.new_initial_state(), list(tables))
    players = [selfplay.player(function, KUHN_3) for function in functions]
    judge = Judge(players[0].game)
    own, *others = (judge.tabulate(each.policy) for each in players[seat:] + players[:seat])
    score = judge.meet(own, others, [seat], 0, lambda: Random(0))[0]
    assert score.exact and score.mean_return == pytest.approx(theirs[seat], abs=1e-12)


def test_a_win_is_the_highest_return_alone():
    returns = np.array([2.0, 2, -4, 0])
    assert [result_among(returns, seat) for seat in range(4)] == [DRAW, DRAW, LOSS, LOSS]
    assert result_among(returns[1:], 0) == WIN


def test_a_match_seats_a_list_after_a():
    games = selfplay.match(passes, [passes, bets], KUHN_3, 3, keep_moves=True)
    assert games["seat"].tolist() == [0, 1, 2]
    assert games["actions"].tolist() == [[0, 0, 1, 0, 0], [1, 0, 0], [0, 1, 0, 0]]
    assert selfplay.match(bets, passes, KUHN_3, 6)["reward"].tolist() == [2] * 6


def test_each_other_seat_has_its_own_rival_and_draws_its_own_opponent(train):
    agents = {
        "a": {"learner": "q", "games": 400, "opponents": "rival", "seat": 1},
        "b": {"learner": "q", "games": 400, "opponents": ["random", "a.rival2"]},
    }
    run = train(agents, env=KUHN_3, log_games=True)
    assert [run.agent(name).seats for name in ("a", "a.rival", "a.rival2")] == [(1,), (2,), (0,)]
    played = run.training.groupby("agent")[["wins", "draws", "losses"]].sum().sum(axis=1)
    tables = run.games.query("agent == 'b'").groupby(["opponent", "opponent_2"]).size()
    assert len(tables) == 4 and tables.min() > 70
    mixed = tables["random", "a.rival2"] + tables["a.rival2", "random"]
    assert played.to_dict() == {"a": 400, "b": 400 + mixed}
    for row in run.final.itertuples():
        assert selfplay.evaluate(run.agent(row.agent)).nash_conv == pytest.approx(row.nash_conv)


@pytest.mark.parametrize("learner", ["q", "td", "smooth_uct"])
def test_three_seats_learn(train, learner):
    opponents = ["self", "past", "best_response", "exploiter(games=200)"]
    final = train(
        {"a": {"learner": learner, "games": 5000, "opponents": opponents}}, env=KUHN_3
    ).final
    assert final["nash_conv"].item() < 1.5 and final["mean_return"].item() > 0.1


@pytest.mark.parametrize(
    ("agent", "fault"),
    [
        ({"opponents": "cfr"}, "cfr needs two players"),
        ({"opponents": "past(sampler=nash)"}, "nash needs two players"),
        ({"until": {"exploitability": 0}}, "until.exploitability needs two players"),
        ({"until": {"self_play": 0}}, "paid alike"),
        ({"seat": 3}, "has the seats 0 to 2, not 3"),
    ],
)
def test_what_needs_two_players_refuses_by_name(train, agent, fault):
    with pytest.raises(selfplay.SelfplayError, match=fault):
        train({"a": {"games": 10, "opponents": "random"} | agent}, env=KUHN_3)


def test_a_list_must_fill_the_table():
    with pytest.raises(selfplay.SelfplayError, match="a list of 2"):
        selfplay.match("random", ["random"] * 3, KUHN_3)
