"""Verdicts on teams, on unlike sides, and on games that are not zero-sum or never end."""

import re

import pytest

import selfplay
from selfplay.api import records
from selfplay.cli.compare import print_summary
from selfplay.errors import SpecError
from selfplay.report.page import write_report
from selfplay_envs import OVER, Rules
from tests.games.test_sides import Bids
from tests.toys import Toy

TEAMS = "tests.games.test_sides:Bids"
UNLIKE = "tests.evaluation.test_sides:Siege"
STALLING = "tests.evaluation.test_sides:Standoff"


def lowest(observation):
    return 0


def one(observation):
    return 1


def highest(observation):
    return 2


def named(*players):
    return {player.__name__: player for player in players}


class Siege(Bids):
    """Three attackers are each paid the sum of their bids, less the guard's. The guard pays it."""

    def __init__(self):
        super().__init__({"guard": [0], "attackers": [1, 2, 3]})

    def play(self, state, action):
        state[1] += action if state[0] else -action
        state[0] += 1

    def score(self, state, seat):
        return (state[1] if seat else -state[1]) if state[0] == 4 else 0


class Picnic(Rules):
    """Each seat in turn may bring a dish, which costs it 1 and pays every seat 3."""

    def __init__(self, seats):
        super().__init__(seats, 2, state_size=1 + seats, observation_shape=(1,), longest=seats)
        self.guests = seats

    def mover(self, state):
        return OVER if state[0] == self.guests else state[0]

    def legal(self, state, mask):
        mask[:] = True

    def play(self, state, action):
        state[1:] += 3 * action
        state[1 + state[0]] -= action
        state[0] += 1

    def score(self, state, seat):
        return state[1 + seat] if state[0] == self.guests else 0

    def observe(self, state, seat, observation):
        observation[0] = state[0]


class Standoff(Toy):
    """The first to play 1 loses. After twelve moves the game is stopped."""

    def shown(self, seat):
        return 0

    def move(self, seat, action):
        self.truncates = not action
        if not action and len(self.past) == 12:
            self.done = {0, 1}
        return self.end_if(action, 1 - seat)


def test_a_player_holds_its_whole_side():
    result = selfplay.evaluate(highest, TEAMS, opponents=[lowest])
    assert result.table["mean_return"][2:4].tolist() == [4, 4]
    assert result.mean_return == pytest.approx(4 - 2)
    games = selfplay.match(highest, one, TEAMS, games=4)
    assert games[["side", "result", "reward"]].to_numpy().tolist() == [
        [side, "win", 2] for side in "0101"
    ]
    payoffs = selfplay.tournament(named(highest, one, lowest), TEAMS).payoffs
    assert payoffs.loc["highest"].tolist() == [0, 2, 4]


def test_nash_conv_adds_up_what_each_partner_could_gain_alone():
    assert selfplay.evaluate(lowest, TEAMS).nash_conv == pytest.approx(4 * 2)
    assert selfplay.evaluate(highest, TEAMS).nash_conv == 0


def test_unlike_sides_are_ranked_apart():
    by_side = selfplay.tournament(named(highest, lowest), UNLIKE).by_side.set_index(
        ["side", "player"]
    )
    # The field's attackers bid 3 on average, and its guard 1.
    assert by_side["mean_return"].to_dict() == {
        ("guard", "highest"): 2 - 3,
        ("guard", "lowest"): 0 - 3,
        ("attackers", "highest"): 6 - 1,
        ("attackers", "lowest"): 0 - 1,
    }


def test_a_run_of_unlike_sides_has_a_verdict_for_each(train):
    agent = {"learner": "q", "opponents": "random"}
    agents = {"taught": agent | {"games": 2000}, "raw": agent | {"games": 2}}
    run = train(agents, env=UNLIKE, seeds=4, evaluation={"every": 1000})
    result = selfplay.compare(run, "mean_return")
    means = result.agents.set_index(["side", "agent"])["mean"]
    for side, seat in ("guard", 0), ("attackers", 1):
        tables = [selfplay.evaluate(run.agent("taught", seed)).table for seed in range(4)]
        returns = [table["mean_return"][seat] for table in tables]
        assert means[side, "taught"] == pytest.approx(sum(returns) / 4)
    assert means["attackers", "taught"] > 4 > 0 > means["guard", "taught"]
    assert selfplay.compare(run, "mean_return", side=1).agents["mean"].tolist() == [
        *means["attackers"]
    ]
    headlines = re.findall('class="headline">(.*?)<', write_report(run).read_text())
    assert headlines == [
        f"taught is clearly better than raw as {side}." for side in ("guard", "attackers")
    ]


