import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import tomli_w
from distributed import Client, LocalCluster

import selfplay
from selfplay.league.file.reading import read_league
from selfplay.runtime.jobs import workers
from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.workers import LocalWorkers, threads_a_job
from tests.runs import assert_same_run, busy_agents

AGENTS = busy_agents(20_000)
SEEDS = 4
ONE_PROCESS_CLUSTER = """
import asyncio
from distributed import Scheduler, Worker

async def serve():
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with Scheduler(port=0, **local) as scheduler:
        async with Worker(scheduler.address, nthreads=1, local_directory=".", **local):
            print(scheduler.address, flush=True)
            await scheduler.finished()

asyncio.run(serve())
"""


@pytest.fixture
def after_first_job(monkeypatch):
    def schedule(action):
        record, pending = Ledger.record, [action]

        def record_and_act(ledger, job, outcome):
            record(ledger, job, outcome)
            while pending:
                pending.pop()()

        monkeypatch.setattr(Ledger, "record", record_and_act)
        return pending

    return schedule


@pytest.mark.slow
def test_two_processes_give_the_same_run_though_one_is_killed(train, after_first_job):
    alone, earlier = train(AGENTS, seeds=SEEDS), psutil.Process().children()

    def kill_workers():
        workers = [p for p in psutil.Process().children() if "LokyProcess" in " ".join(p.cmdline())]
        assert len(workers) == 2 and not set(workers) & set(earlier)
        for worker in workers:
            worker.kill()

    pending = after_first_job(kill_workers)
    assert_same_run(alone, train(AGENTS, seeds=SEEDS, jobs=2))
    assert not pending


@pytest.mark.slow
def test_a_worker_keeps_a_job_that_has_grown_large():
    class Grow:
        def run(self):
            workers.resident.keep_job("job", b"x" * 400_000_000)
            time.sleep(1.1)  # loky looks for leaks once a second

    class Measure:
        def run(self):
            return len(workers.resident.take_job("job") or b"")

    with contextlib.closing(LocalWorkers(1)) as local:
        local.start()
        (grown,) = local.wait([local.submit(Grow())])
        assert local.submit(Measure(), after=grown).result() == 400_000_000


@pytest.mark.slow
def test_threads_share_no_environment(train):
    keys = {"seeds": SEEDS, "engine": "aec"}
    with ThreadPoolExecutor(3) as threads:
        together = train(busy_agents(140), executor=threads, **keys)
        assert threads.submit(threading.get_ident).result(), "the executor is left running"
    assert_same_run(together, train(busy_agents(140), **keys))


@pytest.mark.slow
def test_a_cluster_gives_the_same_run_though_a_worker_is_killed(
    train, shell, after_first_job, tmp_path
):
    alone = train(AGENTS, seeds=SEEDS)
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=tmp_path / "dask",
    )
    with cluster, Client(cluster) as client:
        # With no shared file system, workers could not see the league or the run's folder.
        client.run(os.chdir, "/")
        victim = next(iter(client.run(os.getpid).values()))
        pending = after_first_job(psutil.Process(victim).kill)
        (tmp_path / "league.toml").write_text(tomli_w.dumps({"seeds": SEEDS, "agents": AGENTS}))
        status, _, _ = shell(
            "run", "league.toml", "--out", "far", "--cluster", cluster.scheduler_address
        )
        assert status == 0 and not pending
        assert_same_run(alone, selfplay.load_run("far"))
        assert_same_run(alone, train(AGENTS, seeds=SEEDS, executor=client))


@pytest.mark.slow
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_run_whose_scheduler_dies_ends_and_can_be_resumed(
    train, after_first_job, tmp_path, monkeypatch, fate
):
    monkeypatch.setattr(workers, "_QUIET_SECONDS", 0.5)
    agents = {"a": {"games": 50, "opponents": "self"}, "b": {"games": 50, "opponents": "a"}}
    command = [sys.executable, "-c", ONE_PROCESS_CLUSTER]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as cluster:

        def strike():
            monkeypatch.setattr(workers, "_ANSWER_SECONDS", 1)
            cluster.send_signal(fate)

        try:
            with Client(cluster.stdout.readline().strip(), timeout=3) as client:
                after_first_job(strike)
                with pytest.raises(selfplay.SelfplayError, match="scheduler no longer answers"):
                    train(agents, tmp_path / "run", executor=client)
                cluster.kill()
        finally:
            cluster.kill()
    assert selfplay.load_run(tmp_path / "run").missing == [("b", 0)]
    assert_same_run(train(agents), train(agents, tmp_path / "run", resume=True))


def test_a_task_does_not_grow_with_the_league(train):
    sizes = []

    class Measuring(ThreadPoolExecutor):
        def submit(self, function, task):
            sizes.append(len(pickle.dumps(task)))
            return super().submit(function, task)

    agents = {f"a{number}": {"games": 1, "opponents": "random"} for number in range(10, 30)}
    with Measuring(1) as executor:
        train({"a10": agents["a10"]}, executor=executor)
        train(agents, seeds=2, executor=executor)
    assert len(sizes) == 41 and max(sizes) < 1.05 * sizes[0]


def test_a_job_that_keeps_losing_its_worker_fails_alone(train):
    class Flaky(ThreadPoolExecutor):
        def submit(self, function, task):
            return super().submit(function if task.job.seed else int, task)

    with Flaky(1) as executor, pytest.raises(selfplay.SelfplayError, match="1 jobs are saved"):
        train({"a": {"games": 5, "opponents": "self"}}, seeds=2, executor=executor)


@pytest.mark.parametrize(("learner", "threads"), [("q", 1), ("mmd", 1), ("mmd(threads=3)", 3)])
def test_a_job_has_the_threads_of_its_greediest_learner(learner, threads):
    agent = {"games": 1, "opponents": {"name": "rival", "learner": learner}}
    assert threads_a_job(read_league({"agents": {"a": agent}}, {})) == threads
