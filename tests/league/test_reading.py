import tomllib

import numpy as np
import pytest

import selfplay
from selfplay.league.file.league import League
from selfplay.league.file.reading import default_text, read_league
from tests.runs import busy_agents


def agent(**keys):
    return {"agents": {"a": {"games": 10, "opponents": "random"} | keys}}


def named(*names):
    return {"agents": dict.fromkeys(names, agent()["agents"]["a"])}


def pair(a, b):
    return {"agents": {"a": agent(**a)["agents"]["a"], "b": agent(**b)["agents"]["a"]}}


def stages(*given):
    return {"agents": {"a": {"stages": [{"games": 5, "opponents": "self"} | s for s in given]}}}


BAD = [
    (agent() | {"seed": 3}, "unknown key 'seed'; did you mean 'seeds'"),
    (agent() | {"seeds": 0}, "seeds: should be a count"),
    (agent() | {"seeds": [1, 1]}, "seeds: .*none twice"),
    (agent() | {"seeds": [-1]}, "seeds.0: .*greater than or equal to 0"),
    (agent() | {"engine": "fast"}, "engine: .*'compiled'"),
    (agent() | {"env": "selfplay/tictacto"}, "env: .*did you mean 'selfplay/tictactoe-v0'"),
    (agent() | {"env": "selfplay/mnk-v0(k=9)"}, "env: no line of k=9"),
    (agent() | {"env": "selfplay/mnk-v0(m=99, n=99)"}, "raise max_cells"),
    (agent() | {"evaluation": {"evry": 5}}, "evaluation: .*did you mean 'every'"),
    (agent() | {"evaluation": {"opponents": ["rival"]}}, "opponents.0: rival is .* training only"),
    ({"agents": {}}, "agents: .*at least one"),
    ({"agents": {"a": 3}}, "agents.a: should be a table"),
    ({"agents": {"a": {"opponents": "random"}}}, "agents.a: games: is required"),
    (agent(oponents="random"), "agents.a: unknown key 'oponents'; did you mean 'opponents'"),
    (agent(learner="afterstat"), "agents.a: learner: .*did you mean 'afterstate'"),
    (agent(learner="q(alhpa=0.1)"), "learner: .*did you mean 'alpha'"),
    (agent(learner="q(alpha=1.5)"), "learner: alpha: .*less than or equal to 1, not 1.5"),
    (agent(learner="q(epsilon=true)"), "epsilon: expected a number"),
    (agent(learner={"name": "q", "gamma": float("nan")}), "gamma: .*finite"),
    (agent(learner="q(initial=[1, 0])"), r"initial: .*\[low, high\]"),
    (agent(games=0), "games: .*greater than or equal to 1"),
    (agent(games=2.5), "games: .*fractional"),
    (agent(seat=2), "seat: .*seats 0 to 1"),
    (agent(seat=True), "seat: .*'random'"),
    (agent(opponents="randon"), "agents.a: opponents.0: .*did you mean 'random'"),
    (agent(opponents="rivl"), "did you mean 'rival'"),
    (agent(opponents=[]), "opponents: no opponent has a weight"),
    (agent(opponents=["random(weight=0)"]), "opponents: no opponent has a weight"),
    (agent(opponents=["self", "random(weight=-1)"]), "opponents.1.weight: .*not -1"),
    (agent(opponents="random(wieght=1)"), "did you mean 'weight'"),
    (agent(opponents=[{"weight": 1}]), "opponents.0: a spec needs a name"),
    (agent(opponents="random(learning=true)"), "only an agent can go on learning"),
    (agent(opponents="past(sampler=hrad)"), "sampler: .*did you mean 'hard'"),
    (agent(opponents="past(keep=0)"), "keep: "),
    (agent(opponents=["rival(learner=q)", "rival(learner=sarsa)"]), "one rival"),
    (agent(opponents="gone.npz"), "cannot read .*gone.npz"),
    (agent(opponents="a"), "a cycle of agents.*a -> a"),
    (
        pair({"opponents": "b"}, {"start_from": "a"}),
        "b: a cycle of agents, since it needs a finished",
    ),
    (pair({}, {"start_from": "a", "learner": "q"}), "start_from: a holds a table of afterstates"),
    (agent(steps=5), "games and steps are both budgets"),
    (agent(games=None, minutes=0), "minutes: .*greater than 0"),
    (agent(opponents="past(every=0.5)"), "every: should be a whole number of games"),
    (agent(opponents="past(of=c)"), "of: unknown agent 'c'"),
    (agent(side=2), "side: .*sides 0 to 1"),
    (agent(side="prey"), "side: unknown side 'prey'"),
    (agent(side=0, seat=1), "seat: 1 is not on side 0"),
    (agent(partners="random"), "partners: .*each seat plays alone"),
    (agent(restart={}), "restart: give win, games or both"),
    (agent(start_from="c"), "start_from: unknown agent 'c'"),
    (agent(mixture="nash"), "mixture: needs exactly one `past`"),
    (
        agent(learner="mmd(network=gru)", opponents="past", mixture="average"),
        "mixture: needs exact probabilities",
    ),
    *(
        (
            pair({"opponents": "past", "mixture": "average"}, {"opponents": searcher}),
            "evaluator: this player has no values of positions",
        )
        for searcher in ("mcts(evaluator=a)", "alphabeta(depth=2, evaluator=a)")
    ),
    (agent(stages=[]), "opponents: with stages"),
    (stages({}, {"opponents": "nobody"}), "stages.1.opponents.0: unknown player"),
    (stages({"until": {"wins": 1}}), "stages.0.until: .*did you mean 'win'"),
    (stages({"until": {"every": 1}}), "until: name at least one"),
    (agent(opponents="best_response") | {"limits": {"states": 9}}, r"raise limits\.states"),
    (agent(until={"exploitability": 0}) | {"limits": {"states": 9}}, r"until\.exploitability"),
    (agent() | {"engine": "compiled", "env": "classic/tictactoe-v3"}, "has no model"),
    (agent(sweep={"learner.alpha": 0.1}), "sweep: learner.alpha: should be a list"),
    (agent(sweep={"learner.alpha": [0.1, 0.1]}), "sweep: lists a value twice"),
    (agent(sweep={"learner.alpha": [2]}), r"agents.a\[alpha=2\]: learner: alpha"),
    (agent(sweep={"opponents.1.weight": [2]}), "no item 1"),
    (agent(sweep={"games": list(range(1, 1002))}), r"raise limits\.sweep"),
    (agent() | {"games": 5}, r"games: belongs to an agent"),
    (agent(opponents="tests.runs:agent_files(wieght=2)"), "cannot call .*wieght"),
    *((agent() | {"cross_play": n}, "^cross_play: should be true, false") for n in (0, "many")),
    (named("self"), "'self' is reserved"),
    (named("x.rival"), "reserved"),
    *((named(name), "no safe folder name") for name in ("../x", "a/b", "", "..", "CON", "a\n")),
    (named("Rock", "rock"), "differ at most in letter case"),
    (named("\u00e9", "e\u0301"), "Unicode form"),
]


