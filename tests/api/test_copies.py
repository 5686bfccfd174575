"""Every public object copies and pickles at any moment, and goes on alike but apart."""

import copy
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pettingzoo
import pytest
from gymnasium.utils import EzPickle

import selfplay
from selfplay import LeagueEnv, SelfplayError
from tests import toys
from tests.own_learners import TableQ

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/fixtures/format-1"
TICTACTOE, KUHN, LEDUC = (f"selfplay/{n}-v0" for n in ("tictactoe", "kuhn_poker", "leduc_poker"))
OUR_GAMES = [TICTACTOE, KUHN, LEDUC, "selfplay/connect_four-v0", "selfplay/mnk-v0"]
TWIN = "classic/tictactoe-v3"


def pickled(original):
    return pickle.loads(pickle.dumps(original))


@pytest.fixture(params=[copy.deepcopy, pickled])
def duplicate(request):
    return request.param


def last_free(observation):
    return int(np.flatnonzero(observation["action_mask"])[-1])


def last_legal(observation, mask):
    return np.flatnonzero(mask)[-1]


class Unseeded(toys.Nim):
    """No seed brings its game back, so only a true copy can go on."""

    dice = None

    def begin(self):
        self.dice = self.dice or random.Random()
        self.left = self.dice.randrange(10, 20)


class Closure(toys.Nim):
    """It cannot be pickled, and its deep copy would show the original's stones."""

    def begin(self):
        self.left = int(self.random.integers(5, 12))
        self.shown = lambda seat: self.left


class Generator(toys.Nim):
    def agent_iter(self, max_iter=None):
        while self.agents:
            yield self.agent_selection


class Irretrievable(toys.Nim, EzPickle):
    def __init__(self):
        toys.Nim.__init__(self)
        EzPickle.__init__(self)

    def begin(self):
        self.left = random.SystemRandom().randrange(100, 100_000)


def make(game):
    return pettingzoo.make("aec", game) if isinstance(game, str) else game()


def sights(game, count):
    """What the mover is given, turn after turn of random games. None marks a new game."""
    env, seen, dice = make(game), [], np.random.default_rng(0)
    while len(seen) < count:
        env.reset(seed=len(seen))
        seen.append(None)
        for agent in env.agent_iter():
            observation, _, terminated, truncated, info = copy.deepcopy(env.last())
            if terminated or truncated:
                break
            seen.append((observation, info, env.possible_agents.index(agent)))
            holder = observation if isinstance(observation, dict) else info
            env.step(int(dice.choice(np.flatnonzero(holder.get("action_mask", [1, 1])))))
    return seen[:count]


def answers(player, seen):
    return [
        (player.probabilities(*sight).tolist(), player.act(*sight)) if sight else player.reset()
        for sight in seen
    ]


def course(env, steps):
    """All that a trainer is told over some steps, from wherever the environment stands."""
    told, dice = [], np.random.default_rng(0)
    for _ in range(steps):
        legal = np.flatnonzero(env.action_masks())
        observation, *rest, info = env.step(dice.choice(legal)) if len(legal) else env.reset()
        told.append((observation.tolist(), rest, info["seat"], info["action_mask"].tolist()))
    return told


def check_player(player, game, duplicate):
    seen = sights(game, 40)
    for start in (0, 4):
        answers(player, seen[:start])
        twin = duplicate(duplicate(player))
        assert answers(twin, seen[start:]) == answers(player, seen[start:])


@pytest.mark.parametrize(
    ("spec", "game", "options"),
    [
        *(
            (spec, TICTACTOE, {})
            for spec in (
                *("random", "offensive", "defensive", "tactical(epsilon=0.3)", "weighted"),
                *("open_lines", "perfect", "minimax(depth=2)", "alphabeta(depth=3)"),
                *("uct(simulations=20)", last_free),
            )
        ),
        ("cfr(iterations=5)", KUHN, {}),
        ("cfr_plus(iterations=5)", KUHN, {}),
        ("random", TWIN, {}),
        ("perfect", toys.Nim, {"mapped": True}),
    ],
)
def test_a_player_s_copy_plays_on_alike(spec, game, options, duplicate):
    check_player(selfplay.player(spec, game, **options), game, duplicate)


