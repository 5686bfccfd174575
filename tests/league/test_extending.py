"""A resume with a greater budget or more stages goes on from where each job ended."""

import errno
import itertools
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import selfplay
from tests.runs import agent_files, assert_same_run

KUHN, KUHN_3 = "selfplay/kuhn_poker-v0", "selfplay/kuhn_poker-v0(players=3)"
IN_LANES = "tests.own_learners:any_move"
KEYS = {"env": KUHN, "evaluation": {"every": 50}, "log_games": True}


def agent(games, opponents="rival", **keys):
    return {"learner": "q", "games": games, "opponents": opponents, **keys}


def staged(*stages):
    return {"learner": "q", "stages": [{"games": n, "opponents": mix} for n, mix in stages]}


@pytest.fixture
def extended(train):
    """Runs each league in turn in one folder, and checks that it adds to what was there."""

    def run(*steps, **keys):
        keys, run = KEYS | keys, None
        for agents in steps:
            before = run and [run.evaluation, run.training, run.games]
            run = train(agents, run and run.path, resume=bool(run), **keys)
            for old, new in zip(before or (), (run.evaluation, run.training, run.games)):  # noqa: B905
                own = new[new["agent"] == "a"]
                pd.testing.assert_frame_equal(
                    own[: sum(old["agent"] == "a")], old[old["agent"] == "a"]
                )
        assert len(run.games) == run.final["games"].sum()
        return run

    return run


def played(run):
    return run.training.query("agent == 'a'")[["wins", "draws", "losses"]].to_numpy().sum()


@pytest.mark.parametrize("first", [100, 120])
def test_more_games_add_to_the_logs_and_the_same_commands_repeat(extended, first):
    mix = ["rival", "past(keep=2, sampler=hard)", "best_response(every=40)", "exploiter"]
    steps = [{"a": agent(games, mix, save_every=60)} for games in (first, 170, 260)]
    run = extended(*steps)
    assert played(run) == run.final["games"].item() == 260
    assert_same_run(run, extended(*steps))


def test_a_table_that_plays_fixed_opponents_ends_as_in_one_run(extended, train):
    run = extended(*({"a": agent(games, ["rival", "random"])} for games in (70, 300)))
    assert agent_files(run) == agent_files(train({"a": agent(300, ["rival", "random"])}, **KEYS))


def test_more_games_in_lanes(extended):
    steps = [{"a": agent(games, ["rival", IN_LANES])} for games in (130, 500)]
    assert extended(*steps, env=KUHN_3, evaluation={"every": 200}).final["games"].item() == 500


def test_more_steps(extended):
    run = extended(*({"a": agent(None, "past", steps=steps)} for steps in (201, 700)))
    assert run.final["steps"].item() == 700


def test_default_intervals_stretch_to_the_new_total(extended):
    run = extended(*({"a": agent(games, "past(keep=4)")} for games in (80, 800)), evaluation={})
    assert sorted(set(run.evaluation["games"])) == [*range(0, 80, 2), *range(80, 801, 20)]
    assert sorted(set(run.training["snapshot"])) == [0, 20, 40, 60, 80, 200, 400, 600]


def test_a_networks_schedules_stretch(extended, monkeypatch):
    from selfplay.algorithms.neural.mmd import MMDLearner

    progress, learn = [], MMDLearner.learn
    monkeypatch.setattr(
        MMDLearner, "learn", lambda own, batch: progress.append(own.progress) or learn(own, batch)
    )
    learner = "mmd(lanes=8, n_steps=64)"
    extended(*({"a": agent(games, "self", learner=learner)} for games in (200, 1000)))
    (turn,) = (place for place in range(1, len(progress)) if progress[place] < progress[place - 1])
    assert progress[turn - 1] > 0.8 and 0.2 <= progress[turn] < 0.25 and progress[-1] > 0.95


