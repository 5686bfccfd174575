"""Live games of more seats, of simultaneous moves, and of a common return."""

import copy
import json
from functools import partial

import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from pettingzoo.utils import turn_based_aec_to_parallel

import selfplay
from selfplay.errors import GameError
from selfplay.games.checks.first_look import vetted
from selfplay.games.live.episode import Episode
from selfplay.options import Limits
from selfplay.specs.checkup import check_game
from selfplay.specs.games import GameOptions, env_spec, make_game
from tests import toys


def game_of(env, **options):
    return make_game(env_spec(env), GameOptions(**options))


class Pennies(pettingzoo.ParallelEnv):
    """Twice, `even` is paid for a match. It shows the last moves in a buffer that it reuses."""

    possible_agents = ("odd", "even")

    def observation_space(self, agent):
        return spaces.Box(-1, 1, (2,), np.int64)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.round, self.shown = list(self.possible_agents), 0, np.full(2, -1)
        return dict.fromkeys(self.agents, self.shown), {}

    def pay(self, actions):
        gain = 1 if actions["odd"] == actions["even"] else -1
        return {"odd": -gain, "even": gain}

    def step(self, actions):
        self.shown[:], self.round = list(actions.values()), self.round + 1
        over = dict.fromkeys(self.agents, self.round == 2)
        return dict.fromkeys(self.agents, self.shown), self.pay(actions), over, {}, {}


def test_nothing_tells_a_seat_the_other_move_of_its_round():
    game, sights = game_of(Pennies), []
    for first in (0, 1):
        episode = Episode(game, game.env)
        episode.start(0)
        for action in (1, 1, first):
            episode.step(action)
        shown = episode.views[1][0].tolist(), episode.scores.copy(), episode.totals()
        sights.append((episode.mover, episode.position.key, *shown))
        twin = copy.deepcopy(episode)
        assert not twin.step(1)
        assert twin.scores == [-2 * first, 2 * first]
    assert sights[0] == sights[1]
    assert sights[0][2:] == ([1, 1], [-1, 1], (-1, 1))


def test_a_map_would_show_the_moves_and_is_refused():
    with pytest.raises(GameError, match="move at once"):
        game_of(Pennies, mapped=True)
    facts, problems = check_game(game_of(Pennies), 20, Limits())
    assert facts["turns"].startswith("simultaneous") and not problems


class Relay(Pennies):
    """Each round pays everyone its number, present or not. `d` never plays."""

    possible_agents = "abcd"
    rounds = ("ab", "b", "cb", "ac", "")

    def reset(self, seed=None, options=None):
        self.agents, self.round = list(self.rounds[0]), 0
        return dict.fromkeys(self.agents, np.zeros(2, int)), {}

    def step(self, actions):
        assert list(actions) == self.agents
        self.round += 1
        self.agents = list(self.rounds[self.round])
        left = {agent: agent not in self.agents for agent in actions}
        paid = {agent: self.round * (seat + 1) for seat, agent in enumerate("abcd")}
        return dict.fromkeys(self.agents, np.zeros(2, int)), paid, left, {}, {}


@pytest.mark.parametrize("rewards", ["last", "step"])
def test_agents_may_leave_join_and_return(rewards):
    game = vetted(game_of(Relay, rewards=rewards))
    episode, movers = Episode(game, game.env), ""
    playing = episode.start(0)
    while playing:
        movers += "abcd"[episode.mover]
        playing = episode.step(0)
    assert (movers, episode.scores) == ("abbcbac", [10, 20, 30, 40])


class OldReset(Pennies):
    def reset(self, seed=None, options=None):
        return super().reset()[0]


class Stranger(Pennies):
    def pay(self, actions):
        return {"Odd": 1}


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (OldReset, r"reset must return \(observations, infos\)"),
        (Stranger, "'Odd' plays or is paid, so list it"),
        (partial(toys.Nim, possible_agents=list(range(33))), "1 to 32 players.* has 33"),
    ],
)
def test_refusals(env, message):
    with pytest.raises(GameError, match=message):
        selfplay.evaluate("random", env, games=2)


def test_a_parallel_env_may_be_registered_or_already_made():
    pettingzoo.register("parallel", "tests/pennies-v0", entry_point=Pennies)
    try:
        for env in ("tests/pennies", Pennies()):
            assert selfplay.match(lambda _: 0, lambda _: 0, env, games=2).reward.tolist() == [-2, 2]
    finally:
        del pettingzoo.parallel_registry["tests/pennies-v0"]
    assert "simultaneous" not in game_of(turn_based_aec_to_parallel(toys.Nim())).description