@pytest.mark.parametrize(
    ("agent", "game", "options"),
    [
        *(
            ({"learner": learner}, TICTACTOE, {})
            for learner in ("q", "afterstate", "td(value=ntuple(tuples=4, length=4))", "treestrap")
        ),
        ({"learner": TableQ}, KUHN, {}),
        ({"learner": "smooth_uct"}, KUHN, {}),
        ({"learner": "q"}, TWIN, {}),
        ({"learner": "q"}, toys.Recall, {"history": True}),
        ({"learner": "afterstate"}, toys.Nim, {"mapped": True}),
    ],
)
def test_a_saved_agent_s_copy_plays_on_alike(train, agent, game, options):
    agents = {"a": {**agent, "games": 200, "opponents": "random"}}
    run = train(agents, env=game, evaluation={"every": 200}, **options)
    own = {"learner": TableQ} if agent["learner"] is TableQ else {}
    for duplicate in copy.deepcopy, pickled:
        check_player(duplicate(run).agent("a", **own), game, duplicate)


def test_a_copy_of_perfect_never_loses(duplicate):
    player = selfplay.player("perfect")
    answers(player, sights(TICTACTOE, 3))
    assert selfplay.evaluate(duplicate(player).probabilities).loss == 0


def test_a_visitor_s_copy_plays_on_alike(duplicate):
    visitor = selfplay.player(selfplay.player("tactical", TICTACTOE), TWIN)
    check_player(visitor, TWIN, duplicate)


@pytest.mark.parametrize(
    ("game", "opponents", "options"),
    [
        (TICTACTOE, ["perfect", "rival(learner=q)", "uct(simulations=10)", last_free], {}),
        (LEDUC, "random", {}),
        (TWIN, "random", {}),
        ("classic/leduc_holdem-v4", "random", {}),
        pytest.param("classic/chess-v6", "random", {}, marks=pytest.mark.slow),
        ("classic/rps-v2", "random", {"max_moves": 7}),
        (toys.Recall, "rival(learner=q)", {"history": True}),
        (toys.Nim, "perfect", {"mapped": True}),
        (toys.Nim(), "random", {}),
        (toys.Offset, "random", {}),
        (Unseeded, "random", {}),
        (Closure, "random", {}),
        (Generator, "random", {}),
    ],
)
def test_a_league_env_s_copy_goes_on_alike(game, opponents, options, duplicate):
    env = LeagueEnv(game, opponents, seed=0, **options)
    if game is Unseeded:
        env.reset()
    for steps in (1, 2, 3, 10):
        twin = duplicate(duplicate(env))
        assert course(twin, steps) == course(env, steps)
    pd.testing.assert_frame_equal(twin.training, env.training)


@pytest.mark.parametrize("sampler", ["uniform", "hard", "nash"])
def test_a_league_env_s_copy_keeps_its_snapshots(sampler, duplicate):
    env = LeagueEnv(opponents=f"past(sampler={sampler})", seed=0)
    for snapshot in last_legal, "tactical", selfplay.player("offensive"):
        course(env, 9)
        env.add_snapshot(snapshot)
    twin = duplicate(env)
    assert course(twin, 200) == course(env, 200)
    pd.testing.assert_frame_equal(twin.training, env.training)


def test_a_game_that_neither_copies_nor_replays_is_refused(duplicate):
    env = LeagueEnv(Irretrievable, max_moves=4)
    duplicate(env).reset()
    env.reset()
    with pytest.raises(SelfplayError, match="cannot be copied during a game"):
        duplicate(env)


