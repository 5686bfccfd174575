"""Users' games in plain Python: their mistakes, their compiling and its cache."""

import copy
import importlib
import os
import pickle
import subprocess
import sys
import threading
import time
from random import Random, randint

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test
from scipy.stats import kstest

from selfplay.errors import GameError
from selfplay_envs import OVER, Rules
from selfplay_envs.plain import compiling, loading
from selfplay_envs.plain.program import Program
from tests.own_rules import TRAP, Dealt, Kuhn, Trapped


class Count(Rules):
    def __init__(self, **sizes):
        usual = {"players": 2, "actions": 2, "state_size": 1, "observation_shape": 1, "longest": 4}
        super().__init__(**usual | sizes)
        self.table = np.zeros(2)

    def mover(self, state):
        return OVER if state[0] == 4 else state[0] % 2

    def legal(self, state, mask):
        mask[0] = True

    def play(self, state, action):
        state[0] += 1

    def score(self, state, seat):
        return 0.0

    def observe(self, state, seat, observation):
        observation[0] = state[0]


def variant(**methods):
    return type("Variant", (Count,), methods)()


def with_a_lock(self):
    Count.__init__(self)
    self.lock = threading.Lock()


def returns(env):
    total = dict.fromkeys(env.possible_agents, 0.0)
    for agent in env.agent_iter():
        seen, reward, over, cut_short, _ = env.last()
        total[agent] += reward
        env.step(None if over or cut_short else np.flatnonzero(seen["action_mask"])[-1])
    return list(total.values())


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (1, "mover gave 2; it must give a seat from 0 to 1"),
        (2, "chances must set finite weights"),
        (3, "chances must set finite weights"),
        (4, "CHANCE 100,000 times in a row"),
        (5, "not given OVER after longest=30"),
        (6, "legal set no action"),
        (7, r"IndexError.*\n.*own_rules.py, line \d+ \(mask\[2\] = True\)"),
        (8, r"IndexError.*\n.*own_rules.py, line \d+ \(state\[10\*\*9\] = 1\)"),
        (9, r"IndexError.*\n.*self.table\[state\]"),
        (10, r"divide by zero.*\n.*state\[0\] //="),
        (11, "score gave nan"),
        (12, "legal changed the state"),
    ],
)
def test_a_rare_mistake_in_compiled_code_is_an_error_that_names_its_place(fault, message):
    env = Trapped(fault).env()
    assert env.model.entry
    with pytest.raises(GameError, match=message):
        returns(env)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"score": Rules.score}, r"needs a method score\(self, state, seat\)"),
        ({"score": lambda self, state, seat: None}, "score gave None"),
        ({"legal": lambda self, state, mask: [0]}, "legal returned a value"),
        ({"legal": lambda self, state: None}, "legal raised TypeError"),
        ({"mover": lambda self, state: -1}, "give OVER at the end, or declare"),
        ({"__init__": with_a_lock}, "an attribute that cannot be copied"),
        ({"mover": lambda self, state: state.fill(1) or 0}, "mover changed the state"),
        ({"start": lambda self, state: setattr(self, "turn", 0)}, "self.turn cannot change"),
        ({"start": lambda self, state: self.table.fill(1)}, "an attribute cannot change"),
        ({"score": lambda self, state, seat: time.perf_counter_ns()}, "different results"),
        ({"score": lambda self, state, seat: state[0] > 9 and np.random.rand()}, "draws random"),
        ({"score": lambda self, state, seat: state[0] > 9 and randint(0, 1)}, "draws random"),
        ({"start": lambda self, state: self.rng, "rng": Random(0)}, "random numbers, in self.rng"),
        ({"observe": lambda self, state, seat, seen: seen.fill(np.inf)}, "observe wrote inf"),
        ({"__init__": lambda self: None}, r"must call super\(\).__init__"),
    ],
)
def test_a_common_mistake_is_found_before_compiling(methods, message, monkeypatch):
    monkeypatch.setattr(compiling, "_compile", None)
    with pytest.raises(GameError, match=message):
        variant(**methods).env()


@pytest.mark.parametrize(
    "sizes", [{"players": 1}, {"actions": 2.0}, {"longest": 0}, {"observation_shape": (2, 0)}]
)
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(ValueError, match=next(iter(sizes))):
        Count(**sizes)


def test_a_size_cannot_be_replaced_by_something_else():
    with pytest.raises(ValueError, match="players must be a whole number"):
        Count().players = ["X", "O"]


def by_table(self, state, seat):
    return {4: 1.0, "never": None}.get(int(state[0]), 0.0)


