"""A run as it goes: read from outside, tracked, and kept in its workers."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import tomli_w
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import selfplay
from selfplay.algorithms.learner import Learner
from selfplay.league.file.reading import read_league
from selfplay.report.page import write_report
from selfplay.runtime.jobs import trainings
from selfplay.runtime.jobs.forecast import Forecast
from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.slices import Delivery
from selfplay.runtime.jobs.workers import resident
from selfplay.runtime.storage.run_folder import Job
from selfplay.training import logs
from selfplay.training.loop import Training
from tests.own_learners import Undeclared
from tests.runs import assert_same_run, busy_agents

KEYS = {"env": "selfplay/kuhn_poker-v0", "evaluation": {"every": 6}}
AGENTS = {"a": {"learner": "q", "games": 24, "opponents": ["rival", "random(weight=3)"]}}


@pytest.fixture
def watched(tmp_path):
    """Runs a league until a row has so many games, or to its end, and gives the rows."""

    def run(agents=AGENTS, stop_at=None, **keys):
        rows = []

        def hear(row):
            rows.append(row)
            if (row["games"], row["log"], row.get("opponent")) == (stop_at, "evaluation", "random"):
                raise KeyboardInterrupt

        league = {"seeds": 1, "agents": agents} | KEYS | keys
        with contextlib.suppress(KeyboardInterrupt):
            selfplay.run_league(league, tmp_path / "run", 1, True, report=False, callback=hear)
        return rows

    return run


def part_after(games, run):
    steps = selfplay.load_run(run).evaluation.query(f"games == {games}")["steps"].iloc[0]
    (path,) = run.glob(f"work/a/seed-0/{games + steps}.logs.npz")
    return path


def test_a_stopped_job_shows_its_evaluations_and_its_checkpoint(watched, slices, tmp_path, train):
    slices(0)
    watched(stop_at=12)
    run, whole = selfplay.load_run(tmp_path / "run"), train(AGENTS, **KEYS)
    assert run.final.empty and run.missing == [("a", 0)]
    for log in ("evaluation", "training"):
        so_far = getattr(whole, log).query("games <= 12").reset_index(drop=True)
        pd.testing.assert_frame_equal(getattr(run, log), so_far)
    (latest,) = run.latest.itertuples()
    assert (latest.games, latest.finished) == (12, False)
    assert run.agent("a").name == "a (unfinished, 12 games)"
    assert selfplay.evaluate(run.agent("a")).exploitability == pytest.approx(latest.exploitability)
    assert run.agent("a.rival").name == "a.rival (unfinished, 12 games)"
    checkpoint = run.path / "work/a/seed-0.checkpoint.npz"
    with pytest.raises(selfplay.SelfplayError, match=f"as it stands, give {checkpoint}"):
        selfplay.player(run.path / "agents/a/seed-0.npz")
    assert selfplay.player(checkpoint).name == "a (unfinished, 12 games)"
    assert selfplay.evaluate(checkpoint).exploitability == pytest.approx(latest.exploitability)
    comparison = selfplay.compare(run)
    assert comparison.agents["mean"].tolist() == [latest.exploitability]
    assert "Unfinished, and judged by each seed's latest evaluation: a." in str(comparison)
    watched()
    assert run.agent("a").name == "a", "the checkpoint has given way to the finished agent"


def test_a_tournament_says_that_a_run_is_unfinished(watched, slices, tmp_path, capsys):
    slices(0)
    watched(stop_at=12)
    selfplay.tournament([tmp_path / "run", "random"])
    assert "is unfinished, so some of its agents" in capsys.readouterr().err


def test_a_report_can_be_written_from_the_first_evaluation_on(watched, slices, tmp_path):
    slices(0)
    watched(stop_at=0)
    assert "· unfinished" in write_report(selfplay.load_run(tmp_path / "run")).read_text()


def test_seeds_under_way_do_not_dilute_finished_ones(watched, slices, tmp_path):
    watched()
    before = selfplay.compare(tmp_path / "run", area=True).agents
    slices(0)
    watched(stop_at=6, seeds=2)
    assert len(selfplay.load_run(tmp_path / "run").latest) == 2
    pd.testing.assert_frame_equal(selfplay.compare(tmp_path / "run", area=True).agents, before)


def test_a_reader_never_fails_and_never_disturbs_the_run(train, slices, tmp_path):
    agents, out = AGENTS | {"b": AGENTS["a"] | {"opponents": "a"}}, tmp_path / "run"
    whole, seen, faults, over = train(agents, **KEYS), [], [], threading.Event()
    slices(0)

    def read():
        while not over.is_set():
            try:
                if (out / "manifest.json").exists():
                    seen.append(selfplay.load_run(out).evaluation)
            except Exception as error:
                faults.append(error)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        assert_same_run(whole, train(agents, out, **KEYS))
    finally:
        over.set()
        reader.join()
    assert not faults and len({len(rows) for rows in seen}) > 1
    for rows in seen:
        assert len(rows.merge(whole.evaluation)) == len(rows) == len(rows.drop_duplicates())


def test_a_part_that_comes_just_after_it_was_looked_for_is_no_fault(
    watched, slices, tmp_path, monkeypatch
):
    slices(0)
    watched(stop_at=12)
    late, read = part_after(6, tmp_path / "run"), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda p: read(p.with_name("no") if p == late else p))
    assert selfplay.load_run(tmp_path / "run").latest["games"].tolist() == [6]


def test_a_callback_gets_each_row_once_though_the_job_goes_back(watched, slices, tmp_path):
    slices(0, between_checkpoints=300)
    rows = pd.DataFrame(watched(stop_at=18) + watched())
    run = selfplay.load_run(tmp_path / "run")
    assert rows["log"].value_counts()[["training", "final"]].tolist() == [len(run.training), 1]
    heard = rows.query("log == 'evaluation' and games != 18").sort_values("agent", kind="stable")
    assert heard["win"].tolist() == run.evaluation.query("games != 18")["win"].tolist()


def test_tensorboard_reads_evaluations_losses_and_the_mix(watched, slices, tmp_path, monkeypatch):
    def scalars(tag):
        events = EventAccumulator(str(tmp_path / "run/tensorboard/a/seed-0")).Reload()
        return {event.step: event.value for event in events.Scalars(tag)}, len(events.Scalars(tag))

    slices(0)
    monkeypatch.setattr(Learner, "take_figures", lambda learner: {"entropy": 0.5})
    watched(stop_at=12, tensorboard=True)
    assert scalars("learning/entropy") == ({0: 0.5, 6: 0.5, 12: 0.5}, 3)
    watched(tensorboard=True)
    run = selfplay.load_run(tmp_path / "run")
    for agent, prefix in ("a", ""), ("a.rival", "rival_"):
        rows = run.evaluation.query(f"agent == '{agent}' and opponent == 'best_response'")
        logged = rows.groupby("games")["exploitability"].mean().to_dict()
        tag = f"{prefix}evaluation/best_response/exploitability"
        assert scalars(tag) == (pytest.approx(logged), 5)
    counts = run.training.query("opponent == 'rival'").groupby("games")[["wins", "losses"]].sum()
    assert scalars("opponents/rival")[0] == pytest.approx((counts.sum(axis=1) / 6).to_dict())


def test_tensorboard_without_its_extra_is_refused_before_any_work(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    status, _, notes = shell("run", "--tensorboard")
    assert status and "[tensorboard]" in notes and not Path("runs").exists()


def test_the_display_shows_each_agents_latest_figure(watched, capsys):
    (final,) = (row for row in watched() if row["log"] == "final")
    figure = f"a, seed 0: exploitability {final['exploitability']:.3f} at 24 games"
    assert figure in capsys.readouterr().err


def forecast_of(**learners):
    agents = {name: AGENTS["a"] | {"learner": it, "games": 1000} for name, it in learners.items()}
    plan = SimpleNamespace(league=read_league({"seeds": 1, "agents": agents}, {}))
    return Forecast(SimpleNamespace(plan=plan, progress={}, done={}))


def slice_of(games, played, seconds, worker=""):
    return Delivery(progress=games / 1000, played=played / 1000, seconds=seconds, worker=worker)


def test_the_time_left_leaves_out_starting_up_and_knows_each_agents_pace():
    forecast = forecast_of(slow="q", fast="q")
    for name in "slow", "fast":
        forecast.hear(Job(name, 0), slice_of(10, 10, 30, name))
    forecast.hear(Job("slow", 0), slice_of(100, 90, 9, "slow"))
    forecast.hear(Job("fast", 0), slice_of(500, 490, 4.9, "fast"))
    assert forecast.seconds_left() == pytest.approx(90), "the slow job has one worker to the end"


def test_one_learners_pace_is_not_taken_for_anothers():
    forecast = forecast_of(first="q", alike="q(alpha=1)", other="sarsa")
    for games in 100, 200:
        forecast.hear(Job("first", 0), slice_of(games, 100, 10))
    assert (forecast.seconds_left(), forecast.covers_all) == (pytest.approx(180), False)
    assert forecast.first_estimate() == pytest.approx(280)
    forecast.hear(Job("other", 0), slice_of(100, 100, 30))
    forecast.hear(Job("other", 0), slice_of(200, 100, 1))
    assert (forecast.seconds_left(), forecast.covers_all) == (pytest.approx(188), True)


def test_the_first_estimate_waits_until_starting_up_is_over():
    forecast = forecast_of(network="q")
    forecast.hear(Job("network", 0), slice_of(1, 1, 7))  # imports and compiling
    forecast.hear(Job("network", 0), slice_of(2, 1, 2))  # the first update
    assert forecast.first_estimate() is None
    for games in range(6, 26, 4):
        forecast.hear(Job("network", 0), slice_of(games, 4, 2))
    assert forecast.first_estimate() == pytest.approx(500, rel=0.2)


def test_games_go_to_disk_before_memory_fills(train, monkeypatch):
    whole, held, record = train(AGENTS, log_games=True, **KEYS), [], Ledger.record

    def measure(ledger, job, delivery):
        held.append(len(delivery.game_log["seat"]))
        record(ledger, job, delivery)

    monkeypatch.setattr(logs, "MOST_GAMES_HELD", 3)
    monkeypatch.setattr(Ledger, "record", measure)
    pd.testing.assert_frame_equal(train(AGENTS, log_games=True, **KEYS).games, whole.games)
    assert max(held) <= 9 and sum(held) == 24


@pytest.mark.parametrize("is_evicted", [False, True])
def test_a_job_that_stays_is_built_once_and_ends_the_same(train, slices, monkeypatch, is_evicted):
    agents, resumed, resume, record = busy_agents(21), [], Training.resume, Ledger.record
    whole = train(agents, log_games=True, **KEYS)
    slices(0, between_checkpoints=300)

    def evict(ledger, job, delivery):
        record(ledger, job, delivery)
        if is_evicted and delivery.games > 10 and not resumed:
            resident.clear()

    monkeypatch.setattr(Training, "resume", lambda *given: resumed.append(resume(*given)))
    monkeypatch.setattr(Ledger, "record", evict)
    run = train(agents, log_games=True, **KEYS)
    assert len(resumed) == is_evicted
    assert_same_run(whole, run)
    pd.testing.assert_frame_equal(whole.games, run.games)


@pytest.mark.slow
def test_jobs_stay_in_their_own_processes(train, slices, monkeypatch):
    slices(0, between_checkpoints=300)
    built, task = [], trainings.Slice
    monkeypatch.setattr(trainings, "Slice", lambda *given: built.append(given[1]) or task(*given))
    run = train(AGENTS, seeds=3, jobs=2, **KEYS)
    assert sorted(built) == sorted(run.finished) and len(built) == 3


def test_a_learner_that_cannot_resume_is_watched_and_starts_again(watched, slices, tmp_path, train):
    agents = {"a": AGENTS["a"] | {"learner": Undeclared}}
    keys = {"log_games": True, "limits": {"states": 1}, "evaluation": {"every": 6, "games": 2}}
    slices(0, between_checkpoints=300)
    watched(agents, stop_at=12, **keys)
    assert selfplay.load_run(tmp_path / "run").latest["games"].tolist() == [12]
    watched(agents, **keys)
    run, whole = selfplay.load_run(tmp_path / "run"), train(agents, **KEYS | keys)
    assert_same_run(run, whole)
    pd.testing.assert_frame_equal(run.games, whole.games)


def test_a_checkpoint_whose_logs_are_lost_starts_again(watched, slices, tmp_path, train, capsys):
    slices(0)
    watched(stop_at=18)
    part_after(6, tmp_path / "run").unlink()
    watched()
    assert "the logs before it are missing" in capsys.readouterr().err
    assert_same_run(selfplay.load_run(tmp_path / "run"), train(AGENTS, **KEYS))


@pytest.mark.slow
def test_three_seats_in_lanes_killed_and_resumed_on_one_or_two_jobs(train, tmp_path):
    opponents = ["rival", "self", "past(sampler=hard, keep=3)", "tests.own_learners:any_move"]
    agents = {"a": {"learner": "q", "games": 6000, "opponents": opponents, "save_every": 2500}}
    keys = {"env": "selfplay/kuhn_poker-v0(players=3)", "evaluation": {"every": 700}}
    keys |= {"seeds": 2, "log_games": True}
    whole, out = train(agents, **keys), tmp_path / "killed"
    (tmp_path / "league.toml").write_text(tomli_w.dumps({"agents": agents, **keys}))
    # Short slices, with checkpoints after only some of them, so that logs run ahead.
    script = (
        "import sys, selfplay; from selfplay.runtime.jobs import dispatch;"
        "dispatch.SHORTEST_SLICE, dispatch.LONGEST_SLICE = 0, 0.05;"
        "selfplay.run_league(*sys.argv[1:3], int(sys.argv[3]), True, report=False)"
    )
    for jobs, part in (2, 1400), (1, 3500):
        command = [sys.executable, "-c", script, tmp_path / "league.toml", out, str(jobs)]
        process = subprocess.Popen(command, cwd=Path(__file__).parents[2], start_new_session=True)
        try:
            while not any(int(p.stem) >= part for p in out.glob("work/a/*/*.parquet")):
                assert process.poll() is None
                time.sleep(0.002)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL and selfplay.load_run(out).missing
    run = train(agents, out, resume=True, jobs=2, **keys)
    assert run.manifest["engines"]["a"]["lanes"] == 8
    assert_same_run(whole, run)
    pd.testing.assert_frame_equal(whole.games, run.games)