@pytest.mark.parametrize(("league", "message"), BAD, ids=[message for _, message in BAD])
def test_a_bad_league_is_refused_before_anything_is_written(league, message, tmp_path):
    with pytest.raises(selfplay.SelfplayError, match=message) as refusal:
        selfplay.run_league(league, tmp_path / "run", jobs=1)
    assert len(str(refusal.value)) < 400
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("400_000", "4e5").encode(),
    ],
)
def test_a_file_as_people_save_it_is_the_same_league(saved, tmp_path):
    (tmp_path / "my league é.toml").write_bytes(saved(default_text()))
    assert read_league(tmp_path / "my league é.toml", {}).plain() == read_league(None, {}).plain()


@pytest.mark.parametrize(
    ("content", "message"),
    [("seeds = 3".encode("utf-16"), "save it as UTF-8"), (b"env = tictactoe", "line 1")],
)
def test_a_file_that_cannot_be_read_names_the_cause(content, message, tmp_path):
    (tmp_path / "league.toml").write_bytes(content)
    with pytest.raises(selfplay.SelfplayError, match=message):
        read_league(tmp_path / "league.toml", {})


def test_the_resolved_file_reads_as_the_same_league():
    agents = busy_agents(70) | agent(learner="afterstate(reward_win=None)")["agents"]
    league = read_league({"agents": agents, "seeds": [4, 2]}, {})
    again = read_league(tomllib.loads(league.toml()), {})
    assert again.plain() == league.plain()
    assert again.agents["a"].learner.options["reward_win"] is None