class Three(toys.Toy):
    """In rotation, take one or two of four stones. The last stone wins."""

    action_spaces = (spaces.Discrete(2),) * 3

    def __init__(self):
        super().__init__(possible_agents=["a", "b", "c"])

    def shown(self, seat):
        return sum(self.past) + len(self.past)

    def move(self, seat, action):
        self.seat = (seat + 1) % 3
        if self.shown(seat) < 4:
            return 0, 0, 0
        self.done = {0, 1, 2}
        return [2 if each == seat else -1 for each in range(3)]


def test_three_seats_are_mapped_and_checked():
    # Random games last two moves (1/4), three (5/8) or four (1/8).
    result = selfplay.evaluate("random", Three, mapped=True)
    wins = result.table.query("opponent == 'random'").win
    assert result.exact and wins.tolist() == pytest.approx([1 / 8, 1 / 4, 5 / 8])
    facts, problems = check_game(game_of(Three), 20, Limits())
    assert facts["turns"].startswith("in rotation") and facts["zero-sum"] == "yes"
    assert facts["can be mapped"].startswith("yes") and not problems


class Paying(toys.Toy):
    """Four moves, paid by `pay(moves so far)`."""

    def move(self, seat, action):
        self.end_if(len(self.past) == 4, seat)
        return self.pay(self.past)


@pytest.mark.parametrize(
    ("pay", "alike"),
    [
        (lambda past: (past[-1],) * 2, True),
        (lambda past: (past[0] * [1, 0, 0, -1][len(past) - 1],) * 2, True),  # won, then lost
        (lambda past: [(past[0], 0), (0, past[0])][len(past) % 2], True),  # one after the other
        (lambda past: [(1, -1), (-1, 1)][len(past) % 2], False),  # a contest that ends level
        (lambda past: (0.5 * (len(past) == 4),) * 2, False),  # always drawn
        (lambda past: (1, past[-1]), False),
        (lambda past: (0, 0), False),
    ],
)
def test_the_first_look_finds_whether_all_are_paid_alike(pay, alike):
    assert vetted(game_of(partial(Paying, pay=pay))).sides.is_cooperative == alike


def test_the_default_learner_learns_from_a_teams_reward(train):
    env = partial(Paying, pay=lambda past: (sum(past) * (len(past) == 4),) * 2)
    run = train({"a": {"games": 2000, "opponents": "self"}}, env=env, seeds=1)
    assert run.final["self_play"].item() == 4


@pytest.mark.parametrize(
    ("env", "seats", "alike"),
    [
        ("classic/texas_holdem-v4(num_players=3)", 3, False),
        ("classic/hanabi-v5", 2, True),
        ("mpe2.simple_adversary_v3:parallel_env(max_cycles=3)", 3, False),
        ("mpe2.simple_speaker_listener_v4:parallel_env(max_cycles=3)", 2, True),
    ],
)
def test_leagues_run_on_published_games(tmp_path, env, seats, alike):
    agents = {"a": {"learner": "q", "games": 10, "opponents": ["self", "random"]}}
    league = {"env": env, "seeds": 1, "evaluation": {"every": 10, "games": 6}, "agents": agents}
    run = selfplay.run_league(league, out=tmp_path, jobs=1, report=False)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["seats"], manifest["paid_alike"]) == (seats, alike)
    assert (len(manifest["reading"]["sides"]["seats"]) == 1) == alike
    assert run.agent("a", seed=0).game.sides.is_cooperative == alike
    assert np.isnan(run.final.win.item()) == alike


class Solitaire(toys.Toy):
    """One seat makes three moves, and is paid each one's number."""

    def __init__(self):
        super().__init__(possible_agents=["north"])

    def move(self, seat, action):
        self.seat, self.done = 0, {0} if len(self.past) == 3 else set()
        return (action,)


def test_a_game_of_one_seat_is_learned_and_judged(train):
    agent = {"a": {"learner": "q(epsilon=1)", "games": 300, "opponents": "self"}}
    run = train(agent, env=Solitaire, evaluation={"every": 300, "games": 10})
    assert run.final["self_play"].tolist() == [3]
    assert selfplay.match(run.agent("a", 0), "random", Solitaire, 4)["reward"].tolist() == [3] * 4
