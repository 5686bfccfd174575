import errno
import itertools
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
import tomli_w

import selfplay
from selfplay.runtime.storage.files import write_atomically
from selfplay.runtime.storage.run_folder import Job, RunFolder
from selfplay.training.loop import Training
from tests.runs import assert_same_run, busy_agents

AGENTS = {"a": {"games": 200, "opponents": "rival"}, "b": {"games": 200, "opponents": "a"}}
GROUP = {
    "a": {"steps": 9000, "opponents": ["self", "past(of=[a, b], keep=3, sampler=hard)"]},
    "b": {"games": 2000, "opponents": "a", "restart": {"win": 0.6, "games": 700}},
}


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {"log_games": True},
        {"env": "selfplay/kuhn_poker-v0"},
        {"env": "selfplay/kuhn_poker-v0", "engine": "aec"},
    ],
)
def test_a_checkpoint_after_every_burst_changes_nothing(train, slices, keys):
    agents, keys = busy_agents(21), keys | {"evaluation": {"every": 40}}
    whole = train(agents, **keys)
    slices(0)
    sliced = train(agents, **keys)
    assert_same_run(whole, sliced)
    if "log_games" in keys:
        pd.testing.assert_frame_equal(whole.games, sliced.games)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("agents", [busy_agents(70_000), GROUP], ids=["chain", "group"])
def test_twenty_kills_end_as_if_there_were_none(train, slices, tmp_path, agents):
    out, moments = tmp_path / "killed", random.Random(0)
    whole = train(agents, seeds=2)
    slices(0.01)
    context = multiprocessing.get_context("fork")
    writes = context.Value("i", 0, lock=False)

    def run_counting_writes():
        def fsync(descriptor):
            writes.value += 1

        os.fsync = fsync
        train(agents, out, resume=True, seeds=2)

    for _ in range(20):
        # Counting writes, not seconds, spreads the kills alike on a fast and a slow machine.
        due = writes.value + moments.randrange(1, 6)
        process = context.Process(target=run_counting_writes)
        process.start()
        wait_until(lambda: writes.value >= due or not process.is_alive())  # noqa: B023
        time.sleep(moments.random() * 0.01)
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    assert selfplay.load_run(out).missing
    assert_same_run(whole, train(agents, out, resume=True, seeds=2))
    assert not (out / "work").exists()


@pytest.mark.slow
def test_a_full_disk_at_any_write_loses_nothing(train, tmp_path, monkeypatch):
    whole = train(AGENTS)
    for room in range(11):
        writes = itertools.count()

        def fsync(descriptor, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            with pytest.raises(selfplay.SelfplayError, match="No space left"):
                train(AGENTS, tmp_path / str(room))
        assert_same_run(whole, train(AGENTS, tmp_path / str(room), resume=True))


@pytest.mark.slow
def test_a_failing_seed_keeps_the_others_and_can_be_resumed(train, shell, monkeypatch, tmp_path):
    (tmp_path / "league.toml").write_text(tomli_w.dumps({"seeds": 3, "agents": AGENTS}))
    start = Training.start

    def fail_one(training):
        if (training.agent.name, training.context.seed) == ("a", 1):
            raise RuntimeError("a fault in one seed")
        start(training)

    with monkeypatch.context() as patch:
        patch.setattr(Training, "start", fail_one)
        status, _, notes = shell("run", "league.toml", "--out", "run", "--jobs", 1)
    assert status == 1 and "a fault in one seed" in notes and "a (seeds 1); b (seeds 1)" in notes
    half = selfplay.load_run("run")
    assert half.missing == [("a", 1), ("b", 1)] and len(half.final) == 4
    assert half.manifest["jobs"]["a"] == {"0": "done", "1": "failed", "2": "done"}
    assert shell("run", "--out", "run", "--resume", "--jobs", 1)[0] == 0
    assert_same_run(train(AGENTS, seeds=3), selfplay.load_run("run"))


def test_more_seeds_adds_only_those(train):
    path = train(AGENTS, seeds=2).path
    written = (path / "agents/b/seed-1.npz").stat().st_mtime_ns
    assert_same_run(train(AGENTS, path, resume=True, seeds=4), train(AGENTS, seeds=4))
    assert (path / "agents/b/seed-1.npz").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("agents", "keys", "message"),
    [
        (AGENTS | {"b": AGENTS["b"] | {"games": 9}}, {}, "agents.b.games was 200 and is now 9"),
        (AGENTS | {"a": AGENTS["a"] | {"learner": "afterstate(alpha=1)"}}, {}, "a.learner.alpha"),
        ({"a": AGENTS["a"]}, {}, "agents.b is gone"),
        (AGENTS, {"seeds": [1, 2]}, "seeds no longer has 0"),
    ],
)
def test_any_other_change_is_refused_by_name(train, agents, keys, message):
    run = train(AGENTS)
    with pytest.raises(selfplay.SelfplayError, match=message):
        train(agents, run.path, resume=True, **keys)
    assert selfplay.load_run(run.path).manifest == run.manifest


def test_nothing_is_overwritten_and_a_folder_has_one_writer(train, tmp_path):
    run = train(AGENTS)
    with pytest.raises(selfplay.SelfplayError, match="already holds a run"):
        train(AGENTS, run.path)
    with pytest.raises(selfplay.SelfplayError, match="not empty"):
        train(AGENTS, tmp_path, resume=True)
    with (
        RunFolder(run.path).locked(),
        pytest.raises(selfplay.SelfplayError, match="another process"),
    ):
        train(AGENTS, run.path, resume=True)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
def test_no_worker_outlives_its_parent(tmp_path, stop):
    arguments = "run", "--games", "1e10", "--jobs", "2", "--out", "."
    parent = psutil.Popen(
        [sys.executable, "-m", "selfplay", *arguments],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # Tests that a shell runs in the background ignore Ctrl-C, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until(lambda: len(list(tmp_path.glob("work/*/*.checkpoint.npz"))) >= 2)
        children = parent.children(recursive=True)
        assert len(children) >= 2
        os.killpg(parent.pid, signal.SIGINT) if stop == "ctrl-c" else parent.kill()
        wait_until(lambda: not any(map(is_running, children)))
        notes = parent.communicate(timeout=60)[1].decode()
    finally:
        if is_running(parent):
            os.killpg(parent.pid, signal.SIGKILL)
    if stop == "ctrl-c":
        assert parent.returncode == 130 and "--resume" in notes and "Traceback" not in notes


def test_a_resume_survives_a_damaged_checkpoint_and_records_other_versions(train, capsys):
    folder = RunFolder(train(AGENTS).path)
    folder.write_manifest(folder.read_manifest() | {"versions": {"numba": "0.1"}})
    write_atomically(folder.checkpoint_file(Job("a", 1)), b"PK cut short")
    run = train(AGENTS, folder.path, resume=True, seeds=2)
    assert "starts again" in capsys.readouterr().err
    assert run.manifest["earlier_versions"] == [{"numba": "0.1"}]
    assert_same_run(run, train(AGENTS, seeds=2))
