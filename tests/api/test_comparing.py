import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import selfplay
from selfplay.cli import main
from selfplay.cli.compare import print_summary
from selfplay.report.results import Results

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


def train(out, agents, **settings):
    league = {"seeds": 5, "evaluation": {"every": 1000}, "agents": agents, **settings}
    return selfplay.run_league(league, out, jobs=1, progress=False, report=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    agents = {
        "brief": {"games": 10, "opponents": "random"},
        "long": {"games": 3000, "opponents": "rival"},
        "pupil": {"games": 3000, "opponents": ["random", "long"]},
    }
    return train(tmp_path_factory.mktemp("runs") / "first", agents)


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit:
        main([str(argument) for argument in arguments])
    return exit.value.code, *capsys.readouterr()


def test_a_real_difference_is_found_and_its_cost_is_shown(run):
    result = selfplay.compare(run, "loss")
    agents = result.agents.set_index("agent")
    assert agents["mean"].to_dict() == pytest.approx(
        dict(run.final.groupby("agent")["loss"].mean())
    )
    assert agents["total_games"].to_dict() == {"brief": 10, "long": 3000, "pupil": 6000}
    assert result.pairs.query("b == 'brief'")["clear"].tolist() == [True, True]
    assert "pupil took 6,000 games a seed" in str(result)


def test_area_is_the_average_of_the_curve(run):
    rows = run.evaluation.query("agent == 'long' and opponent == 'random'")
    curve = rows.groupby("games")["win"].mean()
    agents = selfplay.compare(run.path, "win", area=True).agents.set_index("agent")
    assert agents.loc["long", "mean"] == pytest.approx(np.trapezoid(curve, curve.index) / 3000)


def test_a_curve_that_starts_late_in_any_seed_has_no_area(run):
    results = Results.of([run])
    early = results.evaluation.eval("opponent == 'best_response' and seed == 1 and games == 0")
    results = replace(results, evaluation=results.evaluation[~early])
    assert results.metric(None, area=True).name == "mean_return"
    with pytest.raises(selfplay.SelfplayError, match="no learning curve of its exploitability"):
        results.compare(results.metric("exploitability"), area=True)


def test_runs_that_share_a_name_are_told_apart(run, tmp_path):
    agents = {"long": {"games": 50, "opponents": "self", "seat": 0}}
    other = train(tmp_path / "second", agents, env="selfplay/mnk-v0(m=3, n=2, k=2)")
    result = selfplay.compare([run, str(other.path)])
    assert set(result.agents["agent"]) == {"brief", "first/long", "pupil", "second/long"}
    assert "different games" in str(result)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: selfplay.compare(run, "wins"), "did you mean 'win'"),
        (lambda run: selfplay.compare(run, "exploitability_lower_bound"), "no agent has a value"),
        (lambda run: selfplay.compare(run, "games", area=True), "no learning curve"),
        (lambda run: selfplay.compare(run, agents=["lung"]), "did you mean 'long'"),
        (lambda run: selfplay.compare(run, agents=[]), "at least one"),
        (lambda run: selfplay.compare([run, run.path]), "twice"),
        (lambda run: selfplay.compare(run, run), "as one list"),
        (lambda run: selfplay.compare([]), "at least one run"),
        (lambda run: selfplay.compare(run.final), "not a DataFrame"),
        (lambda run: selfplay.compare(run.path / "agents"), "not a run folder"),
    ],
)
def test_mistakes_are_named(run, call, message):
    with pytest.raises(selfplay.SelfplayError, match=message):
        call(run)


def test_the_command_keeps_prose_out_of_csv_and_json(run, capsys):
    code, out, err = command(capsys, "compare", run.path, "--metric", "loss", "--format", "csv")
    expected = selfplay.compare(run, "loss")
    assert code == 0
    assert pd.read_csv(io.StringIO(out))["low"].tolist() == pytest.approx(expected.agents["low"])
    assert expected.verdict[0] in err
    _, out, _ = command(capsys, "compare", run.path, "--pairs", "--format", "json")
    assert [pair["clear"] for pair in json.loads(out)] == list(selfplay.compare(run).pairs["clear"])


def test_a_poker_summary_leads_with_exploitability_and_chips(tmp_path, capsys):
    agents = {name: {"learner": "q", "games": 100, "opponents": "random"} for name in "ab"}
    print_summary(train(tmp_path / "kuhn", agents, env="selfplay/kuhn_poker-v0", seeds=2))
    out = capsys.readouterr().out
    assert " ".join(out.splitlines()[0].split()) == (
        "agent exploitability 95% interval mean chips total games"
    )
    assert "too few seeds" in out


def test_the_unbeatable_experiment_reaches_its_goal(tmp_path):
    league = EXPERIMENTS / "unbeatable.toml"
    final = selfplay.run_league(league, tmp_path / "run", 1, report=False, seeds=10).final
    assert (final["exploitability"] == 0).all()
    assert final["games"].max() <= 2000


def test_any_evaluation_opponent_can_judge(tmp_path, capsys):
    agents = {"brief": {"games": 10, "opponents": "self"}, "long": {"games": 3000}}
    agents["long"]["opponents"] = "tactical"
    opponent = "tactical(epsilon=0.1)"
    run = train(tmp_path / "run", agents, evaluation={"opponents": [opponent], "every": 1000})
    result = selfplay.compare(run, opponent="tactical( epsilon = 0.10 )")
    apart = [selfplay.evaluate(run.agent("long", seed), opponents=[opponent]) for seed in range(5)]
    returns = [each.table.set_index("opponent")["mean_return"][opponent].mean() for each in apart]
    assert result.agents["mean"][0] == pytest.approx(np.mean(returns))
    assert f"long has the highest mean return against {opponent}" in result.verdict[0]
    out = command(capsys, "compare", run.path, "--opponent", opponent, "--metric=loss", "--area")[1]
    assert f"loss rate against {opponent} averaged over training" in out
    for options, message in [
        ({"opponent": "tactical"}, r"tactical\(epsilon=0.1\)"),
        ({"opponent": opponent, "metric": "exploitability"}, "does not depend on an opponent"),
    ]:
        with pytest.raises(selfplay.SelfplayError, match=message):
            selfplay.compare(run, **options)
