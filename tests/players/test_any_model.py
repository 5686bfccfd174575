"""Search with chance, with returns that have no known bound, and in games of any length."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay.algorithms.registry import LEARNERS
from selfplay.arena.selection import arena_for
from selfplay.errors import GameError, LimitError, SpecError
from selfplay.evaluation.ladder import rungs_of
from selfplay.games.random import Random
from selfplay_envs.model import CHANCE, OVER
from tests.players.searching import Tree, make, turn_at, weights

both = pytest.mark.parametrize("name", ["minimax", "alphabeta"])


def with_chance(nodes):
    game = Tree(nodes)
    game.model.has_chance = True
    return game


def learner(name, game, **options):
    kind = LEARNERS[name]
    return kind(game, kind.Options.check(options), Random(0))


def random_tree(seed):
    random, nodes = np.random.default_rng(seed), {}

    def grow(name, plies):
        if not plies or (name != "s" and random.random() < 0.15):
            return int(random.integers(-4, 5))
        nodes[name] = (0 if name == "s" else int(random.choice([0, 1, CHANCE])), [])
        nodes[name][1].extend(grow(f"{name}{i}", plies - 1) for i in range(random.integers(2, 4)))
        return name

    grow("s", 6)
    return nodes


def expectiminimax(nodes, name, moves):
    """To seat 0. Chance's outcomes cost no depth, and none is drawn after the last move."""
    if not isinstance(name, str) or not moves:
        return 0 if isinstance(name, str) else name
    mover, children = nodes[name]
    values = [expectiminimax(nodes, child, moves - (mover != CHANCE)) for child in children]
    return {0: max, 1: min, CHANCE: np.mean}[mover](values)


@both
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([None, 1, 2, 3, 4]))
def test_chance_is_averaged_over(name, seed, depth):
    nodes = random_tree(seed)
    game = with_chance(nodes)
    found = make(name, game, depth=depth).search.appraise(turn_at(game.model, 0))
    assert found == pytest.approx(expectiminimax(nodes, "s", depth or 99), abs=1e-8)


GAMBLE = {"s": (0, ["roll", "safe"]), "roll": (CHANCE, ["won", -4]), "won": (0, [3, -1])}
GAMBLE["safe"] = (1, [0, 1])


def test_chance_has_its_odds():
    game = with_chance(GAMBLE)
    assert weights(make("alphabeta", game), turn_at(game.model, 0)) == [0, 1]
    first = game.model.first_edge[game.node["roll"]]
    game.model.uniform[first : first + 2] = 0.75, 0.25
    assert make("alphabeta", game).search.appraise(turn_at(game.model, 0)) == pytest.approx(1.25)


@pytest.mark.parametrize("name", ["treestrap", "td_root"])
def test_learners_find_the_worth_of_a_gamble(name):
    game = with_chance(GAMBLE)
    taught = learner(name, game, depth=2, epsilon=1, alpha=0.01)
    arena_for(game, taught, [taught], 0, Random(0)).play(4000)
    assert taught.store.state_value(game.model, game.state("roll"), 0) == pytest.approx(
        -0.5, abs=0.5
    )
    assert taught.store.state_value(game.model, game.state("won"), 0) == 0  # no move leads there


def test_what_is_not_sound_is_refused_by_name():
    with pytest.raises(GameError, match="td_leaf follows one best line"):
        learner("td_leaf", with_chance(GAMBLE))
    with pytest.raises(SpecError, match="learns nothing at 1"):
        learner("treestrap", with_chance(GAMBLE), depth=1)
    trade = Tree({"s": (0, ["a", 1, -1]), "a": (OVER, [], (2, 2))})
    for name in ("td_root", "treestrap"):
        with pytest.raises(GameError, match=r"one gains what the other loses.*use td"):
            learner(name, trade)
    with pytest.raises(GameError, match=r"one gains what the other loses.*use mcts"):
        make("alphabeta", trade, depth=1, evaluator=learner("td", trade).policy())


def test_a_return_greater_than_any_seen_before_is_found():
    game = Tree({"s": (0, ["a", 2]), "a": (0, [1, "b"]), "b": (0, [1, 5])})
    game.model.greatest_return, game.model.bounds_returns = 1.0, False
    assert weights(make("alphabeta", game), turn_at(game.model, 0)) == [1, 0]


def test_memory_does_not_follow_the_declared_length():
    game = Tree({f"{n}": (n % 2, [f"{n + 1}" if n < 4200 else 1]) for n in range(4201)})
    game.model.longest = 10**12
    player = make("alphabeta", game)
    assert player.search.appraise(turn_at(game.model, 4190)) == pytest.approx(1)
    with pytest.raises(LimitError, match="for 4,096 plies"):
        player.weigh(turn_at(game.model, 0))


def test_the_rungs_fit_the_game():
    game = with_chance(GAMBLE)
    searches = [f"uct(simulations={count})" for count in (10, 30, 100, 300, 1000)]
    assert rungs_of(game) == ["random", "alphabeta(depth=2)", "alphabeta(depth=4)", *searches[1:]]
    game.seats = 3
    assert rungs_of(game) == ["random", *searches]
    game.seats, game.model.is_slow = 2, True
    assert rungs_of(game) == ["random", "alphabeta(depth=1)", "alphabeta(depth=2)", *searches[:3]]
