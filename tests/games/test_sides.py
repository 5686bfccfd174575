"""Sides are declared, or found from how sample games pay."""

import numpy as np
import pytest

import selfplay
from selfplay.api.players import choose_game
from selfplay.errors import SpecError
from selfplay_envs import OVER, Rules

TAG = "mpe2.simple_tag_v4:parallel_env"
POKER = "selfplay/kuhn_poker-v0(players=4)"
PAIRS = ((0, 2), (1, 3))


class Bids(Rules):
    """Each of four seats bids 0, 1 or 2. Seats 0 and 2 are paid their bids' lead over 1 and 3."""

    def __init__(self, declared=None):
        super().__init__(4, 3, state_size=2, observation_shape=(2,), longest=4, sides=declared)

    def mover(self, state):
        return OVER if state[0] == 4 else state[0]

    def legal(self, state, mask):
        mask[:] = True

    def play(self, state, action):
        state[1] += action * (1 - 2 * (state[0] % 2))
        state[0] += 1

    def score(self, state, seat):
        return state[1] * (1 - 2 * (seat % 2)) if state[0] == 4 else 0

    def observe(self, state, seat, observation):
        observation[:] = state


def sides_of(env, **options):
    return choose_game(env, [], options).sides


@pytest.mark.parametrize(
    ("declared", "seats"),
    [
        ([[0, 2], [1, 3]], PAIRS),
        (((3, 1), np.array([0, 2])), PAIRS[::-1]),
        ("[[0, 2], [1, 3]]", PAIRS),
        ([["player_0", "player_2"], [1, 3]], PAIRS),
        ('{us = [0, "player_2"], them = [1, 3]}', PAIRS),
        ('{"us": [0, 2], "them": [1, 3]}', PAIRS),
        ({"one": 0, "rest": range(1, 4)}, ((0,), (1, 2, 3))),
        ("together", ((0, 1, 2, 3),)),
        ('"alone"', ((0,), (1,), (2,), (3,))),
    ],
)
def test_sides_are_declared_in_any_form(declared, seats):
    assert sides_of(POKER, sides=declared).seats == seats
    assert not sides_of(POKER).has_teams


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ([[0, 2], [1, 2, 3]], "sides: seat 2 is listed more than once"),
        ([[0, 2], [1]], "seat 3 is on no side"),
        ([[0, 2], [1, 4]], "no seat 4"),
        ([[0, 2], [1, "plyer_3"]], "plyer_3.*player_3"),
        ([[0, 1, 2, 3], []], "a side has no seat"),
        ([[0, 2], [True, 3]], "neither a seat's number"),
        ({"1": [0, 2], "0": [1, 3]}, "cannot name a side"),
        ([0, 1, 0, 1], "cannot read"),
        ("pairs", 'cannot read.*"together"'),
        ([], "cannot read"),
    ],
)
def test_a_bad_declaration_is_refused(declared, message):
    with pytest.raises(SpecError, match=message):
        sides_of(POKER, sides=declared)


def test_sides_are_alike_only_with_the_same_sizes_and_spaces():
    assert sides_of(POKER, sides=PAIRS).are_alike
    assert not sides_of(POKER, sides=[[0], [1, 2, 3]]).are_alike
    assert not sides_of(TAG, sides=PAIRS).are_alike


def test_rules_declare_their_sides_and_the_key_overrules_them():
    assert sides_of(Bids({"even": [0, 2], "odd": [1, 3]})).names == ("even", "odd")
    assert not sides_of(Bids("alone")).has_teams
    assert sides_of(Bids("alone"), sides="together").is_cooperative


@pytest.mark.parametrize("env", [POKER, f"{TAG}(max_cycles=2)"])
def test_runs_and_agents_remember_their_sides(env, train):
    agents = {"a": {"learner": "q", "games": 4, "opponents": "random"}}
    teams = {"near": [0, 1], "far": [2, 3]}
    run = train(agents, env=env, sides=teams, evaluation={"every": 4, "games": 4})
    path = run.path / "agents/a/seed-0.npz"
    for given in (None, env):
        assert selfplay.player(path, given).game.sides.names == ("near", "far")
    selfplay.run_league(out=run.path, resume=True, seeds=2, jobs=1, report=False)
    assert selfplay.player(path.with_name("seed-1.npz")).game.sides.seats == ((0, 1), (2, 3))
