"""Commands and league files open an agent of the user's own learner once the user names it."""

import json
import sys

import pytest

import selfplay
from selfplay.games import own_rules
from selfplay.specs.environments import EnvFactory
from tests.own_learners import TableQ

NAME, KUHN = "tests.own_learners:TableQ", "selfplay/kuhn_poker-v0"


class Renamed(TableQ):
    pass


RENAMED = f"{__name__}:Renamed"


@pytest.fixture
def train(train):
    """Each evaluation asks a Python policy thousands of questions, to see that it never varies."""
    return lambda agents, evaluation=None, **keys: train(
        agents, evaluation={"every": 60} | (evaluation or {}), **keys
    )


def agent(learner=NAME, opponents="random", **more):
    return {"learner": learner, "games": 60, "opponents": opponents, **more}


@pytest.fixture
def run(train):
    return train({"a": agent(), "b": agent()}, env=KUHN)


@pytest.fixture
def path(run):
    return run.path / "agents/a/seed-0.npz"


def test_each_command_refuses_the_file_alone_and_takes_it_with_its_learner(
    shell, run, path, monkeypatch
):
    monkeypatch.setattr("builtins.input", lambda prompt: "q")
    for command in [
        ("evaluate", path),
        ("match", "random", path, "--games", 4),
        ("tournament", run.path, "random"),
        ("play", path),
    ]:
        assert shell(*command, "--learner", NAME)[0] == 0
        with monkeypatch.context() as patch:
            patch.delitem(sys.modules, "tests.own_learners")
            status, _, notes = shell(*command)
            assert status == 2 and "--learner module:TheClass" in notes
            assert "tests.own_learners" not in sys.modules


def test_it_is_the_same_agent_however_it_is_named(shell, run, path):
    for arguments in [
        (path, "--learner", NAME),
        (path, "--learner", f"{__name__}:TableQ"),
        (path, "--learner", RENAMED, "--learner", NAME),
        (f"{path}(learner={NAME}, epsilon=0)",),
    ]:
        rows = json.loads(shell("evaluate", *arguments, "--format", "json")[1])
        by_seat = [row["mean_return"] for row in rows[:2]]
        assert sum(by_seat) / 2 == pytest.approx(run.final["mean_return"][0])


def test_one_class_never_stands_in_for_two(shell, train):
    run = train({"a": agent(), "b": agent(Renamed)}, env=KUHN)
    status, _, notes = shell("tournament", run.path, "--learner", NAME)
    assert status == 2 and "Renamed' is not built in" in notes
    assert shell("tournament", run.path, "--learner", RENAMED, "--learner", NAME)[0] == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("TableQ", "as module:name"),
        (f"{NAME}(alpha=1)", "no options"),
        ("no:Such", "cannot import"),
    ],
)
def test_a_wrong_name_is_refused(shell, name, message):
    status, _, notes = shell("evaluate", "random", "--learner", name)
    assert status == 2 and message in notes


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_league_names_it_beside_the_path(train, path, is_folder):
    path = path.parent if is_folder else path
    with pytest.raises(selfplay.SelfplayError, match=r"PATH.npz\(learner="):
        train({"c": agent("q", str(path))}, env=KUHN)
    named = f"{path}(learner={NAME})"
    opponents = [named, {"name": str(path), "learner": NAME, "learning": True}]
    run = train({"c": agent("q", opponents)}, env=KUHN, evaluation={"opponents": [named]})
    assert run.training["opponent"].nunique() == 2


def test_env_defines_an_agents_rules_before_it_is_opened(train, shell, monkeypatch):
    env, made = "tests.own_rules:Kuhn", []
    run = train({"a": agent()}, env=env)
    path, named = run.path / "agents/a/seed-0.npz", ("--env", env, "--learner", NAME)
    # As in a new process, the class is not there until the environment has been made.
    make, subclasses = EnvFactory.__call__, own_rules._subclasses
    monkeypatch.setattr(EnvFactory, "__call__", lambda self: made.append(self) or make(self))
    monkeypatch.setattr(own_rules, "_subclasses", lambda kind: subclasses(kind) if made else ())
    assert "never imports its game" in shell("evaluate", path, "--learner", NAME)[2]
    assert shell("tournament", run.path, "random", *named)[0] == 0
    made.clear()
    assert "only a network" in shell("export", path, "--onnx", "a.onnx", *named)[2]
    made.clear()
    assert selfplay.player(path, env, learner=TableQ).game.name == env
