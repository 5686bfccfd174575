"""Which `Rules` are found to hide something, whatever their authors declared."""

import numpy as np
import pytest

import selfplay
from selfplay.errors import GameError
from selfplay.options import Limits
from selfplay.specs.games import GameOptions, env_spec, make_game
from selfplay_envs import CHANCE, OVER, Rules
from tests.own_rules import Kuhn

PLY, TOTAL, CARD, PRIZE, DUE = range(5)
LENGTH = 12
(
    NOTHING,
    LATE_CARD,
    CARD_AFTER_A_LONG_GAME,
    CARD_THAT_NEVER_MATTERED,
    CARD_IN_ONE_LINE,
    ONE_IN_A_THOUSAND,
    SEALED_MOVE,
    LOADED_DIE,
    ONLY_THE_SUM,
    LAST_ROLL_KEPT,
    CARD_SEEN_ONCE,
) = range(11)


class Race(Rules):
    """Seats add 0, 1 or 2 to a public total. The `twist` adds something to that."""

    def __init__(self, twist, declared=None):
        outcomes = (
            0 if twist in (NOTHING, SEALED_MOVE) else 1000 if twist == ONE_IN_A_THOUSAND else 4
        )
        actions = 1000 if twist == ONE_IN_A_THOUSAND else 3
        super().__init__(2, actions, 5, (3,), 2 * LENGTH, outcomes, declared)
        self.twist = twist

    def start(self, state):
        opens_with_a_card = (
            CARD_THAT_NEVER_MATTERED,
            ONE_IN_A_THOUSAND,
            LOADED_DIE,
            CARD_SEEN_ONCE,
        )
        state[DUE] = 2 if self.twist == ONLY_THE_SUM else self.twist in opens_with_a_card

    def mover(self, state):
        return CHANCE if state[DUE] else OVER if state[PLY] >= LENGTH else state[PLY] % 2

    def legal(self, state, mask):
        mask[:] = True

    def chances(self, state, weights):
        weights[:] = 1
        if self.twist == LOADED_DIE and state[PLY]:
            weights[0] += state[CARD]

    def deal(self, state, outcome):
        state[DUE] -= 1
        if self.twist != LOADED_DIE or not state[PLY]:
            state[CARD] = outcome
        if self.twist == ONLY_THE_SUM or (self.twist == LOADED_DIE and state[PLY]):
            state[TOTAL] += outcome
        if self.twist == LAST_ROLL_KEPT:
            state[TOTAL] += outcome % 2

    def play(self, state, action):
        twist = self.twist
        if state[DUE]:
            self.deal(state, action)
            return
        state[PLY] += 1
        if twist == SEALED_MOVE and state[PLY] == 7:
            state[CARD] = action
            return
        state[TOTAL] += action % 3
        if twist == ONE_IN_A_THOUSAND:
            state[TOTAL] += state[PLY] == 1 and action == state[CARD]
        elif twist == CARD_THAT_NEVER_MATTERED:
            state[PRIZE] += state[TOTAL] == 2 * LENGTH and state[CARD] == 0
        elif twist not in (LOADED_DIE, LAST_ROLL_KEPT) and state[PLY] == LENGTH:
            state[PRIZE] += action == state[CARD]
        if twist in (LATE_CARD, LOADED_DIE) and state[PLY] == LENGTH - 1:
            state[DUE] = 1
        if twist == CARD_IN_ONE_LINE:
            state[DUE] = state[PLY] == 1 or (state[PLY] == 11 and state[TOTAL] == 22)
        if twist == LAST_ROLL_KEPT:
            state[DUE] = 1
        if twist == CARD_AFTER_A_LONG_GAME:
            state[DUE] = state[PLY] == 1 or state[PLY] == 10
            if action and state[PLY] < 10:  # so one random game in 20,000 gets that far
                state[PLY], state[DUE] = LENGTH, 0

    def score(self, state, seat):
        return (1 - 2 * seat) * (state[PRIZE] + state[TOTAL] % 2) if state[PLY] >= LENGTH else 0

    def observe(self, state, seat, observation):
        observation[0], observation[1] = state[PLY], state[TOTAL]
        if self.twist == CARD_SEEN_ONCE and state[PLY] < 2:
            observation[2] = state[CARD]
        if self.twist in (CARD_IN_ONE_LINE, CARD_AFTER_A_LONG_GAME) and state[PLY] < 10:
            observation[2] = state[CARD]

    def render(self, state):
        return f"card {state[CARD]}"


