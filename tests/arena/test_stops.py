"""Pausing, draining and cutting, and line-ups by side."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from selfplay.arena.arena import Arena
from selfplay.arena.recorder import AGENT
from selfplay.arena.roster import Roster
from selfplay.arena.selection import arena_for, choose_engine, equip
from selfplay.games.checks.first_look import vetted
from selfplay.games.random import Random
from selfplay.games.turn import LOSS, WIN
from selfplay.notation import Spec
from selfplay.players.batched import BatchFunctionPolicy
from selfplay.players.uniform import Uniform
from selfplay.specs.games import GameOptions, make_game
from selfplay.training import collector
from selfplay.training.collector import Collector
from tests.learners.training import game_of


class Givers(ParallelEnv):
    """Each round, every seat is paid the number that it names."""

    possible_agents = ("a", "b", "c", "d")

    def __init__(self, rounds=3):
        self.rounds, self.metadata = rounds, {}

    def observation_space(self, agent):
        return Box(0, np.inf, (1,))

    def action_space(self, agent):
        return Discrete(4)

    def _seen(self):
        return {agent: np.float32([self.round]) for agent in self.possible_agents}

    def reset(self, seed=None, options=None):
        self.agents, self.round = list(self.possible_agents), 0
        return self._seen(), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.round += 1
        over = dict.fromkeys(self.agents, self.round == self.rounds)
        self.agents = [] if self.round == self.rounds else self.agents
        return self._seen(), actions, over, dict.fromkeys(over, False), {a: {} for a in over}


def givers(sides, **options):
    return make_game(Spec("Givers", options, Givers), GameOptions(sides=sides))


def naming(number, game, lanes=1):
    return BatchFunctionPolicy("", lambda view: np.full(len(view.seat), number), game, lanes)


def training_arena(game, agent, other):
    arena = Arena(game, agent, "random", Random(0), Random(1), recording=True)
    arena.line_up([Roster(game.seats, other)], [1])
    equip(arena, choose_engine(game, [agent, other]), [agent, other], pauses=True)
    return arena


def play_to(collecting, **totals):
    while not collecting.has_reached(**totals):
        collecting.collect(**totals)


def test_the_agent_holds_its_whole_side_and_gets_its_mean_return():
    game = givers([[0, 3], [1, 2]])
    arena = arena_for(game, naming(3, game), [naming(1, game)], "alternate", Random(0), 1, True)
    arena.play(2)
    records = arena.recorder.take()
    assert records["side"].tolist() == records["seat"].tolist() == [0, 1]
    assert records["reward"].tolist() == [9, 9] and records["other_reward"].tolist() == [3, 3]
    assert records["roster"].tolist() == [[0, 0, AGENT], [AGENT, 0, 0]]
    assert records["result"].tolist() == [WIN, WIN] and arena.steps == 6


def test_partners_fill_the_agents_side_and_have_their_own_tally():
    game = givers([[0, 2], [1, 3]])
    actors = agent, partner, other = [naming(number, game) for number in (3, 0, 2)]
    arena = Arena(game, agent, 1, Random(0), Random(1), recording=True)
    rosters = [Roster(4, other), Roster(4, partner)]
    arena.line_up(rosters, [1, 0], partners=[0, 1])
    equip(arena, choose_engine(game, actors), actors)
    arena.play(40)
    records = arena.recorder.take()
    assert set(records["seat"]) == {1, 3} and set(records["reward"]) == {4.5}
    assert [roster.results[..., LOSS].sum() for roster in rosters] == [40, 40]


def test_a_deal_is_the_same_from_both_sides():
    game = game_of("leduc_poker")
    caller = naming(1, game, lanes=8)
    arena = arena_for(game, caller, [caller], "alternate", Random(0), recording=True, deals=5)
    arena.play(200)
    rewards = arena.recorder.take()["reward"].reshape(-1, 2)
    assert not rewards.sum(axis=1).any() and set(rewards[:, 0]) == {-1, 0, 1}


@pytest.mark.parametrize("lanes", [1, 8])
def test_play_stops_at_an_exact_count_of_steps_and_cut_games_are_in_no_result(lanes):
    game = givers("alone", rounds=50)
    arena = training_arena(game, naming(1, game, lanes), Uniform())
    play_to(Collector(arena, []), steps=430)
    assert (arena.steps, arena.games, arena.is_drained) == (430, 8, False)
    arena.cut(0)
    assert arena.is_drained and arena.rosters[0].results[..., :3].sum() == arena.games == 8


def test_long_games_drain_soon_and_still_reach_their_end(monkeypatch):
    monkeypatch.setattr(collector, "_SLOW_MOVES", 4 * 200)  # of four seats
    monkeypatch.setattr(collector, "_FEWEST_STEPS", 1)
    game = vetted(givers("alone", rounds=100))
    arena = training_arena(game, naming(1, game, 64), Uniform())
    collecting, drains = Collector(arena, []), [0]
    while arena.games < 10:
        collecting.collect(games=10)
        drains += [arena.steps] if arena.is_drained else []
    assert drains[1] <= 200 + 100 and max(np.diff(drains)) <= 2 * 200 + 100
    assert arena.recorder.take()["moves"].tolist() == [400] * 10


@pytest.mark.parametrize("lanes", [1, 8])
def test_pauses_by_the_clock_change_nothing(lanes, monkeypatch):
    def games(moment):
        monkeypatch.setattr(collector, "MOMENT", moment)
        game = game_of("connect_four")
        agent = BatchFunctionPolicy("", lambda view: view.mask.argmax(axis=1), game, lanes)
        arena = training_arena(game, agent, Uniform())
        play_to(Collector(arena, []), steps=3000)
        return arena.recorder.take()

    np.testing.assert_equal(games(0), games(100))
