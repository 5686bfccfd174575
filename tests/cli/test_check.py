"""`selfplay check`."""

import json
import time

import numpy as np
import pytest

from selfplay.cli import main
from tests import toys

OPENSPIEL = "shimmy:OpenSpielCompatibilityV0(game_name='{}')".format


@pytest.fixture
def check(capsys):
    def run(env, *options):
        with pytest.raises(SystemExit) as stopped:
            main(["check", env, "--games", "30", "--format", "json", *options])
        rows = [(row["check"], row["finding"]) for row in json.loads(capsys.readouterr().out)]
        problems = [finding for name, finding in rows if name == "problem"]
        assert stopped.value.code == bool(problems)
        return dict(rows), "\n".join(problems)

    return run


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (
            "tests.toys:Nim",
            {"mask": "in info", "opener": "north", "zero-sum": "yes", "deterministic": "yes"}
            | {"can be mapped": "yes, with 14 positions", "rewards": "only at the end"},
        ),
        ("tests.toys:Coins", {"turns": "twice in a row", "zero-sum": "constant-sum"}),
        ("tests.toys:Gifts", {"rewards": "mid-game", "zero-sum": "no: the returns"}),
        (
            "classic/leduc_holdem-v4",
            {"opener": "%", "deterministic": "no", "can be mapped": "no: it has chance"},
        ),
        ("classic/rps-v2", {"mask": "none", "ends by": "truncation", "can be mapped": "no"}),
        ("classic/connect_four-v3", {"can be mapped": "more than 30,000 positions"}),
        ("mpe/simple-v3", {"sides": "one seat", "length": "25 to 25"}),
        (
            "mpe/simple_push-v3(continuous_actions=true, max_cycles=3)",
            {"actions": "Box", "observation shape": "adversary_0: [8]; agent_0: [19]"},
        ),
        ("selfplay/tictactoe-v0", {"mask": "in the observation", "can be mapped": "no need"}),
    ],
)
def test_a_sound_environment_is_described(check, env, expected):
    facts, problems = check(env)
    assert not problems
    for name, words in expected.items():
        assert words in facts[name]


def test_it_notices_that_shimmy_doubles_a_reward(check):
    _, problems = check(OPENSPIEL("tic_tac_toe"), "--limit", "states=10")
    assert "2.0], but env.rewards add up to" in problems


def test_it_notices_that_shimmy_truncates_kuhn(check):
    assert "truncated after 1 move" in check(OPENSPIEL("kuhn_poker"))[1]


class Unseeded(toys.Recall):
    shared = np.random.default_rng(0)

    def begin(self):
        self.card = int(self.shared.integers(2))


class OutOfSpace(toys.Nim):
    def shown(self, seat):
        return 1e9 + self.left


@pytest.mark.parametrize(
    ("toy", "words"), [(Unseeded, "does not fix the game"), (OutOfSpace, "observation_space")]
)
def test_other_faults(check, monkeypatch, toy, words):
    monkeypatch.setattr(toys, "Subject", toy, raising=False)
    assert words in check("tests.toys:Subject")[1]


class Slow(toys.Endless):
    def move(self, seat, action):
        time.sleep(0.02)
        return 0, 0


def test_a_slow_game_is_given_up_on_only_if_the_user_sets_a_time(shell, monkeypatch):
    monkeypatch.setattr("selfplay.games.checks.watched._PROGRESS_SECONDS", 0.1)
    monkeypatch.setattr(toys, "Subject", Slow, raising=False)
    status, out, notes = shell("check", "tests.toys:Subject", "--seconds", 1)
    assert status == 1
    assert "Playing random games: " in notes
    assert "took over 1 s" in out


@pytest.mark.slow
def test_the_key_rewards_settles_a_disagreement(check):
    facts, problems = check(OPENSPIEL("tic_tac_toe"), "--limit", "states=10", "--rewards", "step")
    assert (facts["zero-sum"], problems) == ("yes", "")


def test_an_exception_in_the_environment_exits_with_2(capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["check", "tests.toys:Faulty"])
    assert stopped.value.code == 2
    assert "the rules broke" in capsys.readouterr().err
