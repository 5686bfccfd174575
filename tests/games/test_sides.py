"""Sides are declared, or found from how sample games pay."""

from functools import partial

import numpy as np
import pytest
import tomli_w
from gymnasium.spaces import Discrete
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec

import selfplay
from selfplay.api.players import choose_game
from selfplay.errors import GameError, SpecError
from selfplay.games.checks.first_look import vetted
from selfplay_envs import OVER, Rules

TAG = "mpe/simple_tag-v4"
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


class Table(ParallelEnv):
    """Every seat names a digit in each round, and `pay(digits, round)` gives their rewards.

    A seat leaves after the round for which `leaves(digit, round)` holds, and is paid no more.
    """

    metadata = {"name": "table"}  # noqa: RUF012

    def __init__(self, pay, seats=4, rounds=1, leaves=lambda digit, round: False):
        self.pay, self.rounds, self.leaves = pay, rounds, leaves
        self.possible_agents = list("qwertyuiopasdf"[:seats])

    def observation_space(self, agent):
        return Discrete(1)

    def action_space(self, agent):
        return Discrete(10)

    def reset(self, seed=None, options=None):
        self.agents, self.round = list(self.possible_agents), 0
        return dict.fromkeys(self.agents, 0), {}

    def step(self, moves):
        self.round += 1
        digits = np.array([moves.get(agent, 0) for agent in self.possible_agents])
        paid = dict(zip(self.possible_agents, self.pay(digits, self.round), strict=True))
        is_over = self.round == self.rounds
        left = {agent: is_over or self.leaves(moves[agent], self.round) for agent in moves}
        self.agents = [agent for agent in moves if not left[agent]]
        return dict.fromkeys(moves, 0), {agent: paid[agent] for agent in moves}, left, {}, {}


class Stepped(Table):
    """Played as an AEC environment, whose seats take their dead steps as they leave."""

    render_mode = None

    def step(self, moves):
        observations, rewards, left, _, _ = super().step(moves)
        return (
            observations,
            rewards,
            left,
            dict.fromkeys(moves, False),
            {each: {} for each in moves},
        )

    def reset(self, seed=None, options=None):
        return super().reset()[0], {agent: {} for agent in self.agents}


def outer_against_inner(digits, round):
    return np.sign(digits @ [1, -1, -1, 1]) * np.array([1, -1, -1, 1])


def highest_wins(digits, round):
    return np.where(np.arange(len(digits)) == digits.argmax(), 1.0, -1.0)


def lowest_pays_the_rest(digits, round):
    return np.where(np.arange(len(digits)) == digits.argmin(), 1 - len(digits), 1) * digits.max()


def found(env):
    return vetted(choose_game(env, [], {})).sides


def alone(seats):
    return tuple((seat,) for seat in range(seats))


@pytest.mark.parametrize(
    ("env", "seats"),
    [
        (partial(Table, outer_against_inner), ((0, 3), (1, 2))),
        (partial(Table, lambda d, r: outer_against_inner(d, r) - 0.01 * d), ((0, 3), (1, 2))),
        (
            partial(Table, lambda d, r: np.repeat(highest_wins(d[::2], r), 2), 6),
            ((0, 1), (2, 3), (4, 5)),
        ),
        (partial(Table, lambda d, r: [d.sum()] * 4), ((0, 1, 2, 3),)),
        (partial(Table, highest_wins), alone(4)),
        (partial(Table, highest_wins, 14), alone(14)),
        (partial(Table, lowest_pays_the_rest, 8), alone(8)),
        (partial(Table, lambda d, r: [3 * d[0], -d[0], -d[0], -d[0]]), alone(4)),  # lose together
        (partial(Table, lambda d, r: [d[0] - d[1], d[1] - d[0], 0, 0]), alone(4)),  # never paid
        # A large pot for all, and a small prize that makes it a contest.
        (partial(Table, lambda d, r: 10 * d.sum() + highest_wins(d, r)), alone(4)),
        # Each is paid for as long as it survives.
        (partial(Table, lambda d, r: [1] * 4, rounds=9, leaves=lambda d, r: d < 2), alone(4)),
        (Bids, PAIRS),
        (POKER, alone(4)),
        ("openspiel/euchre", PAIRS),
        ("openspiel/hearts", alone(4)),
        ("openspiel/tiny_hanabi", ((0, 1),)),
        ("mpe/simple_spread-v4(max_cycles=4)", ((0, 1, 2),)),
        (partial(Table, lambda d, r: d.sum() - (d == 0) / 2, 3, rounds=5), ((0, 1, 2),)),  # fines
        ("mpe/simple_adversary-v3", ((0,), (1, 2))),
        ("mpe/simple_push-v3", alone(2)),
        ("butterfly/knights_archers_zombies-v11(max_cycles=3)", ((0, 1, 2, 3),)),
    ],
)
def test_sides_are_found_from_how_games_pay(env, seats):
    assert found(env).seats == seats


