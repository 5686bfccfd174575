"""Each backup on a tree small enough to work by hand, then on whole games."""

import numpy as np
import pytest

from selfplay.algorithms.registry import LEARNERS
from selfplay.algorithms.solvers.best_response import best_response
from selfplay.arena.arena import Arena
from selfplay.arena.roster import Roster
from selfplay.arena.selection import arena_for, choose_engine, equip
from selfplay.errors import GameError, SpecError
from selfplay.games.built_in import built_in_game
from selfplay.games.random import Random
from selfplay.options import Limits
from selfplay.players.tabulated import tabulate
from selfplay_envs.model import OVER
from tests.learners.training import ENGINES
from tests.players.searching import CONNECT_FOUR, TICTACTOE, Tree, make, turn_at, weights

VARIANTS = [
    ("td_root", {}),
    ("td_leaf", {}),
    ("treestrap", {}),
    ("treestrap", {"search": "minimax"}),
]
every_variant = pytest.mark.parametrize(("name", "options"), VARIANTS)

# Seat 0 moves at the start and at the leaves of a search to depth 2; seat 1 moves at a and b.
TREE = Tree(
    {
        "start": (0, ["a", "b"]),
        "a": (1, ["a1", "a2"]),
        "b": (1, ["b1", "b2"]),
        "a1": (0, ["x"]),
        "a2": (0, ["y"]),
        "b1": (0, [1]),
        "b2": (0, [1]),
        "x": (1, ["x1"]),
        "y": (1, [-1]),
        "x1": (0, [1]),
    }
)
# Each value is to the seat whose move led there. So to seat 0, a is worth min(0.6, 0.4) = 0.4,
# b is worth min(0.2, -0.8) = -0.8, and a search from a1 finds 0.9.
VALUES = {
    ("a", 0): 0.1,
    ("b", 0): 0.5,
    ("a1", 1): -0.6,
    ("a2", 1): -0.4,
    ("b1", 1): -0.2,
    ("b2", 1): 0.8,
    ("x1", 1): -0.9,
}


def learner(name, game, **options):
    return LEARNERS[name](game, LEARNERS[name].Options.check(options), Random(0))


class Lesson:
    """A learner with given values, taken through a tree."""

    def __init__(self, name, game=TREE, values=VALUES, **options):
        self.game = game
        self.learner = learner(name, game, **{"depth": 2, "alpha": 0.5, "epsilon": 0} | options)
        store = self.learner.store
        for (node, seat), value in values.items():
            store.shift(store.locate(game.graph, game.state(node), seat), value, 1.0)
        self.before, self.moves = self.values(), 0

    def values(self):
        game, store = self.game, self.learner.store
        pairs = [(node, seat) for node in game.node for seat in (0, 1)]
        return {pair: store.state_value(game.graph, game.state(pair[0]), pair[1]) for pair in pairs}

    def move(self, node):
        turn = turn_at(self.game.graph, self.game.node[node])
        turn.moves, self.moves = self.moves, self.moves + 1
        return self.learner.move(turn)

    def finish(self, score, total=0):
        turn = turn_at(self.game.graph, 0)
        turn.moves, turn.position.is_paid = self.moves, True
        turn.position.scores[:] = score, total - score
        self.learner.finish(turn)

    def changes(self):
        before, self.before = self.before, self.values()
        return {
            pair: round(value, 9) for pair, value in self.before.items() if value != before[pair]
        }


def test_td_root_moves_its_afterstate_toward_the_next_search():
    lesson = Lesson("td_root")
    assert (lesson.move("start"), lesson.changes()) == (0, {})
    lesson.move("a1")
    assert lesson.changes() == {("a", 0): 0.5}  # halfway from 0.1 to 0.9
    lesson.finish(-1)
    assert lesson.changes() == {("x", 0): -0.5}


def test_td_leaf_moves_the_principal_leaf_toward_the_next_search():
    lesson = Lesson("td_leaf")
    assert (lesson.move("start"), lesson.changes()) == (0, {})
    lesson.move("a1")
    assert lesson.changes() == {("a2", 1): -0.65}  # halfway from -0.4 to -0.9
    lesson.finish(1)
    assert lesson.changes() == {("x1", 1): -0.95}


def test_td_leaf_leaves_an_ending_alone():
    lesson = Lesson("td_leaf")
    lesson.move("a2")
    lesson.finish(-1)
    assert lesson.changes() == {}


def test_treestrap_minimax_moves_every_interior_state_toward_its_search_value():
    lesson = Lesson("treestrap", search="minimax")
    lesson.move("start")
    assert lesson.changes() == {("start", 1): -0.2, ("a", 0): 0.25, ("b", 0): -0.15}


