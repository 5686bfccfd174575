import sys

import loky
import numpy as np
import pytest

import selfplay
from selfplay.runtime.jobs import dispatch
from selfplay.training.loop import Training
from tests.own_learners import TableQ, Undeclared
from tests.runs import assert_same_run
from tests.trainers.games import Relay

FEW = {"evaluation": {"every": 1000, "games": 4}}
KUHN = {"env": "selfplay/kuhn_poker-v0", **FEW}
NAME = "tests.own_learners:TableQ"


@pytest.fixture(autouse=True)
def few_questions(monkeypatch):
    monkeypatch.setattr("selfplay.evaluation.judge._REPEATED_QUESTIONS", 1)


def agent(learner=NAME, opponents="random", games=40, **more):
    return {"learner": learner, "opponents": opponents, "games": games, **more}


def transitions(train, opponents, seat, script="abba"):
    heard = []

    class Spy(TableQ):
        def explore(self, view):
            return 2 - view.seat

        def learn(self, view, action, reward, next_view):
            following = next_view and next_view.observation.tolist()
            heard.append((view.seat, view.observation.tolist(), action, reward, following))
            assert view.mask.tolist() == [False, True, True]

    train({"a": agent(Spy, opponents, 1, seat=seat)}, env={"name": Relay, "script": script}, **FEW)
    return heard


A_1, A_4 = [1, 0, 0, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0, 0]
B_2, B_3 = [0, 1, 0, 0, 0, 1, 0], [0, 0, 1, 0, 0, 1, 0]
OF_A = [(0, A_1, 2, 22, A_4), (0, A_4, 2, 2, None)]
OF_B = [(1, B_2, 1, 1, B_3), (1, B_3, 1, 11, None)]


def test_it_hears_its_own_moves_with_the_rewards_up_to_its_next_turn(train):
    assert transitions(train, "random", 0) == OF_A
    assert transitions(train, "random", 1) == OF_B


def test_against_self_it_hears_both_seats(train):
    assert transitions(train, "self", 0) == [OF_B[0], *OF_A, OF_B[1]]


def test_a_seat_that_never_moved_hears_nothing(train):
    assert transitions(train, "random", 1, script="aa") == []


def test_q_learning_finds_the_known_values(train):
    run = train({"a": agent(f"{NAME}(alpha=1, epsilon=1)", seat=0)}, env=Relay, **FEW)
    with np.load(run.path / "agents/a/seed-0.npz") as saved:
        # The last move pays itself; the first pays itself, 20, and then the better last move.
        assert saved["learner/rows"].tolist() == [[0, 23, 24], [0, 1, 2]]


def every_kind():
    kinds = ["random", "self", "rival", "past(keep=3, sampler=nash)", "best_response(every=25)"]
    kinds += ["exploiter(games=10, every=25)", "first", "first(learning=true)"]
    return {
        "first": agent(games=10),
        "second": agent(opponents=kinds, games=60, start_from="first"),
    }


def test_every_opponent_kind_gives_one_result_whole_or_in_slices(train, monkeypatch):
    whole = train(every_kind(), **KUHN)
    assert whole.training["opponent"].nunique() == 8
    resume, resumed = Training.resume, []
    monkeypatch.setattr(Training, "resume", lambda *given: resumed.append(resume(*given)))
    monkeypatch.setattr(dispatch, "SHORTEST_SLICE", 0)
    monkeypatch.setattr(dispatch, "LONGEST_SLICE", 0)
    assert_same_run(whole, train(every_kind(), **KUHN))
    assert resumed


@pytest.mark.slow
def test_a_worker_imports_the_class(train):
    agents = {"a": agent(TableQ, "rival")}
    with loky.ProcessPoolExecutor(1) as executor:
        assert_same_run(train(agents, **KUHN), train(agents, executor=executor, **KUHN))


def test_without_a_declaration_it_is_never_resumed_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(dispatch, "SHORTEST_SLICE", 0)
    monkeypatch.delattr(Training, "resume")
    league = {"seeds": 1, "agents": {"a": agent(Undeclared)}, **KUHN}
    selfplay.run_league(league, tmp_path / "run", report=False)
    assert "cannot resume exactly" in capsys.readouterr().err