def by_recursion(self, state, seat):
    return self.score(state, seat - 1) if seat else float(state[0] == 4)


def by_sorting(self, state, seat):
    return float(np.apply_along_axis(np.sort, 0, state)[0] == 4)


def by_generator(self, state, seat):
    return sum(word == 4 for word in state)


@pytest.mark.parametrize(
    ("score", "cause"),
    [
        (by_table, ""),
        (by_recursion, "calls itself"),
        (by_sorting, "unsupported NumPy function"),
        (by_generator, "no generator expressions"),
    ],
)
def test_what_cannot_be_compiled_runs_as_python_with_a_note_of_its_line(score, cause, capsys):
    env = variant(score=score).env()
    assert returns(env) == [1.0, 1.0]
    assert env.model.is_slow
    note = capsys.readouterr().err
    assert "plain Python" in note and cause in note
    assert f"test_rules.py, line {score.__code__.co_firstlineno + 1}" in note


NEAR, FAR, ZERO, PAIRS = [1, 2], [3, 4], [0], [(0, 1), (1, 0)]


@pytest.mark.parametrize(
    "rare",
    [
        lambda self: len(NEAR + FAR),
        lambda self: len(self.rows[0] * 2),
        lambda self: 4 if ZERO else 0,
    ],
)
def test_a_list_is_never_compiled_where_an_array_would_differ(rare):
    class Rare(Trapped):
        rows = (NEAR, FAR)
        pay = rare

        def score(self, state, seat):
            return self.pay() if state[1] >= TRAP else 0

    env = Rare().env()
    assert returns(env) == [4, 4] and "a list can only be" in env.model.why_slow


def test_everyday_python_is_compiled():
    def score(self, state, seat):
        total = float(state[0] == 4) + any(state > 9) + all(state > 3)
        for down, across in PAIRS:
            total += down + (NEAR if seat else FAR)[across] + (3 in FAR)
        return total + (state * 0 + ZERO).sum()

    env = variant(score=score).env()
    assert env.model.entry and returns(env) == [12, 8]


class Generous(Count):
    BONUS = 2

    def score(self, state, seat):
        return Count.score(self, state, seat) + Generous.BONUS * (state[0] > 0)


def test_a_base_method_and_a_class_constant_are_compiled_and_never_stale(monkeypatch):
    env = Generous().env()
    assert env.model.entry and returns(env) == [2, 2]
    monkeypatch.setattr(Generous, "BONUS", 3)
    assert Program(Generous()).fingerprint != env.model.program.fingerprint


def test_a_change_behind_super_or_in_a_dict_makes_a_new_model(monkeypatch):
    class Inherits(Count):
        def score(self, state, seat):
            return super().score(state, seat) + bonuses[seat] * state[0]

    bonuses = {0: 1, 1: 2}
    first = Inherits().env().model
    assert "super()" in first.why_slow and Inherits().env().model is first
    bonuses[0] = 5
    assert (second := Inherits().env().model) is not first
    monkeypatch.setattr(Count, "score", by_table)
    assert Inherits().env().model is not second


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")
def test_an_ante_is_paid_and_the_official_tests_pass():
    api_test(Dealt().env(), 50)
    seed_test(Dealt().env)
    assert returns(Dealt().env()) == [-1, 1]


def test_a_game_that_the_deal_decides_is_over_at_its_reset():
    env = Dealt(moves=0).env()
    assert all(env.terminations.values())
    assert returns(env) == [-1, 1]


GAME = """
import stake_helper
from stake_helper import doubled
from tests.envs.test_rules import Count

class Staked(Count):
    def score(self, state, seat):
        return doubled(stake_helper.STAKES[seat]) if state[0] == 4 else 0.0
"""


@pytest.mark.slow
def test_an_edited_helper_or_global_is_never_stale_and_the_rest_is_cached(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "staked.py").write_text(GAME)

    def played(helper):
        """As a new process would."""
        (tmp_path / "stake_helper.py").write_text(helper)
        for module in ("staked", "stake_helper"):
            monkeypatch.delitem(sys.modules, module, raising=False)
        monkeypatch.setattr(compiling, "_COMPILED", {})
        monkeypatch.setattr(loading, "_MODELS", {})
        importlib.invalidate_caches()
        env = importlib.import_module("staked").Staked().env()
        assert env.model.entry
        return returns(env)

    helper = "STAKES = [1, 2]\ndef doubled(x):\n    return 2 * x\n"
    assert played(helper) == [2, 4]
    assert played(helper.replace("2 * x", "3 * x")) == [3, 6]
    sys.modules["stake_helper"].STAKES[0] = 5
    assert returns(sys.modules["staked"].Staked().env()) == [15, 6]
    monkeypatch.setattr(compiling._Translator, "value", lambda *_: None)  # nothing can compile
    assert played(helper) == [2, 4]