def test_a_match_with_itself_says_which_side_has_the_advantage(shell):
    _, out, _ = shell("match", "random", "random", "--env", UNLIKE)
    low, high = re.search(
        r"Side attackers has the advantage.*interval (\S+) to (\S+)\)", out
    ).groups()
    assert float(low) < 2 * (3 - 1) < float(high)
    assert "No side has a clear advantage" in shell("match", "random", "random", "--env", TEAMS)[1]


@pytest.mark.parametrize(("seats", "generous", "stingy"), [(2, 2, 3), (3, 2, 6)])
def test_a_tournaments_returns_are_what_the_players_were_paid(seats, generous, stingy):
    result = selfplay.tournament(named(one, lowest), Picnic(seats), sides="alone")
    assert [result.payoffs.loc["one", "lowest"], result.payoffs.loc["lowest", "one"]] == [
        generous,
        stingy,
    ]
    assert result.ratings["mean_return"].tolist() == [stingy, generous]
    assert result.pairs["mean_return"].tolist() == [generous, stingy]
    assert result.pairs["lead"].iloc[0] < 0


def test_a_game_that_is_cut_short_is_no_draw(train):
    games = selfplay.match(lowest, lowest, STALLING, games=4)
    assert games["result"].tolist() == ["cut short"] * 4
    assert records.totals(games)[["draw", "cut_short"]].iloc[-1].tolist() == [0, 1]
    result = selfplay.tournament([lowest, lowest], STALLING, games=4)
    assert result.pairs[["draw", "cut_short"]].to_numpy().tolist() == [[0, 1]] * 2
    agents = {name: {"learner": "q", "games": 400, "opponents": "random"} for name in "ab"}
    run = train(agents, env=STALLING, seeds=2, evaluation={"every": 400, "games": 20})
    assert run.meetings.query("not own_past")[["draw", "cut_short"]].mean().tolist() == [0, 1]
    assert "In cross-play, 100% of the games" in str(selfplay.compare(run))


def test_one_seed_does_not_tell_curricula_apart(train):
    run = train({name: {"games": 300, "opponents": "random"} for name in "abcd"})
    result = selfplay.tournament([run, "perfect"])
    assert result.pairs.query("a != 'perfect' and b != 'perfect'")["lead"].abs().max() > 0.05
    assert set(result.pairs.query("clear and lead > 0")["a"]) == {"perfect"}
    assert "only one seed" in result.verdict[-1]


@pytest.mark.parametrize(
    "ask", [selfplay.match, lambda *both, games: selfplay.tournament(both, games=games)]
)
def test_more_games_than_memory_holds_are_refused(ask):
    with pytest.raises(SpecError, match="at most 10,000,000 games"):
        ask("random", "random", games=10**10)


def test_a_side_is_not_judged_by_the_sides_that_an_agent_never_learned(train):
    agent = {"learner": "q", "opponents": "random", "games": 1000}
    agents = {"guard": agent | {"side": "guard"}, "both": agent}
    run = train(agents, env=UNLIKE, seeds=2, evaluation={"every": 1000})
    nash_conv = run.final.groupby("agent")["nash_conv"].mean()
    assert nash_conv["guard"] > nash_conv["both"] + 1
    result = selfplay.compare(run, side="guard")
    assert result.metric == "cross_play"
    assert result.pairs["difference"].tolist() == pytest.approx([0], abs=0.5)


class Lever(Toy):
    """One seat is paid its one action."""

    def __init__(self):
        super().__init__(possible_agents=["only"])

    def move(self, seat, action):
        self.seat, self.done = 0, {0}
        return [action]


def test_a_game_of_one_seat_speaks_of_no_other_player(train, capsys):
    agents = {name: {"learner": "q", "games": 100, "opponents": "self"} for name in "ab"}
    run = train(agents, env=f"{__name__}:Lever", seeds=2, evaluation={"every": 100, "games": 20})
    print_summary(run)
    summary = capsys.readouterr().out
    assert "a and b share the highest mean return: 1.000." in summary
    page = re.sub(r'src=".*?"', "", write_report(run).read_text())
    assert not re.search("with random|with itself|(?i:strangers|partner|snapshot)", summary + page)