@pytest.mark.parametrize("game", OUR_GAMES)
def test_a_copy_of_our_environment_goes_on_alike(game, duplicate):
    def play_on(env):
        told = []
        for _ in range(30):
            if not env.agents:
                env.reset()
            observation, reward, over, *_ = env.last()
            told.append((observation["observation"].tolist(), reward, over, env.render()))
            env.step(None if over else last_free(observation))
        return told

    env = pettingzoo.make("aec", game, render_mode="ansi")
    env.reset(seed=1)
    env.step(last_free(env.last()[0]))
    assert play_on(duplicate(env)) == play_on(env)


def test_results_keep_their_figures(duplicate):
    evaluation = selfplay.evaluate("tactical")
    twin = duplicate(evaluation)
    assert twin.shortest_loss == evaluation.shortest_loss
    pd.testing.assert_frame_equal(twin.table, evaluation.table)
    live = selfplay.evaluate("random", toys.Nim(), games=20)
    pd.testing.assert_frame_equal(duplicate(live).table, live.table)
    run = selfplay.load_run(STORED / "finished")
    pd.testing.assert_frame_equal(duplicate(run).games, run.games)
    for result in selfplay.compare(run), selfplay.tournament(["random", "tactical"]):
        assert repr(duplicate(result)) == repr(result)
        pd.testing.assert_frame_equal(duplicate(result).pairs, result.pairs)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: selfplay.player("nobody"),
        lambda: selfplay.load_run("nowhere"),
        lambda: selfplay.match("random", "random", toys.Faulty),
        lambda: selfplay.player("random", toys.Recall, mapped=True),
        lambda: selfplay.player("random", toys.Nim, mapped=True, limits={"states": 2}),
    ],
)
def test_an_error_keeps_its_class_and_message(mistake, duplicate):
    with pytest.raises(SelfplayError) as caught:
        mistake()
    twin = duplicate(caught.value)
    assert (type(twin), str(twin)) == (caught.type, str(caught.value))


@pytest.mark.slow
def test_they_go_on_alike_in_another_process():
    player, seen = selfplay.player("tactical(epsilon=0.3)"), sights(TICTACTOE, 30)
    answers(player, seen[:3])
    envs = [LeagueEnv(game, ["random", "past"], seed=0) for game in (LEDUC, TWIN)]
    for env in envs:
        env.add_snapshot(last_legal)
        course(env, 2)
    calls = [(answers, player, seen[3:]), *((course, env, 30) for env in envs)]
    program = (
        "import pickle, sys; calls = pickle.load(sys.stdin.buffer);"
        "print([call(*arguments) for call, *arguments in calls])"
    )
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, input=pickle.dumps(calls), cwd=ROOT, capture_output=True)
    here = [call(*arguments) for call, *arguments in calls]
    assert done.stdout.decode().splitlines()[-1:] == [str(here)], done.stderr.decode()


@pytest.fixture
def threads():
    """Four threads that take turns as often as they can."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(4) as pool:
        yield pool
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("spec", ["perfect", "alphabeta(depth=2)", last_free])
def test_one_player_gives_several_threads_right_answers(spec, threads):
    player, seen = selfplay.player(spec), list(filter(None, sights(TICTACTOE, 300)))
    expected = [player.probabilities(*sight).tolist() for sight in seen]

    def count_mistakes(start):
        mistakes = 0
        for place in np.roll(np.arange(len(seen)), 50 * start).tolist() * 5:
            mistakes += player.probabilities(*seen[place]).tolist() != expected[place]
            mistakes += expected[place][player.act(*seen[place])] == 0
        return mistakes

    assert list(threads.map(count_mistakes, range(4))) == [0] * 4


@pytest.mark.parametrize("game", [TICTACTOE, TWIN])
def test_one_player_plays_matches_in_several_threads(game, threads):
    player = selfplay.player(last_free, game)

    def results(seed):
        return selfplay.match(player, "random", games=40, seed=seed).to_csv()

    assert list(threads.map(results, range(4))) == list(map(results, range(4)))
