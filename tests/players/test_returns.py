"""Searchers seek their own side's return, whatever the others are paid."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import selfplay
from selfplay.algorithms.registry import LEARNERS
from selfplay.algorithms.search.returns import returns_of
from selfplay.algorithms.solvers.minimax import minimax
from selfplay.algorithms.solvers.shortest_loss import shortest_loss
from selfplay.api.players import choose_game
from selfplay.arena.selection import arena_for
from selfplay.games.random import Random
from selfplay.games.sides import Sides
from selfplay.players.tabulated import tabulate
from selfplay_envs import OVER, Rules
from tests.players.searching import Tree, make, turn_after, turn_at, weights
from tests.search.games import random_game, solved

TEAMS = Sides.numbered([[0, 2], [1, 3]])


class Gifts(Rules):
    """In each turn a seat either gives both seats 3, or takes 1 from the other."""

    def __init__(self, turns=2):
        super().__init__(2, 2, 4, (4,), longest=turns, perfect_information=True)
        self.turns = turns

    def mover(self, state):
        return OVER if state[2] == self.turns else state[2] % 2

    def legal(self, state, mask):
        mask[:] = True

    def play(self, state, action):
        if action:
            state[:2] += 3
        else:
            state[1 - state[2] % 2] -= 1
        state[2], state[3] = state[2] + 1, 2 * state[3] + action

    def score(self, state, seat):
        return state[seat]

    def observe(self, state, seat, observation):
        observation[:] = state


class Relay(Rules):
    """Four seats take 1 or 2 of the stones. Only the partner of whoever takes the last is paid."""

    def __init__(self, stones=7):
        sides = [[0, 2], [1, 3]]
        super().__init__(4, 2, 2, (2,), longest=stones, perfect_information=True, sides=sides)
        self.stones = stones

    def mover(self, state):
        return OVER if state[0] == self.stones else state[1] % 4

    def legal(self, state, mask):
        mask[0], mask[1] = True, state[0] + 2 <= self.stones

    def play(self, state, action):
        state[0], state[1] = state[0] + action + 1, state[1] + 1

    def score(self, state, seat):
        return 2 * (state[0] == self.stones and (state[1] + 1) % 4 == seat)

    def observe(self, state, seat, observation):
        observation[:] = state


@pytest.mark.parametrize(("turns", "player"), [(2, "minimax"), (40, "alphabeta(depth=3)")])
def test_two_searchers_share_where_spite_would_cost_them(turns, player):
    games = selfplay.match(player, player, env=Gifts(turns), games=2)
    assert games["reward"].tolist() == [3 * turns] * 2


@given(st.integers(0, 1000), st.integers(2, 4), st.sampled_from([0, 0.4]))
def test_any_game_is_searched_as_recursion_solves_it(seed, seats, chance):
    game = random_game(seed, seats, depth=4, width=3, chance=chance)
    turn = turn_at(game.graph, 0)
    found = make("alphabeta", game).search.appraise(turn) + returns_of(game).even
    assert found == pytest.approx(solved(game.graph)[0, turn.seat], abs=1e-6)


def test_an_indifferent_seat_is_expected_to_choose_at_random():
    endings = {"kind": (OVER, [], (4, 1)), "mean": (OVER, [], (0, 1)), "low": (OVER, [], (-1, -1))}
    for safe, choice in ((1.9, [1, 0, 0]), (2.1, [0, 1, 0])):
        start = {"s": (0, ["ask", "safe", "low"]), "ask": (1, ["kind", "mean"])}
        game = Tree(start | endings | {"safe": (OVER, [], (safe, 0))})
        assert weights(make("alphabeta", game), turn_at(game.graph, 0)) == choice


@pytest.mark.parametrize(
    ("endings", "has_chance", "are_opposed"),
    [
        ([(1, 0), (0, 1), (0.5, 0.5)], True, True),
        ([(2, -1), (-2, 1), (0, 0)], True, True),
        ([(1, 0), (0, 1), (0, 0)], False, True),
        ([(1, 0), (0, 1), (0, 0)], True, False),  # both would take a fair gamble over the draw
        ([(1, -1), (-1, 1), (-2, -2)], False, False),
        ([(1, 1), (2, 2)], False, False),
    ],
)
def test_when_the_lead_is_all_that_matters(endings, has_chance, are_opposed):
    nodes = {str(ending): (OVER, [], ending) for ending in endings}
    game = Tree({"s": (0, list(nodes))} | nodes)
    game.model.has_chance = has_chance
    assert returns_of(game).are_opposed == are_opposed


def test_an_evaluator_of_wins_that_pay_1_and_losses_0_is_read_as_a_lead():
    nodes = {"s": (0, ["open", "won", "even"]), "open": (1, ["won", "lost"])}
    ends = {"won": (1, 0), "lost": (0, 1), "even": (0.5, 0.5)}
    game = Tree(nodes | {name: (OVER, [], paid) for name, paid in ends.items()})
    learner = LEARNERS["td"](game, LEARNERS["td"].Options.check({"initial": 0.8}), Random(0))
    turn = turn_at(game.graph, 0)
    make("minimax", game, depth=1, evaluator=learner.policy()).weigh(turn)
    assert turn.values[:3] == pytest.approx([0.3, 0.5, 0])


@given(st.integers(0, 1000), st.sampled_from([0, 0.3]), st.sampled_from([None, 2, 3]))
def test_teams_are_searched_as_two_players(seed, chance, depth):
    game = random_game(seed, seats=4, depth=4, width=3, chance=chance, zero_sum=True)
    game.sides = TEAMS
    graph, turn = game.graph, turn_at(game.graph, 0)
    plain, pruned = (make(name, game, depth=depth) for name in ("minimax", "alphabeta"))
    assert weights(plain, turn) == weights(pruned, turn)
    if depth is None:
        lead = minimax(graph, TEAMS)[1][0] * (1 - 2 * (turn.seat % 2))
        assert pruned.search.appraise(turn) == pytest.approx(lead, abs=1e-6)


@pytest.mark.parametrize("name", ["perfect", "alphabeta", "uct", "offensive"])
def test_a_seat_plays_for_its_partner(name):
    game = choose_game(Relay(), [], {})
    turn = turn_after(game.model, [1, 1, 0])  # two stones are left
    assert weights(make(name, game), turn) == [0, 1]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("q", "afterstate", "td", "td_root", "td_leaf", "treestrap")),
        ("td", {"reward_win": 1, "reward_loss": -1, "value": "ntuple(tuples=1)"}),
    ],
)
def test_learners_find_the_team_s_winning_play(name, options):
    game = choose_game(Relay(10), [], {})
    kind = LEARNERS[name]
    learner = kind(game, kind.Options.check(options | {"epsilon": 0.3}), Random(0))
    assert shortest_loss(game.graph, tabulate(game.graph, learner.policy()), 0, TEAMS)
    arena_for(game, learner, [learner], "alternate", Random(0)).play(5000)
    assert shortest_loss(game.graph, tabulate(game.graph, learner.policy()), 0, TEAMS) is None


def test_states_that_look_alike_are_not_taken_for_one():
    """Both routes look alike to seat 0, but the game ends better for it by the second."""
    nodes = {"s": (0, ["a", "b"]), "a": (1, ["x"]), "b": (1, ["y"])}
    game = Tree(nodes | {"x": (0, [-1, -2]), "y": (0, [1, 2])})
    game.graph.keys[game.node["y"]] = game.graph.keys[game.node["x"]]
    assert weights(make("alphabeta", game), turn_at(game.graph, 0)) == [0, 1]


@pytest.mark.slow
def test_alphabeta_equals_minimax_in_oware_whose_observation_omits_repetition():
    game = choose_game("openspiel/oware(num_houses_per_player=2, num_seeds_per_house=2)", [], {})
    plain, pruned = (make(name, game, depth=12) for name in ("minimax", "alphabeta"))
    turn, random = turn_after(game.model, []), np.random.default_rng(0)
    for _ in range(5):
        game.model.begin(turn.position)
        while turn.position.mover != OVER:
            assert pruned.search.appraise(turn) == plain.search.appraise(turn)
            game.model.play(turn.position, int(random.integers(turn.position.count)))
