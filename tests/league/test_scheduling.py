import numpy as np
import pandas as pd
import pettingzoo
import pytest
from scipy.stats import chisquare

import selfplay
from tests.runs import agent_files, assert_same_run, busy_agents

BASE = {"games": 3000, "opponents": "random"}


def played(run, by):
    log = run.training
    return (log["wins"] + log["draws"] + log["losses"]).groupby([log[key] for key in by]).sum()


def table(run, name):
    with np.load(run.path / "agents" / name / "seed-0.npz") as arrays:
        return dict(zip(arrays["learner/keys"], map(tuple, arrays["learner/values"]), strict=True))


@pytest.mark.slow
def test_the_three_curricula_agree_with_the_prototype(tmp_path):
    seeds = 8
    final = selfplay.run_league(out=tmp_path, jobs=1, seeds=seeds, report=False).final
    means = final.groupby("agent")[["win", "loss"]].mean()
    # Means and standard deviations over 60 seeds of an independent implementation.
    prototype = {
        "rl_base": ((0.925, 0.011), (0.0141, 0.0045)),
        "rl_RL_trained": ((0.925, 0.015), (0.0020, 0.0023)),
        "the_ROCK": ((0.929, 0.010), (0.0056, 0.0029)),
    }
    for name, figures in prototype.items():
        for measured, (mean, sd) in zip(means.loc[name], figures, strict=True):
            assert abs(measured - mean) < 3.5 * sd * (1 / seeds + 1 / 60) ** 0.5


def test_both_engines_give_identical_tables_and_logs(train):
    runs = [
        train(busy_agents(350), engine=engine, log_games=True) for engine in ("aec", "compiled")
    ]
    assert [run.manifest["engine"] for run in runs] == ["aec", "compiled"]
    assert_same_run(*runs)
    pd.testing.assert_frame_equal(runs[0].games, runs[1].games)


def test_a_board_too_big_to_enumerate_trains_compiled_and_is_sampled(train):
    run = train({"a": BASE}, env="selfplay/mnk-v0(m=5, n=5, k=4)", limits={"states": 1000})
    assert run.manifest["engine"] == "compiled"
    assert len(table(run, "a")) > 10_000
    assert not run.evaluation["exact"].any() and run.final["exploitability"].isna().all()
    assert (run.evaluation["win_low"] < run.evaluation["win_high"]).all()


def test_a_table_stops_at_its_limit(train):
    with pytest.raises(selfplay.SelfplayError, match=r"raise limits\.table_mb"):
        limits = {"states": 9, "table_mb": 1}
        train({"a": BASE | {"learner": "q"}}, env="selfplay/mnk-v0(m=6, n=6)", limits=limits)


def test_results_ignore_evaluation_and_unrelated_agents(train):
    plain = train(busy_agents(1400), limits={"states": 10_000})
    evaluation = {"every": 333, "opponents": ["uct(simulations=2)", "tactical"], "games": 4}
    other = train({"extra": BASE, **busy_agents(1400)}, evaluation=evaluation)
    assert agent_files(plain).items() < agent_files(other).items()


def test_opponents_follow_weights_that_need_not_sum_to_one(train):
    mix = ["random(weight=5)", "self(weight=0)", "tactical(weight=2)", "rival(weight=1)"]
    counts = played(train({"a": {"games": 40_000, "opponents": mix}}), ["opponent"])
    assert "self" not in counts
    expected = np.array([5, 2, 1]) * 40_000 / 8
    assert chisquare(counts[["random", "tactical", "rival"]], expected).pvalue > 0.001


def test_seats(train):
    run = train({f"in {seat}": BASE | {"seat": seat} for seat in (0, 1, "alternate", "random")})
    counts = played(run, ["agent", "seat"])
    assert counts["in 0"].to_dict() == {0: 3000} and counts["in 1"].to_dict() == {1: 3000}
    assert counts["in alternate"].tolist() == [1500, 1500]
    assert 1400 < counts["in random"][0] < 1600
    row = run.final.set_index("agent").loc["in 1"]
    result = selfplay.evaluate(run.agent("in 1"))
    assert result.table["seat"].tolist() == [1, 1]
    assert (result.win, result.exploitability) == (row["win"], row["exploitability"])


def test_a_rival_is_a_second_learner_that_is_saved_and_evaluated(train):
    run = train({"a": {"games": 30_000, "opponents": "rival(learner=q)", "seat": 0}})
    assert run.final["agent"].tolist() == ["a"]
    curve = run.evaluation.query("agent == 'a.rival' and opponent == 'random'")
    assert set(curve["seat"]) == {1}
    assert curve["mean_return"].iloc[-1] > curve["mean_return"].iloc[0] + 0.4
    assert selfplay.evaluate(run.agent("a.rival")).win == curve["win"].iloc[-1]
    assert not table(run, "a").keys() & table(run, "a.rival").keys()


