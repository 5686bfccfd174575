"""Both poker games against OpenSpiel, on every history."""

import itertools
from collections import defaultdict
from functools import cache

import numpy as np
import pettingzoo
import pyspiel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay_envs.kuhn_poker import KuhnPoker
from selfplay_envs.leduc_poker import LeducPoker
from selfplay_envs.model import CHANCE, OVER
from selfplay_envs.poker_display import PokerDisplay

RULES = {"kuhn_poker": KuhnPoker, "leduc_poker": LeducPoker}
both_games = pytest.mark.parametrize("name", RULES)


def after(model, actions):
    position = model.position()
    for action in actions:
        model.play(position, position.legal[: position.count].tolist().index(action))
    return position


@cache
def histories(name):
    """The rules, and each of OpenSpiel's states with our position after the same actions."""
    model, states = RULES[name](), [pyspiel.load_game(name).new_initial_state()]
    for state in states:
        states.extend(state.child(action) for action in state.legal_actions())
    return model, [(state, after(model, state.history())) for state in states]


def decisions(name):
    return [(theirs, ours) for theirs, ours in histories(name)[1] if ours.mover >= 0]


@both_games
def test_movers_legal_actions_and_returns_are_openspiels(name):
    movers = {0: 0, 1: 1, pyspiel.PlayerId.CHANCE: CHANCE, pyspiel.PlayerId.TERMINAL: OVER}
    for theirs, ours in histories(name)[1]:
        assert ours.mover == movers[theirs.current_player()]
        assert ours.legal[: ours.count].tolist() == theirs.legal_actions()
        assert [ours.score(0), ours.score(1)] == theirs.returns()


@both_games
def test_declared_bounds_are_reached(name):
    model, pairs = histories(name)
    assert model.greatest_return == max(max(theirs.returns()) for theirs, _ in pairs)
    assert model.longest == max(len(theirs.history()) for theirs, _ in pairs)


@both_games
def test_observations_are_openspiels_information_state_tensors(name):
    model, pairs = histories(name)
    for (theirs, ours), seat in itertools.product(pairs, (0, 1)):
        observation = model.observation(ours, seat)["observation"]
        assert observation.tolist() == theirs.information_state_tensor(seat)


@pytest.mark.parametrize(("name", "count"), [("kuhn_poker", 12), ("leduc_poker", 936)])
def test_keys_name_openspiels_information_states(name, count):
    pairs = {(theirs.information_state_string(), ours.key) for theirs, ours in decisions(name)}
    assert len(pairs) == len(dict(pairs)) == len({key for _, key in pairs}) == count


def test_released_keys_never_change():
    assert after(KuhnPoker(), [2, 0, 0, 1]).key == 0b00_10_01_100_01
    assert after(LeducPoker(), [0, 5, 2, 1, 3, 1]).key == 0b01_00000110_001000_100000_10


@both_games
def test_recall_gives_a_real_state_of_the_same_information_set(name):
    model, members = histories(name)[0], defaultdict(list)
    for _, ours in decisions(name):
        members[ours.key].append(ours)
    for positions in members.values():
        seen = model.observation(positions[0], positions[0].mover)["observation"]
        state = np.zeros(model.words, np.int64)
        assert model.recall(np.float32(seen), state)
        assert state.tolist() in [position.state.tolist() for position in positions]


def test_recall_accepts_only_kuhns_twelve_observations():
    model = KuhnPoker()
    state = np.zeros(model.words, np.int64)
    patterns = np.array(list(itertools.product((0, 1), repeat=11)), np.float32)
    assert sum(model.recall(pattern, state) for pattern in patterns) == 12


@cache
def leduc_keys():
    return sorted({ours.key for _, ours in decisions("leduc_poker")})


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(0, 935), st.sets(st.integers(0, 29), max_size=3))
def test_recall_accepts_a_damaged_leduc_observation_only_if_it_can_occur(row, flips):
    model = histories("leduc_poker")[0]
    key = leduc_keys()[row] ^ sum(1 << bit for bit in flips)
    observation = (key >> np.arange(30) & 1).astype(np.float32)
    assert model.recall(observation, np.zeros(model.words, np.int64)) == (key in leduc_keys())


@both_games
def test_a_view_does_not_depend_on_the_other_card_until_a_showdown(name):
    model, pairs = histories(name)
    display, shown = PokerDisplay(model), defaultdict(set)
    for theirs, ours in pairs:
        history = theirs.history()
        if theirs.is_terminal() and "folded" not in display.text(ours, None):
            assert "?" not in display.text(ours, 0) + display.text(ours, 1)
            continue
        shown[None, len(history), *history[2:]].add(display.text(ours, None))
        for seat in (0, 1):
            known = (seat, len(history), *history[seat : seat + 1], *history[2:])
            shown[known].add(repr(display.frame(ours, seat)))
    assert {len(views) for views in shown.values()} == {1}


def test_a_view_shows_all_that_the_seat_knows():
    model = LeducPoker()
    display = PokerDisplay(model)
    assert display.text(after(model, [0, 5, 2, 1, 3, 2, 0]), 1).splitlines() == [
        "player_0 put in 7: ?",
        "Pot 10, on the table: Q♥",
        "player_1 folded after 3: K♥",
        "Betting: raise, call; raise, fold.",
    ]
    pictures = {display.picture(after(model, [card, 5]), 0).tobytes() for card in range(5)}
    assert len(pictures) == 5


@both_games
def test_the_screen_that_both_players_watch_shows_neither_card(name, capsys):
    env, screens = pettingzoo.make("aec", f"selfplay/{name}-v0", render_mode="human"), set()
    for seed in range(10):
        env.reset(seed=seed)
        env.step(1)
        screens.add(capsys.readouterr().out)
    assert len(screens) == 1
    assert screens.pop().count(": ?") == 2


def test_an_illegal_fold_forfeits_the_greatest_stake():
    env = pettingzoo.make("aec", "selfplay/leduc_poker-v0")
    env.reset(seed=0)
    env.step(0)
    assert env.rewards == {"player_0": -13, "player_1": 13}
