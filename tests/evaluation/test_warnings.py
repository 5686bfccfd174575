"""Results that are useless say so, and a big game gets a league that suits it."""

import tomllib

import pytest

import selfplay
from selfplay.league.file.reading import read_league
from selfplay.report.results import Results
from selfplay.report.summary import summary_table
from tests.api.test_any_table import Handshake
from tests.toys import Endless, Gifts, Toy

CONNECT_FOUR = "selfplay/connect_four-v0"
BRIEFLY = {"every": 10**6, "games": 200}
COMPLAINTS = ("no better than random", "unseen", "ceiling", "cut short", "conventions")


def complaints(run):
    return [words for words in COMPLAINTS if words in str(selfplay.compare(run))]


def agent(learner, games):
    return {"a": {"learner": learner, "games": games, "opponents": "random"}}


def test_a_sound_run_has_no_complaint(train):
    assert complaints(train(agent("q", 3000))) == []
    assert complaints(train(agent("q", 300), env=Gifts, evaluation=BRIEFLY)) == []


def test_an_agent_that_learned_nothing_is_measured_against_randoms_own_return(train):
    run = train(agent("q(alpha=0)", 10), env=Gifts, mapped=True)
    assert run.final["random_return"].item() == 2 * (1 + 3) / 2
    assert complaints(run) == ["no better than random"]
    opener = train({"a": agent("q(alpha=0)", 10)["a"] | {"seat": 0}})
    assert opener.final["mean_return"].item() > 0.29
    assert complaints(opener) == ["no better than random"]


class Signals(Toy):
    """Both are paid if the second, who sees only the first's move, names the first's card."""

    def begin(self):
        self.card = int(self.random.integers(2))

    def shown(self, seat):
        return 2 + self.past[0] if seat and self.past else self.card

    def move(self, seat, action):
        self.end_if(seat == 1, seat)
        return (int(seat == 1 and action == self.card),) * 2


@pytest.mark.slow
def test_a_team_that_does_well_only_with_itself_is_better_than_random(train):
    keys = {"env": Signals, "evaluation": BRIEFLY}
    team = {"a": {"learner": "q(alpha=0.1)", "games": 200, "opponents": "self"}}
    run = train(team, seeds=6, cross_play=100, **keys)
    assert (run.final["self_play"] == 1).all()
    assert complaints(run) == ["conventions"]
    assert complaints(train(team, seeds=2, env=Handshake, evaluation=BRIEFLY)) == []
    assert complaints(train(agent("q(alpha=0)", 100), **keys)) == ["no better than random"]


@pytest.mark.slow
def test_a_table_on_a_big_game_is_warned_of_before_and_after(shell, tmp_path):
    _, out, err = shell(
        "run", "--env", CONNECT_FOUR, "--seeds=1", "--games=5000", "--out=run", "--jobs=1"
    )
    assert "the_ROCK: a table will learn next to nothing" in err
    assert "unseen" in out
    assert "moves in unseen positions" in (tmp_path / "run/report.html").read_text()


def test_at_the_ceiling_a_stronger_opponent_is_asked_for_or_shown(train):
    strong = agent("td(value=ntuple, symmetry=true, trace_decay=0.7)", 5000)
    run = train(strong, env=CONNECT_FOUR, evaluation=BRIEFLY)
    assert complaints(run) == ["ceiling"]
    assert "add a stronger player" in str(selfplay.compare(run))
    run = train(strong, env=CONNECT_FOUR, evaluation=BRIEFLY | {"opponents": "tactical"})
    assert "go by the results against tactical." in str(selfplay.compare(run))
    last = run.evaluation.query("opponent == 'tactical' and games == 5000")["mean_return"].mean()
    assert summary_table(Results.of([run]))["return against tactical"].item() == f"{last:.3f}"


def test_games_cut_short(train, shell):
    run = train(agent("q", 5), env=Endless, max_moves=4, evaluation={"games": 4})
    assert "100% of the evaluation games of a were cut short" in str(selfplay.compare(run))
    out = shell("evaluate", "random", "--env=tests.toys:Endless", "--max-moves=4", "--games=4")[1]
    assert "100% of its games with one opponent were cut short" in out


@pytest.mark.parametrize("model", [None, "copy"])
def test_a_game_that_ends_on_its_last_allowed_move_is_not_cut_short(model):
    def share(max_moves):
        options = {"games": 40, "max_moves": max_moves, "model": model}
        return selfplay.evaluate("random", "classic/tictactoe-v3", **options).cut_short

    assert (share(4), share(9)) == (1, 0)


@pytest.mark.parametrize(
    ("arguments", "learner", "yardsticks"),
    [
        (["tests.toys:Nim", "--mapped", "--limit=states=500"], "afterstate_q", 1),
        (["selfplay/leduc_poker-v0"], "q", 1),
        ([CONNECT_FOUR], "td", 3),
        (["classic/connect_four-v3"], "mmd", 2),
    ],
)
def test_init_writes_a_league_that_suits_the_game(shell, tmp_path, arguments, learner, yardsticks):
    assert shell("init", "--env", *arguments)[0] == 0
    league = read_league(tomllib.loads((tmp_path / "league.toml").read_text()), {})
    assert {each.learner.name for each in league.agents.values()} == {learner}
    assert len(league.settings.evaluation.opponents) == yardsticks
    assert league.settings.mapped == ("--mapped" in arguments)
    mixtures = [name for name, agent in league.agents.items() if agent.mixture]
    assert mixtures == (["vs_pool"] if learner == "q" else [])


def test_init_gives_a_cooperative_game_partners_at_the_cost_of_self_play(shell, tmp_path):
    assert shell("init", "--env", "selfplay/kuhn_poker-v0", "--sides", "together")[0] == 0
    league = tomllib.loads((tmp_path / "league.toml").read_text())
    run = selfplay.run_league(league, jobs=1, report=False, seeds=1, cross_play=False)
    costs = run.final.set_index("agent")["total_games"]
    assert costs["with_partners"] == costs["with_self"]
    assert run.training.query("agent == 'with_partners'")["snapshot"].nunique() >= 7


@pytest.mark.parametrize(
    ("env", "agent"),
    [
        ("mpe/simple-v3", "with_self"),
        ("mpe/simple_speaker_listener-v4", "with_self"),
        ("mpe/simple_push-v3(continuous_actions=true)", "vs_self"),
    ],
)
def test_init_gives_a_real_time_game_one_network_and_a_budget_in_steps(shell, tmp_path, env, agent):
    status, _, notes = shell("init", tmp_path / "league.toml", "--env", env)
    league = read_league(tomllib.loads((tmp_path / "league.toml").read_text()), {})
    assert (status, list(league.agents), league.settings.seeds) == (0, [agent], [0])
    assert (league.agents[agent].learner.name, league.agents[agent].budget.unit) == ("mmd", "steps")
    assert "it takes roughly" in notes
