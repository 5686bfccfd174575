"""What is said of games with three seats, and of games that pay all alike."""

import re

import pytest

import selfplay
from selfplay.api import records
from selfplay.cli.compare import print_summary
from selfplay.report.page import write_report
from tests.arena.test_seats import KUHN_3, bets, passes
from tests.toys import Toy

WINNING = re.compile(r"\b(wins?|won|draws?|loss(es)?|loses|against)\b", re.IGNORECASE)
BRIEF = {"learner": "q", "games": 200, "opponents": "self"}


class Handshake(Toy):
    """Both are paid 1 for agreeing on 0, and 2 for agreeing on 1."""

    def move(self, seat, action):
        self.end_if(seat == 1, seat)
        return (1 + action,) * 2 if self.past == [action, action] else (0, 0)


def bets_the_best_card(observation):
    """The observation begins with the seat (3 bits) and the card (4 bits)."""
    return int(observation["observation"][6])


def test_a_tournament_of_three_seats_gives_the_results_worked_by_hand():
    players = {"bets": bets, "passes": passes, "careful": bets_the_best_card}
    pairs = selfplay.tournament(players, KUHN_3).pairs.set_index(["a", "b"])
    # Alone, bets takes both antes; and passes, alone, gives up its own.
    assert pairs.loc[("bets", "passes"), ["win", "mean_return"]].tolist() == pytest.approx(
        [1, (2 + 1) / 2]
    )
    # Alone, bets loses 2 in the half of all deals where another has the best card, and else wins 2.
    # Alone, careful has it one time in four, and wins 4; else it gives up 1.
    bets_alone, careful_alone = (2 - 2) / 2, 4 / 4 - 3 / 4
    assert pairs.loc[("careful", "bets"), ["win", "draw", "mean_return"]].tolist() == pytest.approx(
        [(1 / 4 + 1 / 2) / 2, 0, (careful_alone - bets_alone) / 2]
    )


def test_a_match_takes_several_opponents_and_tabulates_as_first_moves(shell):
    a, b = (f"tests.arena.test_seats:{name}" for name in ("passes", "bets"))
    code, out, _ = shell("match", b, a, a, "--env", KUHN_3, "--games", 6, "--plot", "plot.png")
    assert code == 0
    assert [line.split()[2] for line in out.splitlines()[1:5]] == ["2.0000"] * 4
    games = selfplay.match(passes, [bets, passes], KUHN_3, 6, keep_moves=True)
    table = records.first_moves(games, KUHN_3)
    assert table[["player", "seat", "action", "losses"]].to_numpy().tolist() == [
        ["a", seat, 0, 2] for seat in range(3)
    ]
    assert "needs two players" in shell("match", a, b, "--env", KUHN_3, "--table=winning-lines")[2]
    assert "give one opponent" in shell("match", "random", "random", "random")[2]


def test_three_seats_lead_with_nash_conv(train, shell):
    run = train({"a": BRIEF, "b": BRIEF}, env=KUHN_3, seeds=2)
    result = selfplay.compare(run)
    assert result.metric == "nash_conv"
    assert result.agents["mean"].tolist() == pytest.approx(
        sorted(run.final.groupby("agent")["nash_conv"].mean())
    )
    assert re.findall("<h2>(.*?)</h2>", write_report(run).read_text())[1] == "NashConv"
    assert "\nNashConv: 2.062500.\nAgainst" in shell("evaluate", "random", "--env", KUHN_3)[1]


def test_an_agent_cannot_take_the_name_of_a_second_rival(train):
    agents = {"a": BRIEF | {"opponents": "rival"}, "A.rival2": BRIEF}
    with pytest.raises(selfplay.SelfplayError, match="is that of a rival of a"):
        train(agents, env=KUHN_3)
    assert len(train(agents).final) == 2


def test_first_moves_are_refused_where_a_seat_may_open_with_several():
    pig = "selfplay/pig-v0"
    games = selfplay.match("random", "random", pig, 20, keep_moves=True)
    with pytest.raises(selfplay.SelfplayError, match="cannot tell their first moves"):
        records.first_moves(games, pig)
    assert len(records.plot(games, pig).axes) == 1


def test_a_team_leads_with_its_own_return_and_nothing_speaks_of_wins(train, shell, capsys):
    env = f"{__name__}:Handshake"
    run = train({"a": BRIEF, "b": BRIEF | {"games": 1}}, env=env, mapped=True, seeds=2)
    result = selfplay.compare(run)
    assert (result.metric, result.agents["mean"][0]) == ("self_play", 2)
    assert 0.75 < selfplay.compare(run, area=True).agents["mean"][0] < 2
    print_summary(run)
    said = [capsys.readouterr().out]
    said.append(re.sub("<img.*?>", "", write_report(run).read_text()))
    for command in (["evaluate"], ["match", "random"], ["match", "random", "--set-size", 500]):
        code, out, _ = shell(*command, "random", "--env", env, "--mapped")
        assert code == 0
        said.append(out)
    said.append(shell("tournament", run.path, "random", "--env", env, "--mapped")[1])
    assert "a earns the most with itself: 2.000" in said[-1]
    assert "With itself: a mean return of +0.7500" in said[2]
    assert not WINNING.findall("\n".join(said))
    games = selfplay.match("random", "random", env, 40, mapped=True)
    assert records.plot(games).axes[0].get_ylabel() == "mean return"
