import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay.algorithms.tabular.q import QLearner
from selfplay.algorithms.tabular.td import TDLearner, TDOptions
from selfplay.arena.selection import arena_for
from selfplay.errors import GameError, LimitError, SpecError, StorageError
from selfplay.games.built_in import built_in_game
from selfplay.games.random import Random
from selfplay.games.turn import WIN, Turn
from selfplay.options import Limits
from selfplay.players.uniform import Uniform
from selfplay_envs.model import OVER

UNENUMERATED = Limits(states=1)
CONNECT_FOUR = built_in_game("selfplay/connect_four-v0", {}, UNENUMERATED)
MNK = built_in_game("selfplay/mnk-v0", {"m": 5, "n": 5, "k": 4}, UNENUMERATED)
TICTACTOE = built_in_game("selfplay/tictactoe-v0", {}, Limits())
VALUES = ["linear", "ntuple(tuples=12, length=5)"]

every_network = pytest.mark.parametrize("value", VALUES)
every_board = pytest.mark.parametrize("game", [CONNECT_FOUR, MNK], ids=["connect_four", "mnk"])


def td(game, seed=0, **options):
    return TDLearner(game, TDOptions.check(options), Random(seed))


def train(game, learner, games, seed=0):
    arena_for(game, learner, [learner], 0, Random(seed)).play(games)
    return learner


def positions(model, seed):
    """The unfinished positions of a random game."""
    position, random = model.position(), Random(seed)
    while position.mover != OVER:
        yield position
        model.play(position, random.below(position.count))


def state_after(model, actions):
    state = model.position().state
    for action in actions:
        model.advance(state, action, state)
    return state


@every_network
@every_board
def test_appraising_moves_agrees_with_valuing_their_afterstates(game, value):
    model, store = game.model, train(game, td(game, value=value, symmetry=True), 200).store
    after, seen = np.zeros(model.words, np.int64), set()
    for position in (position for seed in range(10) for position in positions(model, seed)):
        turn = Turn(position.mover, model, position, Random(0))
        store.appraise(turn)
        for choice, action in enumerate(turn.legal):
            model.advance(position.state, action, after)
            expected = store.state_value(model, after, turn.seat)
            if model.mover(after) == OVER:
                expected = model.score(after, turn.seat)
            assert turn.values[choice] == pytest.approx(expected, abs=1e-9)
            assert store.read(store.mark(turn, choice)) == expected
            seen.add(expected)
    assert len(seen) > 200


@every_network
@every_board
@pytest.mark.parametrize("symmetry", [True, False])
def test_images_share_a_value_only_with_symmetry(game, value, symmetry):
    model, store = game.model, train(game, td(game, value=value, symmetry=symmetry), 200).store
    images = model.action_maps[:, [1, 2, 0, 6, 3]]
    worths = [store.state_value(model, state_after(model, actions), 0) for actions in images]
    assert (np.ptp(worths) < 1e-9) == symmetry


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from([CONNECT_FOUR, MNK]), st.integers(1, 9), st.integers(0, 2**32))
def test_each_content_of_a_tuple_has_a_weight_of_its_own(game, length, seed):
    store = td(game, seed, value=f"ntuple(tuples=4, length={length})", symmetry=True).store
    images = store.cells.maps(True)[:, store.tuples].swapaxes(0, 1)
    found = set()
    for position in (p for offset in range(20) for p in positions(game.model, seed + offset)):
        store.state_value(game.model, position.state, 0)
        selected = store.features.selected.reshape(images.shape[:2])
        for number, image in np.ndindex(selected.shape):
            contents = number, store.board[images[number, image]].tobytes()
            found.add((contents, selected[number, image]))
    contents, weights = map(set, zip(*found, strict=True))
    assert len(found) == len(contents) == len(weights)
    assert weights <= set(range(store.features.size))


@every_network
def test_marks_of_moves_outlast_any_number_of_locates(value):
    model = CONNECT_FOUR.model
    store = train(CONNECT_FOUR, td(CONNECT_FOUR, value=value), 100).store
    held = {}
    for ply, position in enumerate(positions(model, 0)):
        turn = Turn(position.mover, model, position, Random(0))
        turn.moves = ply // 2
        mark = store.mark(turn, 0)
        held[mark] = store.read(mark)
        for _ in range(100):
            store.locate(model, position.state, 1 - position.mover)
    assert len(held) == ply + 1
    assert {mark: store.read(mark) for mark in held} == held