class Deck(Rules):
    """The seats call the parity of each of ten cards in turn, which are shuffled first or not."""

    def __init__(self, is_shuffled, declared=None):
        super().__init__(2, 2, 13, (3,), 10, chance_outcomes=10, perfect_information=declared)
        self.is_shuffled = is_shuffled

    def mover(self, state):
        dealt, called = state[10], state[11]
        if dealt < (10 if self.is_shuffled else called):
            return CHANCE
        return OVER if called == 10 else called % 2

    def chances(self, state, weights):
        weights[:] = 1
        for place in range(state[10]):
            weights[state[place]] = 0

    def legal(self, state, mask):
        mask[:] = True

    def play(self, state, action):
        if self.mover(state) == CHANCE:
            state[state[10]] = action
            state[10] += 1
        else:
            state[12] += (state[state[11]] % 2 == action) * (1 - state[11] % 2 * 2)
            state[11] += 1

    def score(self, state, seat):
        return np.sign(state[12]) * (1 - 2 * seat) if self.mover(state) == OVER else 0

    def observe(self, state, seat, observation):
        """The last two cards that were turned up, and the lead."""
        for back in range(min(2, state[11])):
            observation[back] = state[state[11] - 1 - back] + 1
        observation[2] = state[12]


class Tally(Rules):
    """A seat adds stones to its pile one by one, and then stops. All ends after 20 moves."""

    def __init__(self, is_watched):
        super().__init__(2, 2, 3, (2,), longest=20)
        self.is_watched = is_watched

    def mover(self, state):
        return OVER if state[0] == 20 else state[1]

    def legal(self, state, mask):
        mask[:] = True

    def play(self, state, action):
        state[0] += 1
        state[1], state[2] = (state[1], state[2] + 1) if action else (1 - state[1], 0)

    def score(self, state, seat):
        return (1 if seat == state[1] else -1) if state[0] == 20 else 0

    def observe(self, state, seat, observation):
        observation[0] = state[1]
        observation[1] = state[2] if self.is_watched or seat == state[1] else 0


def game_of(rules, states=None):
    return make_game(env_spec(rules), GameOptions(limits=Limits(states=states)))


HIDING = [
    LATE_CARD,
    CARD_AFTER_A_LONG_GAME,
    SEALED_MOVE,
    LOADED_DIE,
    ONLY_THE_SUM,
]
WITH_AND_WITHOUT_A_GRAPH = pytest.mark.parametrize("states", [None, 5])


@WITH_AND_WITHOUT_A_GRAPH
@pytest.mark.parametrize(
    "rules",
    [*map(Race, [*HIDING, CARD_THAT_NEVER_MATTERED]), Deck(True), Tally(False), Kuhn(True, None)],
    ids=lambda rules: f"{type(rules).__name__}{getattr(rules, 'twist', '')}",
)
def test_undeclared_rules_that_hide_something_are_not_searched(rules, states):
    game = game_of(rules, states)
    assert not game.has_afterstates
    with pytest.raises(GameError, match="observes the same after the moves"):
        game.require_afterstates("a search")


@WITH_AND_WITHOUT_A_GRAPH
@pytest.mark.parametrize(
    "rules",
    [*map(Race, [NOTHING, LAST_ROLL_KEPT, CARD_SEEN_ONCE]), Deck(False), Tally(True)],
    ids=lambda rules: f"{type(rules).__name__}{getattr(rules, 'twist', '')}",
)
def test_undeclared_rules_that_show_every_move_are_searched(rules, states):
    assert game_of(rules, states).has_afterstates


def test_the_graph_finds_a_secret_in_a_line_that_no_sample_game_takes():
    assert Race(CARD_IN_ONE_LINE).env().model.perfect_information
    assert not game_of(Race(CARD_IN_ONE_LINE)).has_afterstates
    with pytest.raises(GameError, match="declares perfect_information=True, but"):
        game_of(Race(CARD_IN_ONE_LINE, declared=True))


@pytest.mark.parametrize(
    "rules",
    [Race(SEALED_MOVE, True), Race(ONE_IN_A_THOUSAND, True), Deck(True, True), Kuhn(True, True)],
)
def test_a_declaration_that_sample_games_disprove_is_refused(rules):
    with pytest.raises(GameError, match=r"declares perfect_information=True, but seat \d observes"):
        rules.env()


def test_a_declaration_settles_a_mere_doubt():
    assert game_of(Race(CARD_THAT_NEVER_MATTERED, declared=True), states=5).has_afterstates


def test_undeclared_poker_is_judged_as_the_poker_that_it_is():
    result = selfplay.evaluate("random", Kuhn(perfect_information=None))
    assert result.nash_conv == pytest.approx(11 / 12, abs=1e-12)


def test_a_person_is_not_shown_an_undeclared_secret():
    for twist, is_shown in ((NOTHING, True), (LATE_CARD, False)):
        game = game_of(Race(twist))
        assert game.make_env().model.perfect_information == is_shown
        assert (game.make_env().last()[0].state is not None) == is_shown
