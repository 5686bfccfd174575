import numpy as np
import pytest

from selfplay.algorithms.solvers.minimax import minimax
from selfplay.games.turn import DRAW, LOSS, WIN
from selfplay.players.uniform import Uniform
from selfplay_envs.model import OVER
from tests.learners.training import game_of, make_learner, play, turn_after

GAME = game_of("tictactoe")
TOP_ROW = (0, 3, 1, 4, 2)  # X takes the top row while O starts on the middle one
CLASSIC = {"alpha": 0.1, "epsilon": 0, "initial": 0.5}
CLASSIC |= {"reward_win": 1, "reward_draw": 0.5, "reward_loss": 0}


def mark_of(learner, actions):
    state = turn_after(GAME, *actions).position.state
    return learner.store.locate(GAME.model, state, (len(actions) - 1) % 2)


def replay(seats, values, explored=(), **options):
    """Have a learner play TOP_ROW in `seats`, and return the values of its five afterstates.

    The first four start at `values`. The other moves are worth -1, but beside each ply in
    `explored` there is one worth 0.9.
    """
    learner = make_learner("td", GAME, alpha=0.5, initial=-1, **options)
    marks = [mark_of(learner, TOP_ROW[: ply + 1]) for ply in range(5)]
    for mark, value in zip(marks, values, strict=False):
        learner.store.improve(mark, value, 1.0)
    for ply in explored:
        learner.store.improve(mark_of(learner, (*TOP_ROW[:ply], 8)), 0.9, 1.0)
    turns = {}
    for ply, action in enumerate(TOP_ROW):
        if ply % 2 in seats:
            turn = turns[ply % 2] = turn_after(GAME, *TOP_ROW[:ply])
            turn.moves, learner.epsilon = ply // 2, ply in explored
            plies = learner.plies
            while turn.legal[learner.move(turn)] != action:
                learner.plies = plies
    for seat, turn in turns.items():
        turn.moves += 1
        turn.reward, turn.result = ((1, WIN), (-1, LOSS))[seat]
        learner.finish(turn)
    return pytest.approx([learner.store.read(mark) for mark in marks[:4]])


def test_td_0_moves_each_afterstate_toward_the_next_one_as_it_stood():
    # .2 + .5 (.4 - .2), and .4 + .5 (1 - .4) since the winning move is known to be worth 1.
    assert replay([0], [0.2, 0, 0.4, 0]) == [0.3, 0, 0.7, 0]


def test_the_loser_learns_from_the_other_seats_last_move():
    assert replay([1], [0, 0.2, 0, 0.4]) == [0, 0.3, 0, -0.3]


def test_traces_carry_later_errors_back():
    # The errors are .9 * .4 - .2 = .16 and .9 * 1 - .4 = .5. The first afterstate's trace is
    # then .9 * .5, so it gains .5 (.16 + .45 * .5).
    assert replay([0], [0.2, 0, 0.4, 0], gamma=0.9, trace_decay=0.5) == [0.3925, 0, 0.65, 0]


def test_an_exploratory_move_cuts_the_trace_and_yields_to_the_best_move():
    assert replay([0], [0.2, 0, 0.4, 0], explored=[2], trace_decay=1) == [0.55, 0, 0.7, 0]


def test_in_both_seats_a_move_is_worth_the_opposite_of_the_best_reply():
    # Targets, last to first: -1; -(.8 - 1) / 2 = .1; -(.4 + .1) / 2; -(.6 - .25) / 2.
    after = replay([0, 1], [0.2, 0.6, 0.4, 0.8], trace_decay=0.5)
    assert after == [0.0125, 0.175, 0.25, -0.1]


def test_with_lopsided_rewards_it_learns_nothing_across_its_own_exploratory_reply():
    after = replay([0, 1], [0.2, 0.6, 0.4, 0.8], explored=[1], reward_draw=0.5)
    assert after == [0.2, 0.7, 0.7, -0.1]


@pytest.mark.parametrize("trace_decay", [0, 0.7])
@pytest.mark.parametrize("rewards", [(1, 0, -1), (1, 0.5, 0), (1, 0.5, -1)])
def test_exploring_self_play_converges_to_the_minimax_values(trace_decay, rewards):
    options = dict(zip(("reward_win", "reward_draw", "reward_loss"), rewards, strict=True))
    learner = make_learner(
        "td", GAME, epsilon=0.8, symmetry=True, trace_decay=trace_decay, **options
    )
    play(GAME, learner, learner, 300_000)
    graph, leads = GAME.graph, minimax(GAME.graph)[1]
    for node in np.flatnonzero(graph.movers != OVER)[1:]:
        seat = 1 - graph.movers[node]
        expected = rewards[DRAW - round(leads[node]) * (1 - 2 * seat)]
        assert abs(learner.store.state_value(graph, np.array([node]), seat) - expected) < 1e-3


@pytest.mark.parametrize("value", ["table", "linear", "ntuple(tuples=6, length=4)"])
@pytest.mark.parametrize("against_itself", [False, True])
def test_both_engines_learn_the_same(value, against_itself):
    learned = []
    for engine in ("aec", "compiled"):
        learner = make_learner("td", GAME, value=value, trace_decay=0.5, symmetry=True)
        play(GAME, learner, learner if against_itself else Uniform(), 200, engine=engine)
        learned.append(learner.export())
    np.testing.assert_equal(*learned)
    assert np.any(learned[0]["values" if value == "table" else "weights"])


def test_without_learning_it_plays_as_offensive_does():
    learner = make_learner("td", GAME, **CLASSIC | {"alpha": 0})
    results = play(GAME, learner, Uniform(), 100_000)["result"]
    assert np.mean(results == WIN) == pytest.approx(0.667637, abs=0.006)


def test_it_keeps_a_long_games_history():
    game = game_of("mnk", m=1, n=200, k=200)
    learner = make_learner("td", game, alpha=1, trace_decay=1, initial=0.5, epsilon=0)
    play(game, learner, learner, 1)
    assert learner.export()["values"].ravel().tolist() == [0.0] * 200