@every_network
def test_values_start_at_initial_and_span_the_payoffs(value):
    store = td(TICTACTOE, value=value, initial=0.5, reward_win=10, reward_loss=-2).store
    mark = store.locate(TICTACTOE.model, state_after(TICTACTOE.model, [4]), 0)
    assert store.read(mark) == pytest.approx(0.5)
    assert [store.improve(mark, 9.0, 0.5) for _ in range(500)][-1] == pytest.approx(9.0, abs=1e-3)


@every_network
@every_board
def test_default_settings_learn_to_beat_random(game, value):
    learner = train(game, td(game, value=value.partition("(")[0]), 5000)
    arena = arena_for(game, learner.policy(), [Uniform()], "alternate", Random(1))
    arena.play(400)
    assert arena.rosters[0].tally[:, WIN].sum() > 0.9 * 400


@every_network
def test_a_restored_learner_goes_on_exactly_whatever_its_seed(value):
    first = train(CONNECT_FOUR, td(CONNECT_FOUR, 0, value=value, trace_decay=0.5), 50)
    second = td(CONNECT_FOUR, 1, value=value, trace_decay=0.5)
    second.restore(first.export())
    third = copy.deepcopy(first)
    arrays = [train(CONNECT_FOUR, each, 50, seed=2).export() for each in (first, second, third)]
    np.testing.assert_equal(arrays[1], arrays[0])
    np.testing.assert_equal(arrays[2], arrays[0])


@every_network
def test_a_snapshot_holds_only_what_play_needs_and_stays_as_it_was(value):
    model, learner = CONNECT_FOUR.model, train(CONNECT_FOUR, td(CONNECT_FOUR, value=value), 50)
    state, arrays = state_after(model, [3, 3, 2]), learner.freeze()
    before = learner.store.state_value(model, state, 0)
    snapshot = learner.store.thaw(arrays)
    train(CONNECT_FOUR, learner, 50, seed=1)
    assert (
        snapshot.state_value(model, state, 0)
        == before
        != learner.store.state_value(model, state, 0)
    )
    assert set(arrays) - {"tuples"} == {"weights"}


@pytest.mark.parametrize(
    "damage",
    [
        {"tuples": np.array([[0, 42]])},
        {"tuples": np.array([[3, 3]])},
        {"tuples": np.arange(42).reshape(1, 42)},
        {"tuples": np.array([1.0, 2.0])},
        {"weights": np.zeros(3, np.float32)},
        {"errors": np.zeros(3, np.float32)},
    ],
)
def test_arrays_that_do_not_fit_are_refused(damage):
    learner = td(CONNECT_FOUR, value=VALUES[1])
    with pytest.raises(StorageError, match=r"damaged: .*(tuples|weights|errors)"):
        learner.restore(learner.export() | damage)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"value": "ntupel"}, SpecError, "value: unknown value function 'ntupel'; did you mean"),
        ({"value": "ntuple(tuple=3)"}, SpecError, "did you mean 'tuples'"),
        ({"value": "ntuple(length=0)"}, SpecError, "value: length"),
        ({"value": "linear(length=3)"}, SpecError, "unknown key 'length'"),
        ({"value": "linear", "initial": [0, 1]}, SpecError, "give initial as a number"),
        ({"value": "ntuple(tuples=200, length=16)"}, LimitError, "raise limits.table_mb"),
        ({"value": "ntuple(tuples=2000, length=16)"}, LimitError, "fewer or shorter"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        td(CONNECT_FOUR, **options)


def test_networks_need_afterstates():
    with pytest.raises(GameError, match="ntuple would have to see"):
        td(built_in_game("selfplay/kuhn_poker-v0", {}, Limits()), value="ntuple")
    with pytest.raises(SpecError, match="such as td"):
        QLearner(TICTACTOE, QLearner.Options.check({"value": "linear"}), Random(0))


def test_a_weights_step_shrinks_as_its_errors_cancel_and_again_as_they_mount():
    store = td(TICTACTOE, value="ntuple(tuples=1, length=9)").store
    mark = store.locate(TICTACTOE.model, state_after(TICTACTOE.model, [4]), 0)

    def step(error):
        before = store.weights.sum()
        store.shift(mark, error, 0.1)
        return pytest.approx(store.weights.sum() - before, rel=1e-3)

    assert step(1.0) == 0.3
    assert step(-1.0) == -0.3 * 0.2
    assert step(2.0) == 0.6 * (0.2 + 0.8 * 0.5**2)
    assert step(-2.0) == -0.6 * 0.2
    store.shift(mark, 796.0, 0.0)
    store.shift(mark, -797.0, 0.0)
    assert step(1.0) == 0.3 * 0.2 * (400 / 1600) ** 0.5