@pytest.mark.parametrize("later", ["rival", "exploiter(every=20)", "past(every=20)", IN_LANES])
def test_more_stages(extended, later):
    run = extended({"a": agent(70, "random")}, {"a": staged((70, "random"), (90, later))})
    assert played(run) == 160 and run.training.query("stage == 1")["games"].min() > 70


def test_a_stage_that_met_its_goal_is_followed_from_there(extended):
    first = {"games": 9000, "opponents": "random", "until": {"mean_return": 0.1, "every": 7}}
    steps = [{"a": {"learner": "q", "stages": [first | {"games": n}]}} for n in (9000, 9900)]
    last = {"learner": "q", "stages": [first | {"games": 9900}, {"games": 60, "opponents": "self"}]}
    met = extended(*steps).final["games"].item()
    assert met < 9000 and extended(*steps, {"a": last}).final["games"].item() == met + 60


def test_those_that_need_an_extended_agent_go_on_with_it_or_start_again(train, tmp_path, capsys):
    rest = {"b": agent(60, "a.rival"), "c": agent(60, "self", start_from="b"), "d": agent(60)}
    path = train({"a": agent(70), **rest, "e": agent(50, "a")}, **KEYS).path
    longer = {"a": agent(90), **rest, "e": agent(80, "a"), "f": agent(50, "c")}
    run = train(longer, path, resume=True, **KEYS)
    assert [line.split()[0] for line in capsys.readouterr().err.splitlines()] == ["b", "c"]
    assert run.final["total_games"].tolist() == [90, 150, 210, 60, 170, 260]
    kept = tmp_path / "run-0/superseded/1"
    assert sorted(path.name for path in kept.iterdir()) == ["a", "a.rival", "b", "c", "e"]


def test_stale_results_are_gone_while_the_extension_runs(train, tmp_path):
    league = {"seeds": 1, "agents": {"a": agent(70), "b": agent(60, "a")}, **KEYS}
    before = selfplay.run_league(league, tmp_path, jobs=1, report=False)
    (tmp_path / "report.html").write_text("b is best")

    def stop(row):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        league["agents"]["a"] = agent(90)
        selfplay.run_league(league, tmp_path, resume=True, jobs=1, callback=stop)
    run = selfplay.load_run(tmp_path)
    assert run.missing == [("b", 0)] and "b" not in {*run.latest["agent"], *run.training["agent"]}
    with pytest.raises(selfplay.SelfplayError, match="b has not begun"):
        run.agent("b")
    assert not (tmp_path / "report.html").exists()
    for stale in (lambda: before.agent("a"), lambda: before.games):
        with pytest.raises(selfplay.SelfplayError, match="open it again"):
            stale()


def test_games_go_to_the_last_stage(train, shell):
    path = train({"a": staged((40, "random"), (40, "past"))}, env=KUHN).path
    for _ in range(2):
        assert shell("run", "--out", path, "--resume", "--games", 130, "--jobs", 1)[0] == 0
    run = selfplay.load_run(path)
    assert [s["games"] for s in run.manifest["league"]["agents"]["a"]["stages"]] == [40, 90]
    assert selfplay.run_league(path / "league.toml", "again", report=False).final["games"][0] == 130


@pytest.mark.parametrize(
    ("after", "message"),
    [
        (staged((50, "random"), (40, "self")), "stages.0.games was 40 and is now 50"),
        (staged((40, "random"), (90, "random")), "stages.1.opponents"),
        (staged((40, "random")), "stages was"),
    ],
)
def test_games_that_were_played_cannot_change(train, after, message):
    run = train({"a": staged((40, "random"), (40, "self"))}, env=KUHN)
    with pytest.raises(selfplay.SelfplayError, match=message):
        train({"a": after}, run.path, resume=True, env=KUHN)


