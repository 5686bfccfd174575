"""Networks on boards that are known only by their observations."""

import numpy as np
import pytest

from selfplay.algorithms.values.planes import find_encoding
from selfplay.arena.selection import arena_for
from selfplay.errors import SpecError, StorageError
from selfplay.games.game import Game
from selfplay.games.graph import Graph
from selfplay.games.random import Random
from selfplay.games.turn import WIN
from selfplay.options import Limits
from selfplay.players.uniform import Uniform
from selfplay_envs.native import Ints, SingleGrid, Singles, kernel
from tests.players.searching import TICTACTOE, Tree, turn_at
from tests.values.test_approximator import state_after, td, train

every_network = pytest.mark.parametrize("value", ["linear", "ntuple(tuples=20)"])


class Shown(Graph):
    shown: SingleGrid  # [node]: the same to every seat

    @kernel
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        for index in range(len(observation)):
            observation[index] = self.shown[state[0], index]


def showing(graph, shown):
    """The graph's game with these observations, no board, and a length that nothing could hold."""
    shape = np.shape(shown)[1:]
    model = Shown(seats=2, words=1, actions=graph.actions, longest=0, observation_shape=shape)
    facts = ("pays_midgame", "greatest_return", "zero_sum", "paid_alike", "action_maps")
    for name in (*Graph.__annotations__, *facts):
        setattr(model, name, getattr(graph, name))
    model.shown, model.longest = np.float32(shown).reshape(len(shown), -1), 10**12
    description = {"env": {"name": "shown"}, "seats": 2, "actions": graph.actions}
    return Game(description, None, Limits(), model)


def boards():
    graph, cells = TICTACTOE.graph, np.zeros((len(TICTACTOE.graph.movers), 9), np.int8)
    for node, board in enumerate(cells):
        graph.board.cells(np.array([node]), board)
    return cells.reshape(-1, 3, 3)


BOARDS = boards()
LAST = np.eye(3)[BOARDS]
COUNT = np.broadcast_to((BOARDS < 2).sum((1, 2))[:, None, None, None], (*BOARDS.shape, 1))
# Observations, then the layout, contents and contents beside the board that they have.
FORMS = {
    "last": (LAST[..., :2], [3, 3, 0], 3, 1),
    "three last": (LAST, [3, 3, 0], 3, 1),
    "three first": (LAST.transpose(0, 3, 1, 2), [3, 3, 1], 3, 1),
    "oblong first": (np.pad(LAST.transpose(0, 3, 1, 2), [(0, 0)] * 3 + [(0, 1)]), [3, 4, 1], 4, 1),
    "signed": (np.array([1, -1, 0])[BOARDS], [3, 3, 0], 3, 1),
    "flat": (BOARDS.reshape(-1, 9) / 2, [1, 9, 0], 3, 1),
    "counted": (np.concatenate([LAST, COUNT], axis=3), [3, 3, 0], 3, 9),
}


def tictactoe(form):
    return showing(TICTACTOE.graph, FORMS[form][0])


@pytest.mark.parametrize("form", FORMS)
def test_the_board_is_found_and_learned(form):
    game = tictactoe(form)
    found = find_encoding(game.model, None)
    assert (found.layout.tolist(), len(found.contents), len(found.asides)) == FORMS[form][1:]
    learner = train(game, td(game, value="ntuple(tuples=20, length=5)", epsilon=0.3), 3000)
    arena = arena_for(game, learner.policy(), [Uniform()], 0, Random(1))
    arena.play(400)
    assert arena.rosters[0].tally[:, WIN].sum() > 0.9 * 400


@every_network
@pytest.mark.parametrize("symmetry", [True, False])
def test_images_share_a_value_only_with_symmetry(value, symmetry):
    game = tictactoe("counted")
    model, store = game.model, train(game, td(game, value=value, symmetry=symmetry), 200).store
    images = model.action_maps[:, [1, 2, 0]]
    worths = [store.state_value(model, state_after(model, actions), 0) for actions in images]
    assert (np.ptp(worths) < 1e-9) == symmetry


def values_at_start(game, value):
    learner = train(game, td(game, value=value, epsilon=1, alpha=0.1), 2000)
    turn = turn_at(game.model, 0)
    learner.store.appraise(turn)
    return turn.values[:2].tolist()


@every_network
def test_one_board_is_told_apart_by_who_moves_next_and_by_what_was_paid(value):
    again = Tree({"s": (0, ["own", "other"]), "own": (0, [1, -1]), "other": (1, [1, -1])})
    paid = Tree({"s": (0, ["a", "b"]), "a": (1, [2], (1, -1)), "b": (1, [0], (-1, 1))})
    for tree, expected in [(again, [1, -1]), (paid, [2, 0])]:
        game = showing(tree.model, np.ones((5, 2, 2, 1)))
        assert values_at_start(game, value) == pytest.approx(expected, abs=0.1)


@every_network
def test_a_content_that_random_games_never_showed_is_learned(value):
    game = tictactoe("signed")
    store, node = td(game, value=value).store, state_after(game.model, [4])
    game.model.shown[node[0], 4] = 7
    others = [state_after(game.model, actions) for actions in ([], [4, 0, 1])]
    for _ in range(300):
        for state, target in zip([node, *others], [0.5, -0.5, -0.5], strict=True):
            store.improve(store.locate(game.model, state, 0), target, 0.3)
    assert store.state_value(game.model, node, 0) == pytest.approx(0.5, abs=0.05)


@every_network
def test_saved_weights_keep_the_reading_that_they_were_learned_with(value):
    game = tictactoe("three last")
    name = value.partition("(")[0]
    first, second = (td(game, value=f"{name}(planes={axis})") for axis in ("first", "last"))
    second.restore(train(game, first, 50).export())
    arrays = [train(game, each, 50, seed=2).export() for each in (first, second)]
    np.testing.assert_equal(*arrays)
    for part, damage in [("layout", [2, 2, 0]), ("contents", [2, 1]), ("phases", [False] * 3)]:
        with pytest.raises(StorageError, match="damaged"):
            second.restore(arrays[0] | {f"planes/{part}": np.array(damage)})


def test_refusals():
    with pytest.raises(SpecError, match="have no planes"):
        td(tictactoe("flat"), value="linear(planes=last)")
    with pytest.raises(SpecError, match="needs action c to be cell c"):
        td(tictactoe("oblong first"), value="linear", symmetry=True)