def test_agents_train_in_the_order_of_their_references_and_count_each_others_games(train):
    agents = {
        "last": {"games": 10, "opponents": ["tactical", "middle(learning=true)"]},
        "middle": {"games": 1, "opponents": "self", "start_from": "tactical"}
        | {"learner": "afterstate(alpha=0)"},
        "tactical": BASE,
    }
    run = train(agents)
    assert run.final["total_games"].tolist() == [3011, 3001, 3000]
    assert table(run, "tactical").items() <= table(run, "middle").items()
    assert table(run, "tactical") == table(train({"tactical": BASE}), "tactical")


def test_a_frozen_agent_stays_as_it_is_and_a_learning_copy_adapts(train):
    greedy = {"learner": "afterstate_q(epsilon=0)", "games": 3000}
    agents = {
        "weak": greedy | {"games": 200, "opponents": "random"},
        "frozen": greedy | {"opponents": "weak"},
        "learning": greedy | {"opponents": "weak(learning=true)"},
    }
    late = train(agents).training.query("games > 2500").groupby("agent")["mean_return"].mean()
    assert late["frozen"] > 0.8 > 0.5 > late["learning"]


def test_a_saved_file_serves_as_opponent_and_start_beside_the_league_file(train, tmp_path):
    source = train({"a": BASE})
    path = (source.path / "agents/a/seed-0.npz").relative_to(tmp_path)
    (tmp_path / "league.toml").write_text(
        f"seeds = 1\n[agents.b]\ngames = 5\nopponents = '{path}'\nstart_from = '{path}'"
    )
    run = selfplay.run_league(tmp_path / "league.toml", tmp_path / "b", report=False)
    assert run.evaluation.query("games == 0 and opponent == 'random'")["win"].mean() == (
        source.final["win"].item()
    )


def test_an_agent_can_be_the_yardstick_of_the_others(train):
    run = train({"b": BASE, "a": BASE}, evaluation={"opponents": ["a"]})
    assert set(run.evaluation.query("opponent == 'a'")["agent"]) == {"b"}
    assert run.final["total_games"].tolist() == [3000, 3000]


def test_until_ends_a_stage_and_then_training(train):
    stages = [
        {"games": 50_000, "opponents": "random", "until": {"win": 0.8}},
        {
            "games": 50_000,
            "opponents": "best_response",
            "until": {"exploitability": 0, "every": 50},
        },
    ]
    learner = "afterstate_q(symmetry=true)"
    run = train({"a": {"learner": learner, "stages": stages}}, evaluation={"every": 100})
    games = played(run, ["stage", "opponent"])
    switch, total = games[0, "random"], run.final["games"].item()
    assert len(games) == 2 and games.sum() == total < 10_000
    wins = run.evaluation.query("opponent == 'random'").groupby("games")["win"].mean()
    assert wins[switch] >= 0.8 > wins[wins.index < switch].max()
    assert run.final["exploitability"].item() == 0


def test_the_game_log_adds_up_to_the_training_log(train):
    run = train({"a": {"games": 500, "opponents": ["random", "past(keep=3)"]}}, log_games=True)
    games = run.games.fillna({"snapshot": -1})
    wins = (games["result"] == "win").groupby([games["opponent"], games["snapshot"]]).sum()
    logged = run.training.fillna({"snapshot": -1}).groupby(["opponent", "snapshot"])["wins"].sum()
    assert wins.to_dict() == logged.to_dict()
    env = pettingzoo.make("aec", "classic/tictactoe-v3")
    for game in games.tail(20).itertuples():
        env.reset()
        for action in game.actions:
            env.step(int(action))
        assert env.rewards[env.possible_agents[game.seat]] == game.reward


def test_a_lambda_runs_in_this_process_and_must_be_given_again(train, capsys):
    agents = {"a": {"games": 20, "opponents": lambda seen: int(seen["action_mask"].argmax())}}
    run = train(agents, jobs=2, seeds=2)
    assert "in this process" in capsys.readouterr().err
    assert run.manifest["engines"]["a"]["name"] == "compiled"
    with pytest.raises(selfplay.SelfplayError, match="give the league again"):
        selfplay.run_league(out=run.path, resume=True)
    assert len(train(agents, run.path, resume=True, seeds=3).final) == 3


def test_players_that_share_a_name_are_all_met_and_take_the_limits_given(train):
    source = train({"a": BASE}, seeds=2, limits={"states": 10})
    players = [source.agent("a", seed) for seed in (0, 1)]
    run = train({"b": BASE}, evaluation={"opponents": players})
    assert set(run.evaluation["opponent"]) == {"random", "a", "a #2", "best_response"}
    assert not selfplay.evaluate(players[0]).exact
    assert selfplay.evaluate(players[0], limits={"states": 10_000}).exact
