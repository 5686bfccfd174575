"""A run's agents against its whole field, and against their own past."""

import itertools
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import selfplay
from selfplay.errors import JobError
from selfplay.evaluation.meetings import RANDOM, A, B
from selfplay.report.page import write_report
from selfplay.report.progress import progress_of
from selfplay.runtime.jobs.pairings import MOST_IN_A_PANEL, MOST_ROUNDS, Pairings
from selfplay.runtime.runs.cross_play import CrossPlay
from selfplay.runtime.storage.run_folder import Job, RunFolder
from tests.api.test_any_table import Handshake
from tests.arena.test_seats import KUHN_3
from tests.evaluation.test_head_to_head import Throws
from tests.report.test_page import Idle, headings

# Tic-tac-toe, as if it were too big to solve.
BIG = {"limits": {"states": 1}, "evaluation": {"every": 500, "games": 100}}
BRIEFLY = {"every": 10**6, "games": 2}
PAIR = {
    "taught": {"learner": "afterstate_q(symmetry=true)", "games": 2500, "opponents": "self"},
    "slow": {"learner": "q", "games": 2500, "opponents": "self"},
}


@given(st.integers(1, 30), st.integers(2, 9))
def test_the_design_is_balanced_bounded_and_blind_to_the_agent(agents, seeds):
    finished = {Job(f"a{agent}", 3 * seed): 10 for agent in range(agents) for seed in range(seeds)}
    played = {job.agent: 1000 for job in finished}
    panels = {job: [] for job in finished}
    for a, b, games, _ in itertools.chain(
        *Pairings(finished, played, None, played, played).across()
    ):
        panels[a[:2]].append((*b[:2], games))
    for (_, seed), panel in panels.items():
        assert panel == panels["a0", seed]
        assert len(set(panel)) == len(panel) <= MOST_ROUNDS * MOST_IN_A_PANEL
        assert seed not in {other for _, other, _ in panel}
        assert len({name for name, _, _ in panel}) >= min(agents, 20)
    met = Counter(name for panel in panels.values() for name, _, _ in panel)
    assert len(met) == agents and max(met.values()) <= 2 * min(met.values())


def test_it_is_the_mean_return_against_the_other_seeds_of_every_agent(train):
    brief = {"learner": "q", "games": 300}
    agents = {
        name: brief | {"opponents": other} for name, other in (("a", "self"), ("b", "random"))
    }
    run = train(agents, env=KUHN_3, seeds=3)
    for row in run.final.itertuples():
        field = [run.agent(name, seed) for name in "ab" for seed in range(3) if seed != row.seed]
        table = selfplay.evaluate(run.agent(row.agent, row.seed), opponents=field).table
        returns = table["mean_return"][~table["opponent"].isin(["random", "best_response"])]
        assert row.cross_play == pytest.approx(returns.mean())
    assert selfplay.compare(run).metric == "nash_conv"