def test_a_file_that_is_edited_after_its_import_is_pointed_out(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(tmp_path)
    (file := tmp_path / "edited_helper.py").write_text("STAKE = 1")
    helper = importlib.import_module("edited_helper")
    rules = variant(score=lambda self, state, seat: helper.STAKE)
    rules.env()
    os.utime(file, (0, 1000))
    rules.env()
    assert "edited_helper.py was saved" in capsys.readouterr().err
    os.utime(file, (0, 2000))
    importlib.reload(helper)
    rules.env()
    assert "was saved" not in capsys.readouterr().err


def test_a_game_that_names_a_slice_is_compiled_only_once():
    cells = slice(0, 1)
    assert Program(variant(score=lambda self, state, seat: state[cells].sum())).is_cacheable


def test_the_facts_are_found_from_sample_games():
    model = Kuhn().env().model
    assert (model.zero_sum, model.has_stakes, model.greatest_return) == (True, True, 2)
    assert not (model.paid_alike or model.pays_midgame)
    assert not Trapped().env().model.has_stakes


def test_a_pickled_environment_goes_on_and_shows_the_users_rendering():
    env = Kuhn().env(render_mode="ansi")
    env.reset(seed=3)
    twin = pickle.loads(pickle.dumps(env))
    assert twin.render() == env.render()
    assert env.render().startswith("cards")
    assert returns(twin) == returns(env)


def test_importing_the_package_leaves_numba_alone():
    code = "import sys, selfplay; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


class Drift(Rules):
    """In each round, seat 0 pushes a point by a quarter, and seat 1 pulls it by a half or not."""

    def __init__(self, goal=9.0, skips=False):
        super().__init__(2, 2, 2, (1,), longest=3, state_dtype=float, real_time=True)
        self.goal, self.skips = goal, skips

    def mover(self, state):
        return OVER if state[0] <= -self.goal else 0 if self.skips else int(state[1])

    def legal(self, state, mask):
        mask[:] = True

    def play(self, state, action):
        state[0] += -0.5 * action if state[1] else 0.25
        state[1] = 1 - state[1]

    def score(self, state, seat):
        return state[0] * (1 - 2 * seat)

    def observe(self, state, seat, observation):
        observation[0] = state[1]

    def guess(self, state, seat, random):
        state[0] = random.below(10) + random.uniform()


@pytest.mark.parametrize(("goal", "is_cut_short"), [(9.0, True), (0.75, False)])
def test_real_time_rules_keep_fractions_and_are_truncated_after_their_rounds(goal, is_cut_short):
    env = Drift(goal).env()
    assert env.model.entry and env.model.moves_per_step == 2 and not env.model.perfect_information
    for _ in range(6):
        env.step(1)
    assert env.last()[1:4] == (-0.25, not is_cut_short, is_cut_short)
    env.reset()
    assert returns(env) == [-0.75, 0.75]


def test_real_time_rules_must_move_in_rounds():
    with pytest.raises(GameError, match="gave 0 out of turn"):
        Drift(skips=True).env()


def test_real_time_rules_must_not_show_a_move_of_the_same_round():
    class Telling(Drift):
        def play(self, state, action):
            state[0], state[1] = action, 1 - state[1]

        def observe(self, state, seat, observation):
            observation[0] = state[0]

    with pytest.raises(GameError, match="seat 1 sees whether seat 0 has played 0 or 1"):
        Telling().env()


def test_a_guess_depends_on_its_seed_alone_and_is_the_same_in_plain_python():
    model = Drift().env().model
    plain, position = copy.copy(model), model.position()
    plain.entry = 0
    model.play(position, 0)
    guesses = np.zeros((2, 2000, model.words), np.int64)
    for each, rows in zip((model, plain), guesses, strict=True):
        for seed, row in enumerate(rows):
            each.guess(position.state, 0, seed, row)
    assert model.can_guess and np.array_equal(*guesses)
    assert (guesses[0, :, 1:] == position.state[1:]).all()
    assert kstest(guesses[0, :, 0].view(float), "uniform", (0, 10)).pvalue > 0.01


def test_a_helper_that_happens_to_be_called_guess_is_left_alone():
    model = variant(guess=lambda self, state: 0).env().model
    assert model.entry and not model.can_guess
