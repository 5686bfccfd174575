import numpy as np
import pytest

from selfplay import SelfplayError
from selfplay.testing import check_learner
from tests.own_learners import TableQ
from tests.trainers.games import Relay

KUHN = "selfplay/kuhn_poker-v0"


@pytest.fixture(autouse=True)
def few_questions(monkeypatch):
    monkeypatch.setattr("selfplay.evaluation.judge._REPEATED_QUESTIONS", 1)


class IgnoresTheMask(TableQ):
    def explore(self, view):
        return 0


class Explores(TableQ):
    def __init__(self, observation_size, actions, seed):
        super().__init__(observation_size, actions, seed)
        self.random = np.random.default_rng(seed)

    def policy(self, view):
        return self.random.choice(np.flatnonzero(view.mask))


class GrowsWhenAsked(TableQ):
    def policy(self, view):
        self.table.setdefault(view.key, self.blank.copy())
        return super().policy(view)


class Unseeded(TableQ):
    def explore(self, view):
        return np.random.choice(np.flatnonzero(view.mask))


_SHARED = {}


class SharesItsTable(TableQ):
    def __init__(self, observation_size, actions, seed):
        super().__init__(observation_size, actions, seed)
        self.table = _SHARED


class NeverLearns(TableQ):
    def learn(self, view, action, reward, next_view):
        pass


class LearnsToLose(TableQ):
    def learn(self, view, action, reward, next_view):
        super().learn(view, action, -reward, next_view)


class Forgets(TableQ):
    def restore(self, state):
        pass


class LosesItsSchedule(TableQ):
    def learn(self, view, action, reward, next_view):
        super().learn(view, action, reward, next_view)
        self.alpha *= 0.999


class AdmitsIt(LosesItsSchedule):
    resumes_exactly = False


@pytest.mark.parametrize(
    ("learner", "env"),
    [(TableQ, KUHN), (AdmitsIt, KUHN), ("q", KUHN), (TableQ, Relay)],
)
def test_sound_learners_pass(learner, env):
    assert check_learner(learner, env, games=200) is None


@pytest.mark.parametrize(
    ("learner", "fault"),
    [
        (Explores, "two answers to one view"),
        (GrowsWhenAsked, "changes its state in policy"),
        (Unseeded, "learns differently from the same seed"),
        (SharesItsTable, "starts differently for the same seed"),
        (NeverLearns, "plays as it did untrained"),
        (LearnsToLose, "does no better against random"),
        (Forgets, "plays differently after export and restore"),
        (LosesItsSchedule, "declares resumes_exactly"),
    ],
)
def test_each_fault_is_named(learner, fault):
    with pytest.raises(SelfplayError, match=fault):
        check_learner(learner, KUHN, games=200)


def test_an_illegal_move_is_named():
    with pytest.raises(SelfplayError, match=r"IgnoresTheMask\.explore chose action 0, but only"):
        check_learner(IgnoresTheMask, Relay)
