import numpy as np
import pytest

from selfplay.algorithms.neural.examples import Examples
from selfplay.errors import StorageError
from selfplay.games.built_in import built_in_game
from selfplay.options import Limits
from tests.players.searching import CONNECT_FOUR, turn_after, turn_at
from tests.search.games import random_game

GAME = random_game(0, seats=3, depth=3, width=2)
GAME.model.observes_bits = False
SEARCHED = np.array([[0.1, 0.2, 0.3], [-0.4, 0.5, 0.0], [0.9, -0.8, 0.7]])  # [move, seat]


def one_game(capacity, random_move):
    """Each example's returns for the whole game, by seat, and the true ones."""
    examples, graph, nodes = Examples(GAME, capacity, 1, trace=0.75), GAME.graph, [0]
    for move, returns in enumerate(SEARCHED):
        examples.add(turn_at(graph, nodes[-1]), np.array([0.5, 0.5]), returns, move == random_move)
        nodes.append(graph.children[graph.first_edge[nodes[-1]]])
    for _ in range(2):  # as when it holds two seats
        examples.close(turn_at(graph, nodes[-1]))
    kept = {
        move: np.roll(examples.returns_to_go[move % capacity], graph.movers[node])
        + graph.scores[node]
        for move, node in list(enumerate(nodes[:-1]))[-capacity:]
    }
    return kept, graph.scores[nodes[-1]]


@pytest.mark.parametrize(("capacity", "random_move"), [(5, None), (5, 1), (2, None)])
def test_lambda_returns_stop_at_a_random_move_and_at_the_rings_end(capacity, random_move):
    kept, ending = one_game(capacity, random_move)
    last = 0.25 * SEARCHED[2] + 0.75 * ending
    middle = SEARCHED[1] if random_move else 0.25 * SEARCHED[1] + 0.75 * last
    expected = [0.25 * SEARCHED[0] + 0.75 * middle, middle, last]
    for move, returns in kept.items():
        assert returns == pytest.approx(expected[move], abs=1e-6)


def test_a_sample_is_what_was_added_or_its_mirror_image():
    examples, model = Examples(CONNECT_FOUR, 10, 1, 0.5), CONNECT_FOUR.model
    turn, policy = turn_after(model, [0] * 6 + [2]), np.array([0.7, 0.2, 0.09, 0.009, 0.001, 0])
    examples.add(turn, policy, np.array([0.5, -0.5]), False)
    sample = examples.sample(2, True, np.random.default_rng(0))
    seen = turn.observation["observation"]
    assert (sample.observation == [seen.ravel(), seen[:, ::-1].ravel()]).all()
    assert (sample.mask == [turn.mask, turn.mask[::-1]]).all()
    assert sample.policy[0, 1:] == pytest.approx(policy, rel=0.02, abs=1e-6)
    assert sample.policy[1] == pytest.approx(sample.policy[0, ::-1])
    assert (sample.seat.tolist(), sample.returns_to_go.tolist()) == ([1, 1], [[-0.5, 0.5]] * 2)


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("selfplay/connect_four-v0", {}, 2),
        ("selfplay/tictactoe-v0", {}, 8),
        ("selfplay/mnk-v0", {"m": 4, "n": 5, "k": 4}, 4),
    ],
)
def test_a_samples_images_are_those_of_the_images_of_its_game(name, options, count):
    game, actions = built_in_game(name, options, Limits()), [1, 0, 5, 2]
    examples, turn = Examples(game, 10, 1, 0.5), turn_after(game.model, actions)
    examples.add(turn, np.full(turn.position.count, 1 / turn.position.count), np.zeros(2), False)
    sample = examples.sample(count, True, np.random.default_rng(0))
    for seen, mask, images in zip(*sample[:2], game.model.action_maps, strict=True):
        image = turn_after(game.model, images[actions])
        assert (seen == image.observation["observation"].ravel()).all()
        assert (mask == image.mask).all()


def test_damage_is_refused():
    examples = Examples(GAME, 4, 1, 0.5)
    examples.add(turn_at(GAME.graph, 0), np.array([0.5, 0.5]), SEARCHED[0], False)
    for name, fault in [("policy", "no legal action"), ("observation", "not finite")]:
        arrays = examples.export()
        arrays[name][:] = -1
        with pytest.raises(StorageError, match=fault):
            Examples(GAME, 4, 1, 0.5).restore(arrays)
