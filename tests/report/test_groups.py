"""What is said of agents that trained together."""

import html
import re

import pytest

import selfplay
from selfplay.report import plots
from selfplay.report.page import write_report

Q = {"learner": "q", "games": 1500}


@pytest.mark.slow
def test_a_main_agent_is_shown_against_its_exploiter(train):
    agents = {
        "hunter": Q | {"opponents": "main", "restart": {"games": 500}},
        "main": Q | {"opponents": ["self", "past(of=hunter)"]},
    }
    run = train(agents, evaluation={"every": 500}, cross_play=200)
    past = run.meetings.query("own_past and b != 'random'")
    assert set(zip(past["a"], past["b"], strict=True)) == {("hunter", "main"), ("main", "main")}
    assert selfplay.compare(run).pairs["paired"].tolist() == [True]
    page = " ".join(html.unescape(write_report(run).read_text()).split())
    for opponent in agents:
        assert f"snapshots of main (rows) against those of {opponent}" in page
    # Its restarts would look like forgetting.
    assert re.search("main (forgets|is going round)", page)
    assert not re.search("hunter (forgets|is going round|is falling back)", page)


@pytest.mark.filterwarnings("error")
def test_agents_of_one_side_each_are_judged_apart_along_their_steps(train):
    brief = {"learner": "q", "steps": 3000}
    agents = {
        "first": brief | {"side": 0, "opponents": "second"},
        "second": brief | {"side": 1, "opponents": "first"},
        "loner": brief | {"side": 0, "opponents": "random"},
    }
    keys = {"env": "selfplay/kuhn_poker-v0", "evaluation": {"every": 1500}, "cross_play": 200}
    run = train(agents, **keys)
    result = selfplay.compare(run, "cross_play")
    assert result.agents.groupby("side")["agent"].agg(set).to_dict() == {
        "0": {"first", "loner"},
        "1": {"second"},
    }
    assert result.pairs[["side", "paired"]].to_numpy().tolist() == [["0", False]]
    met = selfplay.match(run.agent("first", 0), run.agent("second", 1), games=1)
    assert met["side"].tolist() == ["0"]
    (curve,) = plots.ratings(run, ["second"]).axes[0].lines
    assert len(curve.get_xdata()) > 2
    assert curve.get_xdata()[-1] == pytest.approx(3000, abs=3)
