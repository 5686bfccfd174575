"""A resume with more games, stages or agents ends as one run of the longer league does."""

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
def extended(train, capsys):
    """Checks that a run extended step by step equals `stated`, and gives the notes."""

    def check(*steps, stated=None, stated_keys=None, **keys):
        keys, run = KEYS | keys, None
        for agents in steps:
            run = train(agents, run and run.path, resume=bool(run), **keys)
        notes, whole = (
            capsys.readouterr().err,
            train(stated or agents, **keys | (stated_keys or {})),
        )
        assert_same_run(run, whole)
        pd.testing.assert_frame_equal(run.games, whole.games)
        return notes

    return check


@pytest.mark.parametrize("first", [100, 120])
def test_more_games(extended, first):
    mix = ["rival", "past(every=30, keep=2, sampler=hard)", "best_response(every=40)"]
    steps = [{"a": agent(games, mix, save_every=60)} for games in (first, 170, 260)]
    assert not extended(*steps)


@pytest.mark.parametrize("first", [20, 128, 200, 330])
def test_more_games_in_lanes_wherever_the_first_run_ended(extended, first):
    steps = [{"a": agent(games, ["rival", IN_LANES])} for games in (first, 500)]
    assert not extended(*steps, env=KUHN_3, evaluation={"every": 200})


def test_every_default_stays_as_first_resolved(extended):
    def league(games, past="past", exploiter="exploiter", response="best_response"):
        return {"a": agent(games, [past, exploiter, response])}

    extended(
        league(200),
        league(330),
        stated=league(330, "past(every=10)", "exploiter(every=20, games=20)"),
        stated_keys={"evaluation": {"every": 5}},
        evaluation={},
    )
    stated = {"a": agent(150_000, "best_response(every=120)")}
    steps = [{"a": agent(games, "best_response")} for games in (120_000, 150_000)]
    extended(*steps, stated=stated, evaluation={"every": 50_000})


def test_samples_and_checks_of_until_stay_as_first_resolved(extended):
    def league(games, **until):
        return {"a": agent(games, "random", learner="afterstate", until={"win": 0.9, **until})}

    keys = {"env": "selfplay/tictactoe-v0", "limits": {"states": 10}, "evaluation": {}}
    extended(
        league(4400),
        league(40_000),
        stated=league(40_000, every=220),
        stated_keys={"evaluation": {"every": 110, "snapshots": 50}},  # one every 880 games
        **keys,
    )


@pytest.mark.trainers
def test_annealing_stays_as_first_resolved(extended):
    def league(games, more=""):
        return {"a": agent(games, ["rival", "self"], learner=f"mmd(lanes=8, batch_size=64{more})")}

    stated = league(700, ", anneal_games=330")
    assert not extended(league(330), league(700), stated=stated, evaluation={"every": 200})


@pytest.mark.parametrize("later", ["self", "rival", "exploiter(every=20)", "best_response"])
def test_more_stages(extended, later):
    assert not extended({"a": agent(70, "random")}, {"a": staged((70, "random"), (90, later))})


def test_a_stage_that_met_its_goal_is_followed_from_there(extended, train):
    first = {"games": 9000, "opponents": "random", "until": {"mean_return": 0.1, "every": 7}}
    steps = [{"a": {"learner": "q", "stages": [first | {"games": n}]}} for n in (9000, 9900)]
    last = {"learner": "q", "stages": [first | {"games": 9900}, {"games": 60, "opponents": "self"}]}
    assert not extended(*steps, {"a": last})
    assert train(steps[0], **KEYS).final["games"][0] < 9000


@pytest.mark.parametrize("later", ["past(every=20)", IN_LANES])
def test_a_stage_that_would_have_changed_the_earlier_ones_starts_again(extended, later):
    notes = extended({"a": agent(70, "random")}, {"a": staged((70, "random"), (90, later))})
    assert "a trains again from the start, since its new stage" in notes


def test_more_agents_and_those_that_trained_against_an_extended_one(extended, tmp_path):
    rest = {"b": agent(60, "a.rival"), "c": agent(60, "self", start_from="b"), "d": agent(60)}
    notes = extended({"a": agent(70), **rest}, {"a": agent(90), **rest, "e": agent(50, "c")})
    assert [line.split()[0] for line in notes.splitlines()] == ["b", "c"]
    assert "against a, which now trains further" in notes
    kept = tmp_path / "run-0/superseded/1"
    assert sorted(path.name for path in kept.iterdir()) == ["a", "a.rival", "b", "c"]


def test_stale_results_are_gone_while_the_extension_runs(train, tmp_path):
    league = {"seeds": 1, "agents": {"a": agent(70), "b": agent(60, "a")}, **KEYS}
    before = selfplay.run_league(league, tmp_path, jobs=1, report=False)
    (tmp_path / "report.html").write_text("b is best")

    def stop(row):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        selfplay.run_league(out=tmp_path, resume=True, games=90, jobs=1, callback=stop)
    run = selfplay.load_run(tmp_path)
    assert run.missing == [("b", 0)] and "b" not in {*run.latest["agent"], *run.training["agent"]}
    with pytest.raises(selfplay.SelfplayError, match="b has not begun"):
        run.agent("b")
    assert not (tmp_path / "report.html").exists()
    for stale in (lambda: before.agent("a"), lambda: before.games):
        with pytest.raises(selfplay.SelfplayError, match="open it again"):
            stale()


def test_games_go_to_the_last_stage_and_the_runs_own_file_repeats_it(train, shell):
    path = train({"a": staged((40, "random"), (40, "past"))}, env=KUHN).path
    for _ in range(2):
        assert shell("run", "--out", path, "--resume", "--games", 130, "--jobs", 1)[0] == 0
    run = selfplay.load_run(path)
    assert [s["games"] for s in run.manifest["league"]["agents"]["a"]["stages"]] == [40, 90]
    assert_same_run(run, selfplay.run_league(path / "league.toml", "again", report=False))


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


def test_a_run_stored_without_its_state_says_so_and_is_left_alone(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/finished", tmp_path / "r")
    before = agent_files(selfplay.load_run(path))
    with pytest.raises(selfplay.SelfplayError, match=r"cannot extend first: .*without the state"):
        selfplay.run_league(out=path, resume=True, games=90)
    assert agent_files(run := selfplay.load_run(path)) == before and not run.missing


@pytest.mark.slow
def test_a_full_disk_at_any_write_of_an_extension_loses_nothing(train, tmp_path, monkeypatch):
    short, long = ({"a": agent(games), "b": agent(20, "a")} for games in (70, 90))
    first, whole = train(short, **KEYS), train(long, **KEYS)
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
    assert len(train(follower(folder), env=KUHN, seeds=[1]).final) == 1
    with pytest.raises(selfplay.SelfplayError, match=r"no seed-N\.npz for seeds 2-3"):
        train(follower(folder), env=KUHN, seeds=4)
    shutil.copy(f"{folder}/seed-0.npz", f"{folder}/seed-1.npz")
    with pytest.raises(selfplay.SelfplayError, match=r"seed-1\.npz has changed"):
        selfplay.run_league(out=apart.path, resume=True)
