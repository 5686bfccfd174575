import re

import matplotlib
import pytest
from matplotlib.figure import Figure

import selfplay
from selfplay.cli import main
from selfplay.errors import JobError
from selfplay.report.page import write_report
from selfplay_envs.catalog import make_env

BRIEF = {"learner": "q", "games": 20, "opponents": "random"}


def headings(page):
    return re.findall("<h2>(.*?)</h2>", page)


@pytest.fixture
def undrawn(monkeypatch):
    """For tests of the words alone: laying figures out is most of a report's cost."""
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


@pytest.fixture(scope="module")
def twenty(train):
    sweep = {"learner.alpha": [0.1, 0.2, 0.3, 0.4], "learner.epsilon": [0, 0.1, 0.2, 0.3, 0.4]}
    return train({"a_long_name_" * 5: {"games": 100, "opponents": "random", "sweep": sweep}})


@pytest.mark.slow
@pytest.mark.parametrize("league", ["three", "twenty"])
def test_the_page_in_a_browser(browser, league, request):
    run = request.getfixturevalue(league)
    path = write_report(run)
    page, fetched = browser.new_page(offline=True), []
    page.on("request", lambda sent: fetched.append(sent.url))
    page.goto(path.as_uri())
    assert fetched == [path.as_uri()]
    recordings = sum(map(len, re.findall(r"data:image/gif[^\"]*", path.read_text("utf-8"))))
    assert 0 < recordings < 1_400_000 and path.stat().st_size - recordings < 600_000
    assert page.inner_text("h1") == run.path.name
    assert page.locator("h2").all_inner_texts() == [
        *("Verdict", "Exploitability", "Learning curves", "Final results"),
        *("Cross-play", "Opponents", "Recorded games", "League file"),
    ]
    assert page.locator(".finding").count() == 1
    assert selfplay.compare(run).verdict[0] in page.inner_text("#verdict")
    assert set(page.locator("#verdict tbody th").all_inner_texts()) == set(run.final["agent"])
    assert page.text_content("pre") == run.league_text
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.querySelectorAll('td')].every(c => c.offsetWidth)")
        table = page.locator("#verdict .scrolls")
        assert table.evaluate("box => box.scrollWidth <= box.clientWidth")
        drawn = page.evaluate(
            "[...document.querySelectorAll('.columns img')].map(i => i.naturalWidth && i.width)"
        )
        assert len(drawn) == 8
        assert min(drawn) >= 320


def test_the_command_rebuilds_the_same_page_whatever_matplotlibs_settings(train, capsys):
    run = train({"only": BRIEF}, seeds=1)
    path = write_report(run)
    page = path.read_text()
    path.unlink()
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "red"}):
        with pytest.raises(SystemExit):
            main(["report", str(run.path)])
        assert matplotlib.rcParams["axes.facecolor"] == "red"
    assert capsys.readouterr().out == f"{path}\n"
    assert path.read_text() == page
    assert "(1 seed)" in page
    assert "Cross-play" not in headings(page)


def test_poker_leads_with_exploitability_and_chips(train):
    page = write_report(train({"a": BRIEF, "b": BRIEF}, env="selfplay/kuhn_poker-v0")).read_text()
    assert headings(page)[:2] == ["Verdict", "Exploitability"]
    assert "mean chips" in page
    assert "win rate" not in page.lower()


def test_a_big_game_says_what_is_sampled_and_what_is_unknown(train):
    agents = {"a": BRIEF | {"sweep": {"learner.alpha": [0.1 * n for n in range(1, 8)]}}}
    evaluation = {"every": 100, "games": 20, "opponents": ["exploiter"]}
    run = train(
        agents, env="selfplay/connect_four-v0", seeds=1, evaluation=evaluation, cross_play=False
    )
    page = write_report(run).read_text()
    for words in (
        "by sampling",
        "not known exactly",
        "lower bound",
        "best 6 agents",
        "80 games each",
    ):
        assert words in page


def own_game(columns=3):
    return make_env("selfplay/mnk-v0", m=2, n=columns, k=2)


@pytest.mark.usefixtures("undrawn")
def test_cross_play_in_a_users_game_waits_for_its_factory(train):
    factory = f"{__name__}:own_game"
    evaluation = {"games": 4, "every": 20}
    run = train(
        {"a": BRIEF, "b": BRIEF},
        env=f"{factory}(columns=2)",
        seeds=1,
        evaluation=evaluation,
        cross_play=False,
    )
    path = write_report(run)
    assert "Left out" in path.read_text()
    assert path.read_text().count("image/svg") == 5
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(run.path), "--env", factory])
    assert "Games among 2 agents" in path.read_text()


def test_another_game_is_refused_for_a_run_of_a_built_in_one(three, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(three.path), "--env", "selfplay/mnk-v0(m=3, n=3, k=2)"])
    assert "leave out --env" in capsys.readouterr().err


@pytest.mark.usefixtures("undrawn")
def test_a_half_finished_run_says_so(tmp_path):
    moves = iter(range(200))

    def tires(observation):
        next(moves)
        return observation["action_mask"] / observation["action_mask"].sum()

    agents = {"a": BRIEF, "b": BRIEF | {"games": 200, "opponents": tires}}
    with pytest.raises(JobError):
        selfplay.run_league({"seeds": 2, "agents": agents}, tmp_path / "run", 1, progress=False)
    assert "it lacks 2 seeds of b" in (tmp_path / "run" / "report.html").read_text()


class Idle:
    def __init__(self, observation_size, actions, seed):
        pass

    def policy(self, view):
        return view.mask / view.mask.sum()

    explore = policy

    def learn(self, view, action, reward, next_view):
        pass

    def export(self):
        return {}

    def restore(self, state):
        pass


@pytest.mark.usefixtures("undrawn")
def test_an_agent_of_a_users_learner_is_left_out_of_cross_play_alone(train):
    agents = {"mine": BRIEF | {"learner": Idle}, "a": BRIEF, "b": BRIEF}
    page = write_report(train(agents, env="selfplay/kuhn_poker-v0", seeds=1)).read_text()
    assert "Games among 2 agents" in page
    assert "cannot load them: mine." in page
