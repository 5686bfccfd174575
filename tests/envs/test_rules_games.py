"""The catalog's games that are written as `Rules`, beside OpenSpiel's."""

import numpy as np
import pyspiel
import pytest

from selfplay_envs import CHANCE, OVER
from selfplay_envs.catalog import make_env
from selfplay_envs.errors import GameError
from selfplay_envs.hex import Hex


def side_by_side(model, game, games, translate=lambda state, action: action):
    """Their state, our position and its legal actions, at every step of some random games."""
    rng = np.random.default_rng(0)
    for _ in range(games):
        state, position = game.new_initial_state(), model.position()
        while position.mover != OVER:
            legal = position.legal[: position.count].tolist()
            assert position.mover == state.current_player()
            yield state, position, legal
            choice = int(rng.integers(len(legal)))
            state.apply_action(translate(state, legal[choice]))
            model.play(position, choice)
        assert state.is_terminal()
        assert position.returns().tolist() == pytest.approx(state.returns())


@pytest.mark.parametrize(
    ("ours", "options", "theirs"),
    [
        ("hex", {"size": 2}, "hex(board_size=2)"),
        ("hex", {"size": 5}, "hex(board_size=5)"),
        ("hex", {}, "hex"),
        ("othello", {}, "othello"),
    ],
)
def test_a_board_game_has_openspiels_moves_and_results(ours, options, theirs):
    model = make_env(f"selfplay/{ours}-v0", **options).model
    assert model.entry and model.zero_sum and model.perfect_information
    for state, _, legal in side_by_side(model, pyspiel.load_game(theirs), 60):
        assert legal == state.legal_actions()


@pytest.mark.parametrize("players", [2, 3])
def test_pig_is_openspiels_but_that_a_turn_starts_with_a_roll(players):
    model = make_env("selfplay/pig-v0", players=players, goal=30).model
    game = pyspiel.load_game("pig", {"players": players, "winscore": 30})
    assert model.entry and model.zero_sum and model.perfect_information
    for state, position, legal in side_by_side(model, game, 60):
        if position.mover == CHANCE:
            model.odds(position.state, np.array(legal), position.odds)
            assert list(zip(legal, position.odds, strict=True)) == state.chance_outcomes()
        else:
            assert legal == ([0] if "Turn total: 0" in str(state) else state.legal_actions())


def test_quarto_ends_when_four_pieces_in_a_line_share_a_trait():
    model, rng, results = make_env("selfplay/quarto-v0").model, np.random.default_rng(0), set()
    assert model.entry and model.zero_sum and model.perfect_information
    for _ in range(400):
        position, board, placer = model.position(), np.full((4, 4, 4), np.nan), 0
        for turn, (piece, cell) in enumerate(
            zip(*rng.permuted([range(16)] * 2, axis=1), strict=True)
        ):
            placer = 1 - turn % 2
            for seat, action in ((1 - placer, 16 + piece), (placer, cell)):
                assert (position.mover, position.count) == (seat, 16 - turn)
                model.play(position, position.legal[: position.count].tolist().index(action))
            board[divmod(cell, 4)] = [int(bit) for bit in f"{piece:04b}"]
            sums = [*board.sum(0), *board.sum(1), np.trace(board), np.trace(board[::-1])]
            if won := np.isin(sums, (0, 4)).any():
                break
        assert position.mover == OVER
        assert position.score(placer) == won == -position.score(1 - placer)
        results.add(position.score(0))
    assert results == {-1, 0, 1}


@pytest.mark.parametrize(("name", "count"), [("hex", 2), ("othello", 4), ("quarto", 8)])
def test_a_game_and_its_images_have_the_least_of_their_keys(name, count):
    options = {} if name == "quarto" else {"size": 4}
    model, rng = make_env(f"selfplay/{name}-v0", **options).model, np.random.default_rng(0)
    assert len(np.unique(model.action_maps, axis=0)) == count
    images = [model.position() for _ in range(count)]
    while (own := images[0]).mover != OVER:
        for image, action in zip(
            images, model.action_maps[:, rng.choice(own.legal[: own.count])], strict=True
        ):
            model.play(image, image.legal[: image.count].tolist().index(action))
        for seat in (0, 1):
            keys = [model.key(image.state, seat) for image in images]
            least, symmetry = model.canonical(own.state, seat)
            assert least == min(keys) == keys[symmetry]
            assert seat != own.mover or keys[0] == own.key


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        (lambda board: board[::-1], "fails after the moves"),
        (lambda board: board[:1], "all its entries once"),
    ],
)
def test_a_false_symmetry_is_refused(turn, message):
    class Mirrored(Hex):
        def symmetries(self, actions, observation):
            yield turn(actions.reshape(4, 4)), turn(observation)

    with pytest.raises(GameError, match=message):
        Mirrored(4).env()
