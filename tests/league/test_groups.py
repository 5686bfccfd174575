"""Agents that name each other, and so train together in rounds."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

import selfplay
from selfplay.league.file.reading import read_league
from selfplay.runtime.jobs import slices as slicing
from selfplay.runtime.jobs import workers
from selfplay.runtime.storage.agents import facts_of
from selfplay.training.loop import Training
from tests.own_learners import Undeclared
from tests.runs import assert_same_run

KEYS = {"env": "selfplay/kuhn_poker-v0", "evaluation": {"every": 200}, "cross_play": False}


def agent(opponents, games=400, **keys):
    return {"learner": "q", "games": games, "opponents": opponents, **keys}


PAIR = {"a": agent("b", side=0), "b": agent("a", 800, side=1, learner="sarsa")}
ROLES = {
    "main": agent(["self", "past(of=[main, foe], keep=2, sampler=hard)"]),
    "foe": agent(["main", "past(of=main, keep=4, sampler=nash)"], restart={"games": 150}),
}


def met(run, name):
    rows = run.training[run.training["agent"] == name].dropna(subset="snapshot")
    return {label: sorted(set(own)) for label, own in rows.groupby("opponent")["snapshot"]}


def test_each_plays_the_others_latest_snapshot_and_pays_for_both(train):
    run = train(PAIR, rounds=4, log_games=True, **KEYS)
    assert run.manifest["groups"] == [["a", "b"]]
    assert run.final["total_games"].tolist() == [1200, 1200]
    games = run.games.query("agent == 'a'")
    assert games["snapshot"].tolist() == [200 * (number // 100) for number in range(400)]
    assert set(games["seat"]) == {0} and run.kept("b") == [0, 200, 400, 600]


def test_a_pool_holds_the_newest_of_each_agent_and_a_restart_publishes_first(train):
    run = train(ROLES, rounds=4, **KEYS)
    assert run.kept("foe") == [0, 150, 300]
    assert met(run, "main") == {"past(of=main)": [0, 200], "past(of=foe)": [0, 150, 300]}
    assert met(run, "foe") == {"main": [0, 100, 200, 300], "past(of=main)": [0, 100, 200, 300]}
    untrained, trained = (run.agent("foe", games=games) for games in (0, 150))
    assert selfplay.evaluate(untrained).mean_return != selfplay.evaluate(trained).mean_return


def test_a_restart_at_a_win_rate_forgets_what_was_learned(train):
    foe = {"learner": "afterstate_q", "games": 3000, "opponents": "random", "restart": {"win": 0.7}}
    run = train({"foe": foe}, evaluation={"every": 200})
    wins = run.evaluation.query("opponent == 'random'").groupby("games")["win"].mean()
    restarts = run.kept("foe")
    assert len(restarts) > 1
    for games in restarts:
        assert selfplay.evaluate(run.agent("foe", games=games)).win == pytest.approx(wins[games])
    assert wins[restarts[0] + 200] < wins[restarts[0]] - 0.05


def test_a_restart_counts_steps_and_cuts_the_games_under_way(train, slices):
    foe = agent("tests.own_learners:any_move", None, steps=1000, restart={"steps": 301})
    run = train({"foe": foe}, **KEYS)
    kept = [run.kept_bytes("foe", 0, games) for games in run.kept("foe")]
    assert [facts_of(content, "").cost[1] for content in kept] == [301, 602, 903]
    slices(0)
    assert_same_run(run, train({"foe": foe}, **KEYS))
    with pytest.raises(selfplay.SelfplayError, match="restart: steps needs a budget of steps"):
        train({"foe": agent("self", restart={"steps": 301})}, **KEYS)


def test_a_restart_waits_until_a_game_has_ended(train):
    run = train({"foe": agent("self", None, steps=600, restart={"steps": 1})}, **KEYS)
    steps = [facts_of(run.kept_bytes("foe", 0, games), "").cost[1] for games in run.kept("foe")]
    assert steps == [200, 400], "at the next stop, which is an evaluation"


def test_a_resume_cannot_close_a_circle_and_says_when_a_pool_has_no_past(train, capsys):
    agents = {"a": agent("self"), "b": agent("a")}
    run = train(agents, **KEYS)
    stages = [{"games": 400, "opponents": name} for name in ("self", "b")]
    with pytest.raises(selfplay.SelfplayError, match="b would train together with a, which had"):
        train(agents | {"a": {"learner": "q", "stages": stages}}, run.path, resume=True, **KEYS)
    train(agents | {"c": agent("past(of=a)")}, run.path, resume=True, **KEYS)
    assert "a kept no snapshots" in capsys.readouterr().err


def test_a_new_budget_scales_a_restart_but_an_extension_keeps_it(tmp_path):
    league = KEYS | {"seeds": 1, "agents": {"foe": agent("random", restart={"games": 100})}}
    assert read_league(league, {"minutes": 2}).agents["foe"].restart.limit == (0.5, "minutes")
    for games, kept in (200, [50, 100, 150]), (300, [50, 100, 150, 200, 250]):
        run = selfplay.run_league(league, tmp_path, 1, True, report=False, games=games)
        assert run.kept("foe") == kept


def test_a_pool_can_hold_the_snapshots_of_another_run(train):
    first = train({"a": agent("self", 900, save_every=300), "plain": agent("self")}, **KEYS)
    folder = str(first.path / "agents/a")
    pupil = {"b": agent({"name": "past", "of": folder})}
    run = train(pupil, **KEYS)
    assert met(run, "b") == {f"past(of={folder})": [300, 600, 900]}
    assert run.final["total_games"].item() == 1300
    assert [cost[0] for cost in facts_of(run.agent_bytes("b", 0), "").ancestors.values()] == [900]
    (first.path / "earlier/a/seed-0/games-300.npz").unlink()
    with pytest.raises(selfplay.SelfplayError, match="list of snapshots has changed"):
        train(pupil, run.path, resume=True, **KEYS)
    with pytest.raises(selfplay.SelfplayError, match="has kept no snapshots"):
        train({"b": agent({"name": "past", "of": str(first.path / "agents/plain")})}, **KEYS)


@pytest.mark.parametrize("sampler", ["uniform", "hard", "even", "nash", "latest"])
def test_a_finished_agents_snapshots_span_its_training(train, sampler):
    pool = f"past(of=a, keep=3, sampler={sampler})"
    run = train({"a": agent("self", 900, side=0), "b": agent(pool, side=1)}, **KEYS)
    played = met(run, "b")["past(of=a)"]
    assert played[-1] == 900 if sampler != "nash" else set(played) <= {0, 400, 900}
    assert sampler != "uniform" or played == [0, 400, 900]
    assert run.final["total_games"].tolist() == [900, 1300]


@pytest.mark.parametrize("learner", ["q", Undeclared])
def test_results_do_not_depend_on_workers_or_on_stops(train, slices, tmp_path, learner):
    agents = ROLES | {"foe": ROLES["foe"] | {"learner": learner}}
    keys = KEYS | {"rounds": 4, "limits": {"states": 1}, "evaluation": {"every": 200, "games": 2}}
    whole = train(agents, **keys)
    if learner == "q":
        with ThreadPoolExecutor(2) as threads:
            assert_same_run(whole, train(agents, executor=threads, **keys))
    slices(0, between_checkpoints=300)
    for stop_at in 200, 400, None:

        def stop(row, stop_at=stop_at):
            if row["games"] == stop_at:
                raise KeyboardInterrupt

        with contextlib.suppress(KeyboardInterrupt):
            league = {"seeds": 1, "agents": agents, **keys}
            selfplay.run_league(league, tmp_path / "cut", 1, True, report=False, callback=stop)
    assert_same_run(whole, selfplay.load_run(tmp_path / "cut"))


def test_a_snapshot_is_opened_once_in_a_worker_and_dropped_with_its_pools(train, monkeypatch):
    opened, held, open_snapshot = [], [], slicing.open_snapshot

    def count(who, *more):
        opened.append(who)
        held.append(len(slicing.resident.parcels))
        return open_snapshot(who, *more)

    monkeypatch.setattr(slicing, "open_snapshot", count)
    train(
        {name: agent("past(of=[a, b, c], keep=2, every=40)") for name in "abc"}, rounds=10, **KEYS
    )
    assert len(opened) == len(set(opened)) == 30 and max(held) <= 3 * 4


def test_members_that_share_a_process_start_no_workers_for_their_games(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 8)
    pair, alone = (read_league({"seeds": 1, "agents": a}, {}) for a in (PAIR, {"a": agent("self")}))
    one, two = workers.Workers(), workers.LocalWorkers(2)
    assert [workers.cores_a_job(pair, each) for each in (one, two)] == [1, 4]
    assert workers.cores_a_job(alone, one) == 8


def test_a_failed_member_stops_its_group_and_other_seeds_go_on(train, tmp_path, monkeypatch):
    receive, keys = Training.receive, KEYS | {"rounds": 4, "seeds": 2}

    def fail_one(training, snapshots):
        if (training.agent.name, training.context.seed, training.round) == ("b", 0, 2):
            raise RuntimeError("a fault in one member")
        receive(training, snapshots)

    with monkeypatch.context() as patch, pytest.raises(selfplay.SelfplayError, match="one member"):
        patch.setattr(Training, "receive", fail_one)
        train(PAIR, tmp_path / "run", **keys)
    assert selfplay.load_run(tmp_path / "run").missing == [("a", 0), ("b", 0)]
    assert_same_run(train(PAIR, **keys), train(PAIR, tmp_path / "run", resume=True, **keys))


def test_members_differ_in_budget_and_a_group_can_be_extended(train):
    def pair(steps):
        return {"a": agent("b", None, steps=steps), "b": agent("a", until={"mean_return": -9})}

    run = train(pair(500), rounds=5, **KEYS)
    assert run.final["steps"][0] == 500 and run.final["games"][1] == 100
    run = train(pair(2000), run.path, resume=True, rounds=5, **KEYS)
    assert run.final["steps"][0] == 2000 and met(run, "a")["b"][-1] == 100
    both = train(PAIR, rounds=4, **KEYS)
    longer = selfplay.run_league(out=both.path, resume=True, games=1600, jobs=1, report=False)
    assert met(longer, "a")["b"] == [0, 200, 400, 600, 800, 1200, 1600]


@pytest.mark.slow
def test_local_workers_and_dask_give_the_same_results(train):
    from distributed import Client

    keys = KEYS | {"rounds": 4, "seeds": 2}
    whole = train(ROLES, **keys)
    assert_same_run(whole, train(ROLES, jobs=2, **keys))
    local = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_port": 0, "processes": False}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    local["dashboard_address"] = None
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        assert_same_run(whole, train(ROLES, executor=client, **keys))
