"""The `Rules` contract, for every game in the catalog and some odd boards."""

import copy
from collections import defaultdict
from functools import cache

import numpy as np
import pytest

from selfplay_envs.catalog import GAMES, make_env
from selfplay_envs.rules import CHANCE, OVER, PLAYABLE

VARIANTS = {
    **{name: (name, {}) for name in GAMES},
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


def replay(rules, actions):
    position = rules.position()
    for action in actions:
        rules.play(position, legal(position).index(action))
    return position


@cache
def sample(variant):
    """Every position of some random games, each with the actions that led to it."""
    rules, rng, found = env_of(variant).rules, np.random.default_rng(0), []
    while len(found) < 400:
        actions = []
        while (position := replay(rules, actions)).mover != OVER:
            found.append((position, tuple(actions)))
            actions.append(int(rng.choice(legal(position))))
        found.append((position, tuple(actions)))
    return found


@pytest.fixture(params=VARIANTS)
def variant(request):
    return request.param


@pytest.fixture
def rules(variant):
    return env_of(variant).rules


@pytest.fixture
def positions(variant):
    return [position for position, _ in sample(variant)]


def planes(rules, position, seat):
    return rules.observation(position, seat)["observation"].ravel()


def test_the_declared_limits_hold(variant, rules):
    for position, actions in sample(variant):
        assert legal(position) == sorted(set(legal(position)))
        assert (position.count == 0) == (position.mover == OVER)
        assert position.count <= rules.width
        assert position.mover != CHANCE or rules.has_chance
        assert position.mover >= CHANCE or 0 <= legal(position)[0] <= legal(position)[-1]
        assert position.mover >= CHANCE or legal(position)[-1] < rules.actions
        assert abs(position.score_0) <= rules.greatest_return
        assert position.mover == OVER or rules.pays_midgame or not rules.score(position.state, 0)
        assert rules.has_chance or len(actions) <= rules.longest


def test_advance_leaves_its_source_alone_and_agrees_with_play(rules, positions):
    for position in (position for position in positions[:100] if position.count):
        before, after = position.state.tolist(), np.full(rules.words + 1, -1)
        rules.advance(position.state, legal(position)[-1], after)
        assert position.state.tolist() == before
        played = copy.deepcopy(position)
        rules.play(played, position.count - 1)
        assert after.tolist() == [*played.state, -1]


def test_recall_inverts_observe(rules, positions):
    recalled = rules.position()
    for position in (position for position in positions if position.mover < CHANCE):
        seen = planes(rules, position, position.mover)
        assert rules.recall(seen, recalled.state)
        rules.enter(recalled)
        assert (recalled.mover, recalled.key) == (position.mover, position.key)
        assert legal(recalled) == legal(position)
        assert np.array_equal(planes(rules, recalled, position.mover), seen)
        assert not rules.perfect_information or np.array_equal(recalled.state, position.state)


def test_recall_refuses_a_finished_game_and_nonsense(rules, positions):
    state = np.zeros(rules.words, np.int64)
    # Where information is hidden, so may the end be: a Leduc observation has no bit for a fold.
    for position in (p for p in positions if p.mover == OVER and rules.perfect_information):
        assert not any(rules.recall(planes(rules, position, seat), state) for seat in (0, 1))
    assert not rules.recall(np.ones(np.prod(rules.observation_shape), np.int8), state)


def test_a_key_names_one_seat_and_what_it_observes(rules, positions):
    pairs = {
        (rules.key(position.state, seat), (seat, planes(rules, position, seat).tobytes()))
        for position in positions
        for seat in (0, 1)
        if position.mover != CHANCE
    }
    keys, observations = map(set, zip(*pairs, strict=True))
    assert len(keys) == len(observations) == len(pairs)


def test_what_a_seat_cannot_tell_apart_is_drawn_alike(variant, rules, positions):
    view, drawings, states = env_of(variant).view, defaultdict(set), defaultdict(set)
    for position in (position for position in positions if position.mover < CHANCE):
        for seat in (0, 1):
            key = rules.key(position.state, seat)
            states[key].add(position.state.tobytes())
            if not rules.perfect_information:
                picture = view.picture(position, seat).tobytes()
                drawings[key].add((view.text(position, seat), hash(picture)))
    assert all(len(found) == 1 for found in drawings.values())
    assert rules.perfect_information == all(len(found) == 1 for found in states.values())


def test_symmetries_are_distinct_permutations_that_start_with_the_identity(rules):
    assert rules.action_maps[0].tolist() == list(range(rules.actions))
    assert (np.sort(rules.action_maps) == rules.action_maps[0]).all()
    assert len(np.unique(rules.action_maps, axis=0)) == len(rules.action_maps)


def test_symmetric_games_end_alike_and_canonical_picks_the_least_image(variant, rules):
    for position, actions in sample(variant)[:120]:
        maps = [] if rules.has_chance else rules.action_maps[1:]
        images = [position, *(replay(rules, image[list(actions)]) for image in maps)]
        assert len({(image.mover, image.score_0) for image in images}) == 1
        for seat in (0, 1):
            keys = [rules.key(image.state, seat) for image in images]
            least, symmetry = rules.canonical(position.state, seat)
            assert least == min(keys) == keys[symmetry]


@pytest.mark.parametrize("variant", [name for name in VARIANTS if "poker" not in name])
def test_a_line_game_is_won_by_holding_a_line_and_a_move_fills_its_cell(variant, rules):
    def cells(position):
        board = np.empty(rules.rows * rules.columns, np.int8)
        rules.cells(position.state, board)
        return board

    for position, actions in sample(variant):
        board = cells(position)
        for seat in (0, 1):
            assert (board[rules.lines] == seat).all(axis=1).any() == (position.score(seat) > 0)
        if position.mover != OVER:
            taken = [rules.cell_taken(position.state, action) for action in legal(position)]
            assert sorted(taken) == np.flatnonzero(board == PLAYABLE).tolist()
            assert cells(replay(rules, (*actions, legal(position)[0])))[taken[0]] == position.mover