@pytest.mark.parametrize(("b", "moved"), [(0.5, {("b", 0): 0.35}), (-0.3, {})])
def test_treestrap_alphabeta_moves_only_values_that_break_their_bound(b, moved):
    # b1 alone shows that b is worth at most 0.2, less than a, so b2 is never seen.
    lesson = Lesson("treestrap", values=VALUES | {("b", 0): b})
    lesson.move("start")
    assert lesson.changes() == {("start", 1): -0.2, ("a", 0): 0.25} | moved


# Seat 0 moves twice and is paid 1 at once, then 2 more at the end.
PAID = Tree(
    {"start": (0, ["again"]), "again": (0, ["last"], (1, -1)), "last": (1, [3], (1, -1))},
)


@pytest.mark.parametrize("name", ["td_root", "treestrap"])
def test_a_value_is_what_is_still_to_come_to_the_seat_that_moved(name):
    lesson = Lesson(name, PAID, {}, alpha=1)
    lesson.move("start")
    lesson.move("again")
    lesson.finish(3)
    changes = lesson.changes()
    assert (changes["again", 0], changes["last", 0]) == (2, 2)
    assert ("again", 1) not in changes


def test_a_result_counts_from_the_middle_of_a_constant_sum():
    game = Tree({"start": (0, ["a"]), "a": (1, ["end"]), "end": (OVER, [], (0, 1))})
    lesson = Lesson("td_root", game, {}, alpha=1)
    lesson.move("start")
    lesson.finish(0, total=1)
    assert lesson.changes() == {("a", 0): -0.5}


def self_play(agent, game, games, engine="compiled"):
    arena = Arena(game, agent, "random", Random(1), Random(2))
    arena.line_up([Roster(2, agent)], [1])
    equip(arena, choose_engine(game, [agent], engine), [agent])
    arena.play(games)


@every_variant
def test_self_play_makes_it_unbeatable_at_tictactoe(name, options):
    agent = learner(name, TICTACTOE, depth=2, epsilon=0.5, symmetry=True, **options)
    graph = TICTACTOE.graph
    assert best_response(graph, tabulate(graph, agent.policy()), 0)[1] > 0.5
    self_play(agent, TICTACTOE, 20_000)
    for seat in (0, 1):
        assert best_response(graph, tabulate(graph, agent.policy()), seat)[1] == pytest.approx(0)


@every_variant
def test_both_engines_learn_the_same(name, options):
    tables = []
    for engine in ENGINES:
        agent = learner(name, TICTACTOE, depth=4, **options)
        self_play(agent, TICTACTOE, 30, engine)
        tables.append(agent.export())
    assert tables[0]["values"].any()
    np.testing.assert_equal(*tables)


@every_variant
def test_a_restored_learner_goes_on_exactly(name, options):
    first, second = (learner(name, CONNECT_FOUR, depth=4, value="linear", **options) for _ in "12")
    self_play(first, CONNECT_FOUR, 2)
    second.restore(first.export())
    for agent in (first, second):
        self_play(agent, CONNECT_FOUR, 2)
    np.testing.assert_equal(first.export(), second.export())


@every_variant
def test_a_network_learns_to_beat_the_same_search_without_it(name, options):
    agent = learner(name, CONNECT_FOUR, depth=2, value="linear", **options)
    self_play(agent, CONNECT_FOUR, 500)
    blank = make("alphabeta", CONNECT_FOUR, depth=2)
    arena = arena_for(
        CONNECT_FOUR, agent.thaw(agent.freeze()), [blank], "alternate", Random(0), recording=True
    )
    arena.play(200)
    assert arena.recorder.take()["reward"].mean() > 0.3


def test_its_policy_searches_and_can_be_an_evaluator():
    policy = Lesson("treestrap").learner.policy()
    assert weights(policy, turn_at(TREE.graph, 0)) == [1, 0]
    shallow = make("alphabeta", TREE, depth=1, evaluator=policy)
    assert weights(shallow, turn_at(TREE.graph, 0)) == [0, 1]


@pytest.mark.parametrize("option", ["gamma", "reward_draw", "reward_move"])
def test_refuses_rewards_that_a_search_cannot_back_up(option):
    with pytest.raises(SpecError, match=f"{option}: a search backs up the game's own rewards"):
        learner("treestrap", TICTACTOE, **{option: 0.5})


def test_refuses_games_that_it_cannot_learn():
    with pytest.raises(GameError, match="hides"):
        learner("treestrap", built_in_game("selfplay/kuhn_poker-v0", {}, Limits()))
