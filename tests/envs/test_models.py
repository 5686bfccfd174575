"""The `Model` contract, for the catalog's own models and some odd boards."""

import copy
from collections import defaultdict
from functools import cache

import numpy as np
import pytest

from selfplay_envs.board import PLAYABLE
from selfplay_envs.catalog import GAMES, make_env
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import Floats, Ints, kernel

VARIANTS = {
    **{name: (name, {}) for name, entry in GAMES.items() if entry.display},
    "oblong": ("selfplay/mnk-v0", {"m": 3, "n": 5, "k": 3}),
    "over 64 cells": ("selfplay/mnk-v0", {"m": 9, "n": 9, "k": 3}),
    "small connect four": ("selfplay/connect_four-v0", {"rows": 4, "columns": 5}),
}


@cache
def env_of(variant):
    name, options = VARIANTS[variant]
    return make_env(name, **options)


def legal(position):
    return position.legal[: position.count].tolist()


def replay(model, actions):
    position = model.position()
    for action in actions:
        model.play(position, legal(position).index(action))
    return position


@cache
def sample(variant):
    """Every position of some random games, each with the actions that led to it."""
    model, rng, found = env_of(variant).model, np.random.default_rng(0), []
    while len(found) < 400:
        actions = []
        while (position := replay(model, actions)).mover != OVER:
            found.append((position, tuple(actions)))
            actions.append(int(rng.choice(legal(position))))
        found.append((position, tuple(actions)))
    return found


@pytest.fixture(params=VARIANTS)
def variant(request):
    return request.param


@pytest.fixture
def model(variant):
    return env_of(variant).model


@pytest.fixture
def positions(variant):
    return [position for position, _ in sample(variant)]


def planes(model, position, seat):
    return model.observation(position, seat)["observation"].ravel()


def test_the_declared_limits_hold(variant, model):
    for position, actions in sample(variant):
        assert legal(position) == sorted(set(legal(position)))
        assert (position.count == 0) == (position.mover == OVER)
        assert position.count <= model.width
        assert position.mover != CHANCE or model.has_chance
        assert position.mover < 0 or 0 <= legal(position)[0] <= legal(position)[-1]
        assert position.mover < 0 or legal(position)[-1] < model.actions
        assert abs(position.score(0)) <= model.greatest_return
        assert position.mover == OVER or model.pays_midgame or not model.score(position.state, 0)
        assert model.has_chance or len(actions) <= model.longest


def test_advance_leaves_its_source_alone_and_agrees_with_play(model, positions):
    for position in (position for position in positions[:100] if position.count):
        before, after = position.state.tolist(), np.full(model.words + 1, -1)
        model.advance(position.state, legal(position)[-1], after)
        assert position.state.tolist() == before
        played = copy.deepcopy(position)
        model.play(played, position.count - 1)
        assert after.tolist() == [*played.state, -1]


def test_recall_inverts_observe(model, positions):
    recalled = model.position()
    for position in (position for position in positions if position.mover >= 0):
        seen = planes(model, position, position.mover)
        assert model.recall(np.float32(seen), recalled.state)
        model.enter(recalled)
        assert (recalled.mover, recalled.key) == (position.mover, position.key)
        assert legal(recalled) == legal(position)
        assert np.array_equal(planes(model, recalled, position.mover), seen)
        assert not model.perfect_information or np.array_equal(recalled.state, position.state)


def test_recall_refuses_a_finished_game_and_nonsense(model, positions):
    state = np.zeros(model.words, np.int64)
    # Where information is hidden, so may the end be: a Leduc observation has no bit for a fold.
    for position in (p for p in positions if p.mover == OVER and model.perfect_information):
        assert not any(
            model.recall(np.float32(planes(model, position, seat)), state) for seat in (0, 1)
        )
    assert not model.recall(np.ones(np.prod(model.observation_shape), np.float32), state)


def test_a_key_names_one_seat_and_what_it_observes(model, positions):
    pairs = {
        (model.key(position.state, seat), (seat, planes(model, position, seat).tobytes()))
        for position in positions
        for seat in (0, 1)
        if position.mover != CHANCE
    }
    keys, observations = map(set, zip(*pairs, strict=True))
    assert len(keys) == len(observations) == len(pairs)


def test_what_a_seat_cannot_tell_apart_is_drawn_alike(variant, model, positions):
    display, drawings, states = env_of(variant).display, defaultdict(set), defaultdict(set)
    for position in (position for position in positions if position.mover >= 0):
        for seat in (0, 1):
            key = model.key(position.state, seat)
            states[key].add(position.state.tobytes())
            if not model.perfect_information:
                picture = display.picture(position, seat).tobytes()
                drawings[key].add((display.text(position, seat), hash(picture)))
    assert all(len(found) == 1 for found in drawings.values())
    assert model.perfect_information == all(len(found) == 1 for found in states.values())


def test_symmetries_are_distinct_permutations_that_start_with_the_identity(model):
    assert model.action_maps[0].tolist() == list(range(model.actions))
    assert (np.sort(model.action_maps) == model.action_maps[0]).all()
    assert len(np.unique(model.action_maps, axis=0)) == len(model.action_maps)


def test_an_observations_image_is_that_of_the_image_of_its_game(variant, model):
    for position, actions in sample(variant)[:120]:
        seen = model.observation(position, 0)["observation"].ravel()
        for image, entries in zip(model.action_maps[1:], model.entry_orders[1:], strict=True):
            turned = model.observation(replay(model, image[list(actions)]), 0)["observation"]
            assert (seen[entries] == turned.ravel()).all()


class Loaded(Model):
    @kernel
    def odds(self, state: Ints, outcomes: Ints, odds: Floats) -> None:
        odds[0], odds[1] = 0.9, 0.1


def test_odds_count_once_a_model_has_its_own():
    sizes = {"seats": 2, "words": 1, "actions": 2, "longest": 1, "observation_shape": (1,)}
    assert Loaded(**sizes).has_odds and not Model(**sizes).has_odds


def test_symmetric_games_end_alike_and_canonical_picks_the_least_image(variant, model):
    for position, actions in sample(variant)[:120]:
        maps = [] if model.has_chance else model.action_maps[1:]
        images = [position, *(replay(model, image[list(actions)]) for image in maps)]
        assert len({(image.mover, image.score(0)) for image in images}) == 1
        for seat in (0, 1):
            keys = [model.key(image.state, seat) for image in images]
            least, symmetry = model.canonical(position.state, seat)
            assert least == min(keys) == keys[symmetry]


@pytest.mark.parametrize("variant", [name for name in VARIANTS if "poker" not in name])
def test_a_line_game_is_won_by_holding_a_line_and_a_move_fills_its_cell(variant, model):
    def cells(position):
        board = np.empty(model.board.rows * model.board.columns, np.int8)
        model.board.cells(position.state, board)
        return board

    for position, actions in sample(variant):
        board = cells(position)
        for seat in (0, 1):
            assert (board[model.board.lines] == seat).all(axis=1).any() == (
                position.score(seat) > 0
            )
        if position.mover != OVER:
            taken = [model.board.cell_taken(position.state, action) for action in legal(position)]
            assert sorted(taken) == np.flatnonzero(board == PLAYABLE).tolist()
            assert cells(replay(model, (*actions, legal(position)[0])))[taken[0]] == position.mover