def test_a_sweep_expands_over_options_and_weights():
    grid = {"learner": {"alpha": [0.1, 0.5]}, "opponents.0.weight": [1, 3]}
    league = read_league(
        agent(learner="q(gamma=0.5)", opponents=["random", "self"], sweep=grid), {}
    )
    found = {
        name: (a.learner.options["alpha"], a.learner.options["gamma"], a.entries[0].weight)
        for name, a in league.agents.items()
    }
    assert found == {
        f"a[alpha={alpha},weight={weight}]": (alpha, 0.5, weight)
        for alpha in (0.1, 0.5)
        for weight in (1, 3)
    }


def test_overriding_games_keeps_the_proportions_of_stages():
    league = read_league(stages({"games": 100}, {"games": 200}), {"games": 100})
    assert [stage.games for stage in league.agents["a"].stages] == [33, 67]


@pytest.mark.parametrize(
    ("sweep", "name", "read", "expected"),
    [
        (
            {"learner.alpha": np.array([0.11]), "learner": ["q"]},
            "a[alpha=0.11,learner=q]",
            lambda a: (a.learner.name, a.learner.options["alpha"]),
            ("q", 0.11),
        ),
        (
            {"opponents.0.sampler.recent": [0.5]},
            "a[recent=0.5]",
            lambda a: a.entries[0].spec.plain(),
            {"name": "past", "keep": 3, "sampler": {"name": "uniform", "recent": 0.5}},
        ),
        ({"until": [{"win": 0.5}]}, "a[until=win=0.5]", lambda a: a.stages[0].until.win, 0.5),
        ({"games": range(7, 8)}, "a[games=7]", lambda a: a.budget.amount, 7),
    ],
)
def test_a_swept_agent_is_what_its_name_says(sweep, name, read, expected):
    league = read_league(agent(opponents="past(sampler=uniform, keep=3)", sweep=sweep), {})
    assert read(league.agents[name]) == expected


def test_overrides_keep_the_rest_of_a_table_and_never_undo_a_sweep():
    given = agent() | {"limits": {"states": 7}}
    settings = read_league(given, {"limits": {"sweep": 9}, "seeds": np.array([3])}).settings
    assert (settings.limits.states, settings.limits.sweep, settings.seeds) == (7, 9, [3])
    with pytest.raises(selfplay.SelfplayError, match="varies the budget"):
        read_league(agent(sweep={"games": [1, 2]}), {"games": 5})


def test_a_second_league_is_not_given_the_first_ones_module(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "twice_named_bot.py").write_text(
            "def play(seen): return int(seen['action_mask'].argmax())"
        )
        (tmp_path / name / "league.toml").write_text(
            "seeds = 1\n[agents.a]\ngames = 1\nopponents = 'twice_named_bot:play'"
        )
    selfplay.run_league(tmp_path / "first/league.toml", tmp_path / "a", report=False)
    with pytest.raises(selfplay.SelfplayError, match=r"would come from .*first"):
        selfplay.run_league(tmp_path / "second/league.toml", tmp_path / "b", report=False)


def test_a_line_that_is_not_toml_is_shown_with_what_is_invisible(tmp_path):
    (tmp_path / "league.toml").write_text("# é\nseeds =\xa03\n", encoding="utf-8")
    with pytest.raises(selfplay.SelfplayError, match=r"line 2.*'seeds =\\xa03'"):
        read_league(tmp_path / "league.toml", {})


def test_twice_the_agents_are_looked_at_twice_as_often(train, monkeypatch):
    looks, training_specs = [], League.training_specs

    def counted(league, name):
        looks[-1] += 1
        return training_specs(league, name)

    monkeypatch.setattr(League, "training_specs", counted)
    for size in (10, 20):
        looks.append(0)
        chain = {f"a{n}": {"games": 1, "opponents": f"a{n - 1}"} for n in range(1, size)}
        agents = chain | {"a0": {"games": 1, "opponents": "random"}}
        train(agents, env="selfplay/kuhn_poker-v0", evaluation={"opponents": "a5"})
    assert 0 < looks[1] <= 2 * looks[0] + 1
