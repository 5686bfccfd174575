import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import selfplay
from selfplay.arena.arena import NEVER
from selfplay.league.file.reading import read_league
from selfplay.league.matchmaking.samplers import SAMPLERS
from selfplay.specs.games import make_game
from selfplay.training.loop import Training

SCORES = [0.0, 0.5, 0.75, 1.0]
# Rock, paper and scissors, with rock beating scissors twice over, and a player that always loses.
PAYOFFS = [[0, -1, 2, 1], [1, 0, -1, 1], [-2, 1, 0, 1], [-1, -1, -1, 0]]


def standings_of(scores, payoffs, owners=None):
    owners = owners or ["a"] * len(scores)
    return SimpleNamespace(scores=lambda: scores, payoffs=lambda: payoffs, owners=lambda: owners)


def trained(opponents, games):
    league = read_league({"agents": {"a": {"games": games, "opponents": opponents}}}, {})
    training = Training(league, "a", 0, make_game(league.settings.env, league.settings), {})
    training.start()
    return training, training.matchmaker.opponents[0]


@pytest.mark.parametrize(
    ("name", "options", "scores", "expected"),
    [
        ("latest", {}, SCORES, [0, 0, 0, 1]),
        ("uniform", {}, SCORES, [1 / 4] * 4),
        ("uniform", {"recent": 0.5}, SCORES, [0, 0, 1 / 2, 1 / 2]),
        ("uniform", {"recent": 0.01}, SCORES, [0, 0, 0, 1]),
        ("hard", {}, SCORES, [16 / 21, 4 / 21, 1 / 21, 0]),
        ("hard", {}, [1, 1], [1 / 2, 1 / 2]),
        ("even", {}, SCORES, [0, 4 / 7, 3 / 7, 0]),
        ("even", {}, [0, 1], [1 / 2, 1 / 2]),
        ("nash", {}, SCORES, [1 / 4, 1 / 2, 1 / 4, 0]),
    ],
)
def test_hand_worked_probabilities(name, options, scores, expected):
    standings = standings_of(np.array(scores), np.array(PAYOFFS))
    assert SAMPLERS[name].check(options).probabilities(standings) == pytest.approx(expected)


@pytest.mark.parametrize("name", SAMPLERS)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_every_sampler_weighs_every_member(name, scores):
    own = np.array(scores)
    standings = standings_of(own, np.sign(own - own[:, None]))
    weights = SAMPLERS[name].check({}).weights(standings)
    assert weights.shape == own.shape and ((weights >= 0) & np.isfinite(weights)).all()


@pytest.mark.parametrize("name", SAMPLERS)
def test_every_sampler_trains_against_the_pool(name):
    training, pool = trained(f"past(sampler={name}, every=100)", 400)
    training.advance(math.inf)
    assert pool.record.sum() == 400


def test_latest_takes_the_newest_of_each_agent():
    standings = standings_of(np.zeros(4), None, ["a", "b", "a", "a"])
    assert SAMPLERS["latest"]().probabilities(standings).tolist() == [0, 0.5, 0, 0.5]


def test_a_score_is_a_half_until_eight_games_and_fades_back_to_it():
    training, pool = trained("past(sampler=hard, every=100000)", 100_000)

    def score_after(games, wins, draws):
        pool.roster.tally[0, :2] += wins, draws
        training.arena.games = games
        pool.reweigh()
        return pool.scores().item()

    assert score_after(1, 6, 0) == 0.5
    assert score_after(1, 0, 2) == 7 / 8
    assert score_after(51, 0, 4) == (3 + 2.5) / 8  # one half-life later
    assert score_after(101, 0, 0) == 0.5


def test_snapshots_never_change_and_keep_bounds_them():
    training, pool = trained("past(every=100, keep=5)", 2000)
    strategies = {}
    while training.final is None:
        training.advance(deadline=0)
        assert len(pool.members) <= 5
        for member in pool.members:
            strategy = training.context.judge.tabulate(member.policy).strategy
            assert np.array_equal(strategies.setdefault(member.id, strategy), strategy)
    assert [each.games for each in pool.seated()] == [1600, 1700, 1800, 1900, 2000]
    assert len({strategy.tobytes() for strategy in strategies.values()}) == 21