def test_a_run_of_format_2_is_extended(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-2/finished", tmp_path / "r")
    before = selfplay.load_run(path).training
    run = selfplay.run_league(out=path, resume=True, games=90, jobs=1, report=False)
    assert (run.final["games"] == 90).all() and len(run.games) == 360
    assert run.training[["wins", "draws", "losses"]].to_numpy().sum() == 360
    pd.testing.assert_frame_equal(run.training.query("games <= 60").reset_index(drop=True), before)


def test_a_run_stored_without_its_state_says_so_and_is_left_alone(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/finished", tmp_path / "r")
    before = agent_files(selfplay.load_run(path))
    with pytest.raises(selfplay.SelfplayError, match=r"cannot extend first: .*without the state"):
        selfplay.run_league(out=path, resume=True, games=90)
    assert agent_files(run := selfplay.load_run(path)) == before and not run.missing


@pytest.mark.slow
def test_a_full_disk_at_any_write_of_an_extension_loses_nothing(train, tmp_path, monkeypatch):
    short, long = ({"a": agent(games), "b": agent(20, "a")} for games in (70, 90))
    first = train(short, **KEYS)
    whole = train(long, shutil.copytree(first.path, tmp_path / "whole"), resume=True, **KEYS)
    for room in range(4, 20, 3):
        path, writes = shutil.copytree(first.path, tmp_path / str(room)), itertools.count()

        def fsync(descriptor, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            with pytest.raises(selfplay.SelfplayError, match="No space left"):
                train(long, path, resume=True, **KEYS)
        assert_same_run(whole, run := train(long, path, resume=True, **KEYS))
        pd.testing.assert_frame_equal(run.games, whole.games)


def test_an_earlier_agent_plays_as_it_was_evaluated(train):
    evaluation = {"every": 50, "snapshots": 2}
    run = train({"a": agent(200, save_every=150)}, env=KUHN, evaluation=evaluation)
    assert run.kept("a") == [0, 100, 150]
    rows = run.evaluation.query("agent == 'a' and opponent == 'best_response'")
    for games in (0, 100, 150, 200):
        logged = rows["exploitability"][rows["games"] == games].mean()
        player = run.agent("a", 0, games=games)
        assert selfplay.evaluate(player).exploitability == pytest.approx(logged)
    with pytest.raises(selfplay.SelfplayError, match="not kept at 50 games; it has 0, 100, 150"):
        run.agent("a", games=50)
    with pytest.raises(selfplay.SelfplayError, match="is a rival"):
        run.agent("a.rival", games=100)
    earlier = str(run.path / "earlier/a/seed-0/games-100.npz")
    opponent = {"name": earlier, "learning": True}
    assert len(train({"b": agent(9, [opponent], start_from=earlier)}, env=KUHN).final) == 1


def test_another_runs_agent_folder_is_taken_seed_by_seed(train):
    def follower(name):
        return {"b": agent(80, [name, {"name": name, "learning": True}], start_from=name)}

    together = train({"a": agent(90), **follower("a")}, env=KUHN, seeds=2)
    folder = str(together.path / "agents/a")
    apart = train({"b": agent(80, folder, start_from=folder)}, env=KUHN, seeds=2)
    same = train({"a": agent(90), "b": agent(80, "a", start_from="a")}, env=KUHN, seeds=2)
    assert agent_files(apart).items() <= agent_files(same).items()
    assert apart.final["total_games"].tolist() == [170, 170]
    third = train({"c": agent(5, folder, start_from=str(apart.path / "agents/b"))}, env=KUHN)
    assert third.final["total_games"].item() == 175, "b's training counts, and a's only once"
    assert len(train(follower(folder), env=KUHN, seeds=[1]).final) == 1
    with pytest.raises(selfplay.SelfplayError, match=r"no seed-N\.npz for seeds 2-3"):
        train(follower(folder), env=KUHN, seeds=4)
    shutil.copy(f"{folder}/seed-0.npz", f"{folder}/seed-1.npz")
    with pytest.raises(selfplay.SelfplayError, match=r"seed-1\.npz has changed"):
        selfplay.run_league(out=apart.path, resume=True)