def test_found_sides_are_named_after_their_agents():
    sides = found(TAG)
    assert (sides.seats, sides.names) == (((0, 1, 2), (3,)), ("adversary", "agent"))
    assert not sides.are_alike


@pytest.mark.parametrize("in_turns", [False, True])
def test_a_seat_that_leaves_early_is_still_found_to_be_a_partner(in_turns):
    env = Stepped(outer_against_inner, rounds=3, leaves=lambda digit, round: digit == 0)
    assert found(parallel_to_aec(env) if in_turns else env).seats == ((0, 3), (1, 2))


def always(digit):
    return lambda observation: digit


def test_a_later_game_that_splits_partners_stops_the_work():
    env = partial(Table, lambda d, r: [9, 0, 0, 0] if d.sum() == 36 else outer_against_inner(d, r))
    with pytest.raises(
        GameError, match=r"seats 0, 3 against.*paid its seats \[9.0, 0.0.*set sides"
    ):
        selfplay.match(always(9), always(9), env, 2)
    games = selfplay.match(always(9), always(9), env, 1, sides=[[0, 3], [1, 2]], seat=0)
    assert games["reward"].tolist() == [4.5]


class Jackpot(Bids):
    """As Bids, but for a bonus to seat 0 that random play all but never reaches."""

    def __init__(self):
        Rules.__init__(self, 4, 50, state_size=2, observation_shape=(2,), longest=4)

    def score(self, state, seat):
        lead = state[1] * (1 - 2 * (seat % 2)) if state[0] == 4 else 0
        return lead + (seat == 0 and lead == 98)


def test_a_compiled_game_that_splits_partners_stops_the_work():
    with pytest.raises(GameError, match=r"paid its seats \[99.0, -98.0, 98.0, -98.0\]"):
        selfplay.match(always(49), always(0), Jackpot, 1, seat=0)


def test_partners_that_random_games_never_paid_stop_the_work_once_they_are():
    env = partial(Table, lambda d, r: [d[0] * (d[1:] == 9).all()] * 5, 5)
    with pytest.raises(GameError, match="later games suggest otherwise: all seats play together"):
        selfplay.match("random", always(9), env, 60, seat=0)


def test_check_and_a_run_state_the_sides(shell, tmp_path):
    _, out, _ = shell("check", "mpe/simple_adversary-v3", "--games", 1, "--format", "csv")
    assert "seat 0 (adversary) against seats 1, 2 (agent), as found; for others, set sides" in out
    assert "adversary_0: [8]; agent_0, agent_1: [10]" in out
    agents = {"a": {"learner": "q", "games": 4, "opponents": "random"}}
    options = ("--env", POKER, "--sides", "[[0, 2], [1, 3]]", "--seeds", 1, "--games", 4)
    (tmp_path / "league.toml").write_text(tomli_w.dumps({"agents": agents}))
    notes = shell("run", tmp_path / "league.toml", "--out", tmp_path / "run", *options)[2]
    assert "Sides: seats 0, 2 against seats 1, 3, as declared." in notes