def test_members_are_drawn_by_the_samplers_probabilities():
    training, pool = trained("past(sampler=even, every=2000, keep=6)", 12_000)
    training.advance(math.inf)
    expected = np.diff(pool.roster.shares, prepend=0)
    assert np.ptp(expected) > 0.01
    before = pool.roster.results.copy()
    training.arena.last_step = NEVER
    training.arena.play(20_000)
    counts = (pool.roster.results - before)[:, :, :3].sum(axis=(1, 2))
    assert chisquare(counts, expected * 20_000).pvalue > 0.001


def test_the_log_shows_whom_the_agent_played_and_when(train):
    stages = [
        {"games": 200, "opponents": "random"},
        {"games": 200, "opponents": "past(sampler=latest, every=100)"},
    ]
    log = train({"a": {"stages": stages}}, evaluation={"every": 100}).training
    met = log.fillna({"snapshot": -1})[["games", "opponent", "snapshot"]].drop_duplicates()
    expected = [[100, "random", -1], [200, "random", -1], [300, "past", 200], [400, "past", 300]]
    assert met.to_numpy().tolist() == expected


def test_an_exploiter_is_restarted_pooled_and_paid_for(train):
    exploiter = "exploiter(games=3000, every=100, learner=afterstate_q, sampler=latest)"
    run = train({"a": {"learner": "afterstate(alpha=0)", "games": 300, "opponents": exploiter}})
    assert sorted(set(run.training["snapshot"])) == [0, 100, 200]
    assert run.final["total_games"].item() == 300 + 3 * 3000
    assert run.training["losses"].sum() > 0.75 * 300


def test_a_figure_measured_only_at_the_end_has_no_area(train):
    evaluation = {"opponents": ["exploiter(games=200)"], "games": 10}
    agents = {"a": {"games": 200, "opponents": "self"}}
    run = train(agents, limits={"states": 9}, evaluation=evaluation)
    with pytest.raises(selfplay.SelfplayError, match="no learning curve"):
        selfplay.compare(run, area=True, opponent="exploiter")


def test_a_learned_exploiter_bounds_the_exact_figure_from_below(train):
    agents = {"a": {"learner": "afterstate_q", "games": 500, "opponents": "exploiter(games=10)"}}
    evaluation = {"opponents": ["exploiter(games=20000)"]}
    exact = train(agents).final
    sampled = train(agents, limits={"states": 9}, evaluation=evaluation).final
    assert (
        exact["exploitability_lower_bound"].isna().all() and sampled["exploitability"].isna().all()
    )
    assert 0.5 < sampled["exploitability_lower_bound"].item() <= exact["exploitability"].item()
    assert train(agents, limits={"states": 9}).final["exploitability_lower_bound"].notna().all()


@pytest.mark.parametrize(("later", "exploiters"), [("random", 1), (None, 2)])
def test_an_exploiter_is_trained_at_a_stages_end_only_if_it_will_be_played(
    train, later, exploiters
):
    exploiter = "exploiter(every=100, games=1000)"
    stages = [{"games": 100, "opponents": each} for each in (exploiter, later or exploiter)]
    assert train({"a": {"stages": stages}}).final["exploiter_games"].item() == 1000 * exploiters


def test_members_move_at_random_as_often_as_epsilon_says():
    training, pool = trained("past(epsilon=0.45, every=1000, keep=1)", 3000)
    training.advance(math.inf)
    enter = training.context.judge.tabulate
    frozen, playing = enter(pool.members[0].policy).strategy, enter(pool.roster.members[0]).strategy
    assert playing == pytest.approx(0.55 * frozen + 0.45 * training.context.game.graph.uniform)
    assert not np.allclose(frozen, playing)


def test_a_bare_past_is_mostly_self_play_unless_its_run_began_without(train):
    def opponents(earlier=None, **keys):
        agents = {"a": {"games": 9, "opponents": "past", **keys}}
        league = read_league({"agents": agents}, {}, earlier=earlier and agents)
        return {entry.spec.name: entry.weight for entry in league.agents["a"].entries}

    assert opponents() == {"self": 4, "past": 1}
    assert opponents(mixture="average") == opponents(earlier=True) == {"past": 1}