def test_start_from_and_sweeps(train):
    sweep = {"learner.alpha": [1e-12, 0.9]}
    agents = {"a": agent(games=200), "b": agent(TableQ, games=1, start_from="a", sweep=sweep)}
    run = train(agents, **KUHN)
    starts = run.evaluation.query("games == 0 and opponent == 'random'").groupby("agent")
    assert starts["mean_return"].mean()["b[alpha=0.9]"] == run.final["mean_return"][0]
    written = run.manifest["league"]["agents"]["b[alpha=0.9]"]["learner"]
    assert written == {"name": NAME, "alpha": 0.9, "epsilon": 0.2}
    with pytest.raises(selfplay.SelfplayError, match="holds the state of a TableQ"):
        train({"a": agent(), "b": agent("q", start_from="a")}, **KUHN)


def test_a_saved_agent_needs_its_class_and_never_imports_it(train, monkeypatch):
    run = train({"a": agent(games=200)}, **KUHN)
    path = run.path / "agents/a/seed-0.npz"
    monkeypatch.delitem(sys.modules, "tests.own_learners")
    for load in (lambda **k: run.agent("a", **k), lambda **k: selfplay.player(path, **k)):
        with pytest.raises(selfplay.SelfplayError, match="learner=TheClass"):
            load()
        result = selfplay.evaluate(load(learner=TableQ))
        assert result.exploitability == run.final["exploitability"].item()
    assert "tests.own_learners" not in sys.modules


def test_a_saved_agent_plays_without_importing_its_game(train):
    run = train({"a": agent(seat=0)}, env="tests.trainers.games:Relay", **FEW)
    player = run.agent("a", learner=TableQ)
    assert player.act(4, {"action_mask": np.array([0, 1, 1])}, seat=0) in (1, 2)


class Linear:
    """Its greedy move is legal whatever its weights hold, so its answers give nothing away."""

    def __init__(self, observation_size, actions, seed, start=0.0, spoils="none"):
        self.weights = np.full((actions, observation_size), float(start))
        self.spoils = {"none": np.s_[:0], "one": np.s_[0, 0], "all": np.s_[:]}[spoils]

    def policy(self, view):
        legal = np.flatnonzero(view.mask)
        return legal[(self.weights @ view.observation)[legal].argmax()]

    explore = policy

    def learn(self, view, action, reward, next_view):
        self.weights[action, -1] = reward
        self.weights[self.spoils] = np.nan

    def export(self):
        return {"weights": self.weights}

    def restore(self, state):
        self.weights = state["weights"]


class MarksUnvisited(TableQ):
    def export(self):
        state = super().export()
        return state | {"visited": np.where(state["rows"] == 0, np.nan, 1)}


@pytest.mark.parametrize(("start", "spoils"), [(0, "one"), (0, "all"), ("nan", "all")])
def test_a_learner_that_diverges_fails(train, start, spoils):
    with pytest.raises(selfplay.SelfplayError, match="Linear diverged: its array 'weights'"):
        train({"a": agent({"name": Linear, "start": start, "spoils": spoils})}, **KUHN)


@pytest.mark.parametrize("learner", [{"name": Linear, "start": "nan"}, MarksUnvisited])
def test_nan_may_mark_what_is_unvisited(train, learner):
    assert len(train({"a": agent(learner)}, **KUHN).final) == 1


class NoSeed(TableQ):
    def __init__(self, observation_size, actions):
        pass


class ShortLearn(TableQ):
    def learn(self, transition):
        pass


class Pickling(TableQ):
    def export(self):
        return {"table": self.table}


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (f"{NAME}(alpah=1)", "unknown option of TableQ 'alpah'; did you mean 'alpha'"),
        (f"{NAME}(alpha=0)", "TableQ: alpha must be above zero"),
        ({"name": TableQ, "alpha": print}, "an option is a number"),
        ("tests.own_learners:Missing", "cannot import"),
        ("json:loads", "is not a class"),
        ("json:JSONDecoder", r"needs a method explore\(self, view\)"),
        (ShortLearn, r"needs a method learn\(self, view, action, reward, next_view\)"),
        (NoSeed, r"cannot call NoSeed\(observation_size, actions, seed"),
        (Pickling, "'table' must be a NumPy array"),
    ],
)
def test_faults_are_refused_before_any_work(train, tmp_path, learner, message):
    with pytest.raises(selfplay.SelfplayError, match=f"agents.a: learner: .*{message}"):
        train({"a": agent(learner)}, out=tmp_path / "run", **KUHN)
    assert not (tmp_path / "run").exists()


def test_without_its_extra_ppo_is_listed_and_refused(train, shell, monkeypatch):
    for module in ("torch", "sb3_contrib", "stable_baselines3"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "selfplay.algorithms.neural.ppo", raising=False)
    assert "ppo" in shell("list", "learners")[1]
    with pytest.raises(selfplay.SelfplayError, match=r"install selfplay-league with \[neural\]"):
        train({"a": agent("ppo")}, **KUHN)
