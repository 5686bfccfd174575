"""Budgets of steps and of minutes."""

import pandas as pd
import pytest
import tomli_w

import selfplay
from selfplay.league.file.reading import read_league
from tests.runs import assert_same_run

IN_LANES = "tests.own_learners:any_move"


@pytest.mark.parametrize("other", [pytest.param("random", marks=pytest.mark.slow), IN_LANES])
def test_steps_are_spent_exactly_and_checkpoints_change_nothing(train, slices, other):
    mix = ["past(keep=1, every=130)", "past(sampler=hard, keep=3)", "exploiter(keep=2)", other]
    agents = {"a": {"learner": "q", "steps": 2001, "opponents": mix}}
    keys = {"env": "selfplay/kuhn_poker-v0", "evaluation": {"every": 500}, "log_games": True}
    run = train(agents, **keys)
    assert sorted(set(run.evaluation["steps"])) == [0, 500, 1000, 1500, 2000, 2001]
    (final,) = run.final.itertuples()
    assert (final.steps, final.total_steps) == (2001, 2001 + 3 * 1000)
    assert len(run.games) == final.games == run.training[["wins", "losses"]].to_numpy().sum()
    assert 0 <= 2001 - run.games["moves"].sum() < 3 * 8, "the rest are in games that were cut"
    slices(0)
    sliced = train(agents, **keys)
    assert_same_run(run, sliced)
    pd.testing.assert_frame_equal(run.games, sliced.games)


def test_a_budget_can_end_before_any_game_does(train):
    run = train({"a": {"steps": 3, "opponents": "self"}}, log_games=True)
    assert run.final[["games", "steps"]].to_numpy().tolist() == [[0, 3]] and run.games.empty


def test_minutes_are_spent_and_said(shell, tmp_path):
    league = {"seeds": 1, "agents": {"a": {"games": 1000, "opponents": "past(every=250)"}}}
    (tmp_path / "league.toml").write_text(tomli_w.dumps(league | {"evaluation": {"every": 500}}))
    status, _, notes = shell("run", "league.toml", "--out", "run", "--minutes", 0.01)
    assert status == 0 and "will take about" in notes
    run = selfplay.load_run("run")
    assert run.final["seconds"].item() >= 0.6 and run.evaluation["seconds"].notna().all()
    assert run.training["snapshot"].nunique() <= 4


def test_stages_may_differ_in_unit(train):
    stages = [{"steps": 1001, "opponents": "past"}, {"games": 100, "opponents": ["past", "self"]}]
    log = train({"a": {"stages": stages}}).training
    played = log[["wins", "draws", "losses"]].sum(axis=1).groupby(log["stage"]).sum()
    assert log.query("stage == 0")["steps"].max() == 1001 and played[1] == 100


def test_another_unit_keeps_the_shares_of_stages_and_intervals():
    stages = [{"games": 100, "opponents": "past(every=50)"}, {"games": 300, "opponents": "self"}]
    agent = read_league({"agents": {"a": {"stages": stages}}}, {"minutes": "2"}).agents["a"]
    assert [stage.budget for stage in agent.stages] == [(0.5, "minutes"), (1.5, "minutes")]
    assert agent.entries[0].past.every == 0.25
