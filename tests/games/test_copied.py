"""`model = "copy"`."""

import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest

import selfplay
from selfplay.errors import GameError, SelfplayError, SpecError
from selfplay.games.live.episode import Episode
from selfplay_envs.model import OVER
from tests import toys
from tests.runs import assert_same_run


class Forgetful(toys.Nim):
    """A copy is a new game, as with PettingZoo's chess."""

    def __deepcopy__(self, memo):
        twin = Forgetful()
        twin.reset()
        return twin


class Watched(toys.Nim):
    """A copy would go on showing the original's stones."""

    def begin(self):
        self.left, self.shown = self.stones, lambda seat: self.left


class OneHeap(toys.Nim):
    heap = [0]  # noqa: RUF012
    left = property(lambda self: self.heap[0], lambda self, n: self.heap.__setitem__(0, n))


class Slippery(toys.Nim):
    def move(self, seat, action):
        return super().move(seat, 0 if self.random.random() < 1e-6 else action)


class Sealed(toys.Toy):
    """South must match north's move, which it does not see."""

    def shown(self, seat):
        return len(self.past)

    def move(self, seat, action):
        return self.end_if(seat == 1, action == self.past[0])


def copied(env, **options):
    return selfplay.player("random", env, model="copy", **options).game


@pytest.mark.parametrize(
    ("env", "clones"),
    [
        *((each, True) for each in (toys.Nim, toys.Coins, toys.Offset, toys.EarlyExit)),
        *((each, True) for each in (toys.OneBuffer, toys.Nim())),
        *((each, False) for each in (Forgetful, Watched)),
    ],
)
def test_every_state_is_the_live_games_in_any_order(env, clones):
    game, choices, seen = copied(env), random.Random(0), []
    assert game.description["copies"]["clones"] == clones
    live, model = selfplay.player("random", env).game, game.model
    episode, position = Episode(live, live.env), model.position()
    for _ in range(10):
        playing = episode.start(5)
        model.begin(position)
        while playing:
            seen.append((position.state.copy(), episode.mover, episode.position.key))
            choice = choices.randrange(position.count)
            playing = episode.step(episode.position.legal.item(choice))
            model.play(position, choice)
        assert position.mover == OVER and position.returns().tolist() == episode.scores
    choices.shuffle(seen)
    for other in (model, pickle.loads(pickle.dumps(model))):
        assert all(other.key(state, mover) == key for state, mover, key in seen)


def test_facts_come_from_the_sample():
    nim, gifts = copied(toys.Nim).model, copied(toys.Gifts).model
    assert (nim.zero_sum, nim.pays_midgame, nim.greatest_return) == (True, False, 1)
    assert (gifts.zero_sum, gifts.pays_midgame, gifts.greatest_return) == (False, True, 8)


@pytest.mark.parametrize("env", [toys.Nim, Forgetful])
def test_a_search_wins_a_won_game(env):
    games = selfplay.match("alphabeta(depth=7)", "uct(simulations=20)", env, 2, model="copy")
    assert games["result"][0] == "win"


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (toys.Recall, "has chance: with seeds"),
        (Slippery, "draws random numbers"),
        (Sealed, r"seat 1 observes the same after the moves \[\d\] as after \[\d\]"),
        ("classic/rps-v2", "hides something"),
        ("classic/leduc_holdem-v4", "has chance"),
        (OneHeap, "disturb each other"),
    ],
)
def test_refusals(env, message):
    with pytest.raises(GameError, match=message):
        copied(env)


def test_wrong_options():
    with pytest.raises(SpecError, match="choose one"):
        copied(toys.Nim, mapped=True)
    with pytest.raises(SpecError, match="model: should be 'copy'"):
        selfplay.player("random", toys.Nim, model="clone")
    with pytest.raises(GameError, match="mapped = true does"):
        selfplay.player("perfect", toys.Nim, model="copy")


@pytest.mark.parametrize(
    "attempt",
    [
        lambda train: selfplay.player("uct", toys.Nim),
        lambda train: train(
            {"a": {"games": 1, "opponents": "self"}}, env=toys.Nim, engine="compiled"
        ),
    ],
)
def test_a_refusal_names_the_three_ways_to_a_model(attempt, train):
    with pytest.raises(SelfplayError, match=r'model = "copy".*Rules.*openspiel/NAME'):
        attempt(train)


def test_max_moves_ends_an_endless_game():
    games = selfplay.match(
        "uct(simulations=5)", "random", toys.Endless, 2, model="copy", max_moves=7
    )
    assert games["moves"].tolist() == [7, 7]


@pytest.mark.slow
def test_a_league_learns_afterstates_resumes_and_its_agent_plays(train, tmp_path):
    agents = {"a": {"learner": "afterstate", "games": 300, "opponents": "random"}}
    keys = {"env": "tests.toys:Nim", "model": "copy", "evaluation": {"games": 20}}
    run = train(agents, tmp_path / "run", **keys)
    assert_same_run(run, train(agents, tmp_path / "run", resume=True, **keys))
    assert train(agents, engine="aec", **keys).final["win"][0] > 0.7
    (path,) = (tmp_path / "run").rglob("agents/**/*.npz")
    with pytest.raises(SpecError, match="never imports its game"):
        selfplay.match(path, "random", games=1)
    games = selfplay.match(path, "random", toys.Nim, 20, seat=0)
    assert (games["result"] == "win").all()


def test_a_table_plays_from_observations_alone(train):
    agents = {"a": {"learner": "q", "games": 500, "opponents": "random"}}
    agent = train(agents, env=toys.Nim, model="copy", evaluation={"games": 2}).agent("a", 0)
    assert agent.act(np.array([2.0]), {"action_mask": np.int8([1, 1])}, seat=1) == 1


def test_a_search_follows_the_users_own_games():
    player, env = selfplay.player("alphabeta(depth=8)", toys.Nim, model="copy"), toys.Nim()
    for reply in (0, 1, 0):
        env.reset()
        player = copy.deepcopy(player)
        while env.left:
            observation, *_, info = env.last()
            mine = env.seat == 0
            env.step(player.act(observation, info, env=env) if mine else min(reply, env.left - 1))
        assert env.rewards["north"] == 1
    env.reset()
    with pytest.raises(GameError, match="env=env"):
        player.act(env.last()[0], env.last()[-1], seat=0)
    env.left = 99
    with pytest.raises(GameError, match="cannot tell how this position came about"):
        player.act(env.last()[0], env.last()[-1], env=env)


@pytest.mark.slow
def test_chess_is_replayed_and_finds_a_mate():
    player = selfplay.player("alphabeta(depth=1)", "classic/chess-v6", model="copy", max_moves=6)
    assert not player.game.description["copies"]["clones"]
    env = pettingzoo.make("aec", "classic/chess-v6")
    env.reset()
    from pettingzoo.classic.chess import chess_utils

    for move in ("f2f3", "e7e5", "g2g4"):
        board, (observation, *_) = env.unwrapped.board, env.last()
        player.probabilities(observation, env=env)
        seat = int(not board.turn)
        legal = observation["action_mask"].nonzero()[0]
        env.step(next(a for a in legal if chess_utils.action_to_move(board, a, seat).uci() == move))
    env.step(player.act(env.last()[0], env=env))
    assert env.unwrapped.board.is_checkmate()


def test_the_flag(shell):
    arguments = "match", "uct(simulations=5)", "random", "--env", "tests.toys:Nim", "--games", 2
    assert shell(*arguments)[0] != 0
    assert shell(*arguments, "--model", "copy")[0] == 0