def test_it_leads_where_nothing_is_exact_and_the_curve_rises(train, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    run = train(PAIR, seeds=4, **BIG)
    result = selfplay.compare(run)
    assert result.metric == "cross_play"
    assert result.verdict[1].startswith("taught is clearly better than slow")
    assert selfplay.compare(run, area=True).metric == "mean_return"
    stored = pd.read_parquet(run.path / "final.parquet")
    assert stored["cross_play"].equals(run.final["cross_play"])
    curve = run.ratings.groupby(["agent", "games"])["elo"].mean()
    assert 0 < curve["slow", 500] < curve["slow", 2500] < curve["taught", 2500] - 100
    assert headings(write_report(run).read_text())[1:3] == [
        "Cross-play",
        "Strength through training",
    ]


@pytest.mark.slow
def test_a_resume_leaves_nothing_stale_and_workers_change_nothing(train, tmp_path):
    whole = train(PAIR, seeds=3, **BIG)
    grown = tmp_path / "grown"
    before = train({"taught": PAIR["taught"]}, grown, seeds=2, **BIG).final["cross_play"]
    shutil.copy(grown / "meetings.parquet", tmp_path / "old")
    with ThreadPoolExecutor(3) as threads:
        run = train(PAIR, grown, resume=True, executor=threads, seeds=3, **BIG)
    for log in ("final", "meetings", "ratings"):
        tables = (
            getattr(each, log).drop(columns="seconds", errors="ignore") for each in (run, whole)
        )
        pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert not before.equals(run.final["cross_play"][:2])
    shutil.copy(tmp_path / "old", grown / "meetings.parquet")
    assert selfplay.load_run(grown).final["cross_play"].isna().all()
    off = train(PAIR, whole.path, resume=True, seeds=3, cross_play=False, **BIG)
    assert off.ratings.empty and not (off.path / "ratings.parquet").exists()
    assert pd.read_parquet(off.path / "final.parquet")["cross_play"].isna().all()


def test_it_takes_a_fixed_share_of_the_games(train):
    run = train({"slow": PAIR["slow"]}, seeds=2, **BIG)
    played = run.final["games"].sum() + run.evaluation["samples"].sum()
    shares = run.meetings.groupby("own_past")["games"].sum() / played
    assert shares.tolist() == pytest.approx([0.05, 0.03], abs=0.003)


def test_rivals_at_rock_paper_scissors_go_round(train):
    chasing = {"a": {"learner": "q", "games": 800, "opponents": "rival"}}
    evaluation = {"every": 100, "games": 2, "snapshots": 8}
    run = train(chasing, env=Throws, seeds=2, evaluation=evaluation, cross_play=720)
    assert len(run.ratings) == 2 * 8
    assert "going round" in progress_of(CrossPlay(run.meetings, run.ratings), "a")[0]


def test_another_agents_snapshot_is_refused(train):
    keys = BIG | {"evaluation": BIG["evaluation"] | {"snapshots": 5}}
    run = train({"slow": PAIR["slow"]}, cross_play=False, **keys)
    folder = RunFolder(run.path)
    shutil.copy(*(folder.kept_file(Job("slow", 0), games) for games in (2000, 500)))
    with pytest.raises(JobError, match="seed 0, at 500 games is another agent's"):
        train({"slow": PAIR["slow"]}, run.path, resume=True, **keys)


def test_a_run_without_it_says_how_to_get_it(train, shell, monkeypatch):
    run = train({name: agent | {"games": 50} for name, agent in PAIR.items()}, seeds=2)
    assert run.final["cross_play"].isna().all()
    assert "--cross-play" in shell("compare", run.path, "--metric", "cross_play")[2]
    monkeypatch.setattr("selfplay.report.page.write_report", lambda *_: None)
    assert shell("run", "--resume", "--out", run.path, "--cross-play", "--jobs=1")[0] == 0
    assert shell("compare", run.path, "--metric", "cross_play")[0] == 0
    other = train(PAIR, **BIG)
    assert selfplay.compare([other, run]).metric == "mean_return"
    with pytest.raises(selfplay.SelfplayError, match="its own field"):
        selfplay.compare([other, run], "cross_play")


class Stubborn(Idle):
    def __init__(self, observation_size, actions, seed, throw=0):
        self.throw = throw

    def policy(self, view):
        if Stubborn.is_broken and Stubborn.restored:
            raise RuntimeError("out of order")
        return np.eye(3)[self.throw]

    explore = policy
    is_broken = restored = False

    def restore(self, state):
        Stubborn.restored = True


def throwers():
    return {
        name: {"learner": {"name": Stubborn, "throw": throw}, "games": 1, "opponents": "random"}
        for throw, name in enumerate(["rock", "paper", "scissors"])
    }


def test_a_users_own_learners_and_game_are_played_and_a_circle_is_named(train):
    run = train(throwers(), env=Throws, seeds=2, evaluation={"games": 2}, cross_play=60)
    assert run.final["cross_play"].tolist() == [0] * 6
    assert "circle: paper beats rock, which beats scissors" in str(selfplay.compare(run))


def test_a_failure_keeps_the_agents_and_a_resume_plays_it(train, tmp_path, monkeypatch):
    keys = {"env": Throws, "seeds": 2, "evaluation": {"games": 2}}
    monkeypatch.setattr(Stubborn, "restored", False)
    monkeypatch.setattr(Stubborn, "is_broken", True)
    with pytest.raises(JobError, match=r"(?s)cross-play failed.*out of order"):
        train(throwers(), tmp_path / "run", **keys)
    assert selfplay.load_run(tmp_path / "run").final["cross_play"].isna().all()
    monkeypatch.setattr(Stubborn, "is_broken", False)
    assert train(throwers(), tmp_path / "run", True, **keys).final["cross_play"].notna().all()


class BlindHandshake(Handshake):
    def shown(self, seat):
        return 0


def test_a_team_is_judged_with_other_seeds_as_partners(train):
    # Without exploring, each seed settles on whichever handshake first paid.
    agent = {"learner": "q(epsilon=0)", "games": 100, "opponents": "self"}
    run = train(dict.fromkeys("abc", agent), env=BlindHandshake, seeds=4, evaluation=BRIEFLY)
    final = run.final
    assert set(final["self_play"]) == {1, 2}
    for row in final.itertuples():
        agreeing = final["self_play"][final["seed"] != row.seed] == row.self_play
        assert row.cross_play == pytest.approx(row.self_play * agreeing.mean())
    assert selfplay.compare(run).metric == "self_play"


def past(leads, games=10_000):
    """One seed's round robin, in which `leads(later, earlier)` is the mean of so many `games`."""
    players = [RANDOM, *(("a", 0, point) for point in range(6))]
    rows = [(*a, *b, leads(a[2], b[2])) for b, a in itertools.combinations(players, 2)]
    meetings = pd.DataFrame(rows, columns=[*A, *B, "lead"])
    meetings = meetings.assign(own_past=True, games=games, exact=False, lead_variance=1 / games)
    return CrossPlay.rated(meetings, 1.0)


def by_elo(*ratings):
    return past(lambda a, b: 2 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400)) - 1)


def test_ratings_recover_known_strengths():
    ratings = [0, 50, 120, 200, 180, 300]
    assert by_elo(*ratings).ratings["elo"].tolist() == pytest.approx(ratings, rel=0.02, abs=0.2)


def test_games_against_far_weaker_selves_do_not_narrow_the_interval():
    weak, level = by_elo(0, 0, 0, 900, 0, 900), by_elo(0, 0, 0, 0, 0, 0)
    # Their own 10,000 games give 6.8 Elo. Five far weaker players make it 6.5, and equals 3.6.
    assert "(95% interval -6 to 6)" in progress_of(weak, "a")[0]
    assert "(95% interval -4 to 4)" in progress_of(level, "a")[0]


@pytest.mark.parametrize(
    ("field", "words"),
    [
        (by_elo(0, 50, 100, 150, 200, 250), "a is still gaining:"),
        (by_elo(0, 200, 250, 250, 250, 250), "a has stalled"),
        (past(lambda a, b: 0.0, games=10), "not clear whether"),
        (by_elo(0, 200, 250, 250, 200, 150), "falling back"),
        (by_elo(0, 200, 250, 250, 200, 150), "a forgets"),
        (past(lambda a, b: [0, 0.5, -0.5][(a - b) % 3]), "going round"),
    ],
)
def test_the_course_of_training_is_named(field, words):
    said = " ".join(progress_of(field, "a"))
    assert words in said and ("forgets" in said) == ("falling back" in said)
