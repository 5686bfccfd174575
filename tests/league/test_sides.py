"""Training by side: teams, partners and unlike roles."""

import numpy as np
import pytest

import selfplay

TEAMS = {"env": "selfplay/kuhn_poker-v0(players=4)", "limits": {"states": 9}, "log_games": True}
TEAMS |= {"sides": {"even": [0, 2], "odd": [1, 3]}, "evaluation": {"every": 999, "games": 4}}
ROLES = TEAMS | {"sides": {"pair": [0, 1], "third": [2], "fourth": [3]}}
SEATS = ["opponent", "opponent_2", "opponent_3"]


def agent(opponents, **keys):
    return {"learner": "q", "games": 200, "opponents": opponents, **keys}


def line_ups(run, name="a"):
    games = run.games[run.games["agent"] == name]
    return set(games[["seat", *SEATS]].itertuples(index=False, name=None))


def test_an_agent_holds_its_whole_side_and_the_other_side_draws_one_opponent(train):
    run = train({"a": agent(["random", "rival"], side="odd")}, **TEAMS)
    assert line_ups(run) == {(1, other, "self", other) for other in ("random", "rival")}
    assert set(run.training["side"]) == {"odd"} and run.training["wins"].sum() > 0
    assert (run.agent("a").seats, run.agent("a.rival").seats) == ((1, 3), (0, 2))


def test_partners_take_the_other_seats_of_its_side(train):
    run = train({"a": agent("past(keep=2)", side=0, partners=["random", "rival"])}, **TEAMS)
    partners = "random (partner)", "rival (partner)"
    assert line_ups(run) == {(seat, "past", each, "past") for seat in (0, 2) for each in partners}
    assert run.agent("a.rival2").seats == (0, 2)


@pytest.mark.parametrize("key", ["opponents", "partners"])
def test_with_one_side_either_key_names_the_partners(train, key):
    agents = {"a": {"learner": "q", "games": 50, key: "random", "seat": 1}}
    run = train(agents, **TEAMS | {"sides": "together"})
    assert line_ups(run) == {(1, "random", "random", "random")}


def test_each_unlike_side_goes_to_an_agent_that_has_learned_it(train):
    names = {"pair": "a", "third": "b", "fourth": "c"}
    agents = {n: agent([o for o in "abc" if o != n], side=side) for side, n in names.items()}
    run = train(agents, rounds=2, cross_play=False, **ROLES)
    assert line_ups(run) == {(0, "self", "b", "c")} and line_ups(run, "c") == {(3, "a", "a", "b")}
    with pytest.raises(selfplay.SelfplayError, match="none has learned side fourth"):
        train(agents | {"a": agent("b", side="pair")}, **ROLES)
    with pytest.raises(selfplay.SelfplayError, match="has not learned the side that it would"):
        train(agents | {"d": agent(["a", "b", "c"], side="third")}, **ROLES)


@pytest.mark.parametrize(("partners", "seats"), [(None, {1, 3}), ("random", {1})])
def test_a_league_env_moves_for_its_whole_side_unless_it_has_partners(partners, seats):
    options = {key: TEAMS[key] for key in ("env", "sides")}
    env = selfplay.LeagueEnv(side="odd", partners=partners, seed=0, **options)
    seen = []
    for _ in range(20):
        (_, info), is_over = env.reset(), False
        seen.append(set())
        while not is_over:
            seen[-1].add(info["seat"])
            _, _, is_over, _, info = env.step(int(np.argmax(info["action_mask"])))
    assert {len(each) for each in seen} == {len(seats)} and set().union(*seen) == {1, 3}


def test_a_forfeit_loses_the_game_for_the_whole_side():
    env = selfplay.LeagueEnv(seed=0, **{key: TEAMS[key] for key in ("env", "sides")})
    env.reset()
    assert env.step(99)[1] < 0 and env.training["losses"].sum() == 1
