"""`openspiel/NAME`, with OpenSpiel itself as the oracle."""

import copy
import math
import pickle
import random
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import open_spiel.python.games  # noqa: F401  (registers those written in Python)
import pettingzoo
import pyspiel
import pytest
from pettingzoo.test import api_test, seed_test

import selfplay
from selfplay.errors import SpecError
from selfplay.evaluation.ladder import rungs_of
from selfplay.games.graphs.size import tree_exceeds
from selfplay_envs import openspiel
from selfplay_envs.model import CHANCE, OVER
from selfplay_envs.openspiel.loading import load_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def make(name, **options):
    return pettingzoo.make("aec", f"openspiel/{name}", **options)


def game_of(name, **options):
    return selfplay.player("random", f"openspiel/{name}", **options).game


@pytest.mark.parametrize("name", ["kuhn_poker", "connect_four", "goofspiel", "tiny_hanabi"])
def test_the_official_tests(name, capsys):
    api_test(make(name), 30)
    seed_test(lambda: make(name), 20)
    assert make(name, render_mode="rgb_array").render().shape[2] == 3


@pytest.mark.parametrize(
    "name", ["othello", "leduc_poker", "backgammon", "tiny_bridge_2p", "hanabi"]
)
def test_a_model_goes_as_openspiel_does(name):
    model, choices = load_model(name, {}), random.Random(0)
    position, state = model.position(), pyspiel.load_game(name).new_initial_state()
    remembers = name in ("leduc_poker", "tiny_bridge_2p")
    while position.mover != OVER:
        legal = position.legal[: position.count]
        if position.mover == CHANCE:
            model.odds(position.state, legal, position.odds)
            assert dict(zip(legal, position.odds, strict=False)) == dict(state.chance_outcomes())
            assert (np.diff(legal) > 0).all()
        else:
            assert (position.mover, list(legal)) == (state.current_player(), state.legal_actions())
            planes = model.observation(position, position.mover)["observation"]
            planes = np.moveaxis(planes, -1, 0) if planes.ndim == 3 else planes
            tensor = state.information_state_tensor if remembers else state.observation_tensor
            assert planes.ravel().tolist() == tensor()
        choice = choices.randrange(position.count)
        state.apply_action(legal[choice])
        model.play(position, choice)
        assert position.returns().tolist() == state.returns()
    assert state.is_terminal()


def test_declared_facts():
    def facts(name):
        model = load_model(name, {})
        names = "zero_sum paid_alike pays_midgame perfect_information has_chance has_stakes"
        return {fact for fact in names.split() if getattr(model, fact)}, model.greatest_return

    assert facts("connect_four") == ({"zero_sum", "perfect_information"}, 1)
    assert facts("kuhn_poker") == ({"zero_sum", "has_chance", "has_stakes"}, 2)
    assert facts("hanabi") == ({"paid_alike", "pays_midgame", "has_chance", "has_stakes"}, 25)
    assert facts("oshi_zumo") == ({"zero_sum"}, 1)  # OpenSpiel calls its information perfect
    assert game_of("connect_four").model.observation_shape == (6, 7, 3)
    assert game_of("kuhn_poker(players=2)").is_same(game_of("kuhn_poker"))
    assert not game_of("hex(board_size=5)").is_same(game_of("hex(board_size=5, swap=true)"))


@pytest.mark.parametrize("name", ["goofspiel", "matrix_rps", "oshi_zumo"])
def test_a_rounds_moves_are_hidden(name):
    seen = set()
    for action in range(3):
        env = make(name, render_mode="ansi")
        env.reset(seed=0)
        env.step(action)
        assert env.agent_selection == "player_1" and env.last()[0].state is None
        seen.add((env.last()[0]["observation"].tobytes(), env.render(), env.position.key))
    assert len(seen) == 1


def chancy_policy(seed):
    def probabilities(planes, legal):
        numbers = np.random.default_rng([seed, zlib.crc32(np.float32(planes).tobytes())])
        return numbers.dirichlet(np.ones(len(legal)))

    return probabilities


def table_of(game, probabilities):
    table, states = {}, [game.new_initial_state()]
    while states:
        state = states.pop()
        if state.current_player() >= 0 and state.information_state_string() not in table:
            legal = state.legal_actions()
            weights = probabilities(state.information_state_tensor(), legal)
            table[state.information_state_string()] = list(zip(legal, weights, strict=True))
        states += map(state.child, state.legal_actions())
    return table


@pytest.mark.parametrize(
    ("name", "uniform"),
    [
        ("kuhn_poker(players=3)", 2.0625),
        ("leduc_poker(suit_isomorphism=True)", 4.747222222),
        ("sheriff", 3.1875),
        ("tiny_hanabi", 3.888888889),
        ("liars_dice(dice_sides=3)", None),
    ],
)
def test_nash_conv_is_openspiels(name, uniform):
    peer, env, probabilities = pyspiel.load_game(name), f"openspiel/{name}", chancy_policy(0)
    uniform = uniform or pyspiel.nash_conv(peer, pyspiel.UniformRandomPolicy(peer))
    assert selfplay.evaluate("random", env).nash_conv == pytest.approx(uniform, abs=1e-9)

    def player(observation):
        answer, legal = np.zeros(peer.num_distinct_actions()), observation["action_mask"].nonzero()
        answer[legal] = probabilities(observation["observation"], legal[0])
        return answer

    theirs = pyspiel.nash_conv(peer, table_of(peer, probabilities))
    assert selfplay.evaluate(player, env).nash_conv == pytest.approx(theirs, abs=1e-9)


def test_a_simultaneous_game_is_judged_exactly():
    assert selfplay.evaluate("random", "openspiel/matrix_rps").nash_conv == 0
    assert selfplay.evaluate(lambda observation: 0, "openspiel/matrix_rps").nash_conv == 2


def test_a_large_game_is_known_without_listing_it():
    model = load_model("tic_tac_toe", {})  # 549,946 histories
    assert tree_exceeds(model, 200_000) and not tree_exceeds(model, 549_946)


def test_old_states_stay_valid_and_few_objects_are_kept():
    model, choices = load_model("connect_four", {}), random.Random(0)
    model.cache.simulator.capacity = 8
    position, seen = model.position(), []
    for _ in range(20):
        model.begin(position)
        while position.mover != OVER:
            seen.append((position.state.copy(), position.mover, position.key))
            model.play(position, choices.randrange(position.count))
    choices.shuffle(seen)
    for other in (model, pickle.loads(pickle.dumps(model))):
        assert all(other.key(state, mover) == key for state, mover, key in seen)
    assert len(model.cache) <= 16


def test_threads_share_a_model():
    def play(seed):
        return selfplay.match("random", "random", "openspiel/hex", 2, seed=seed, keep_moves=True)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as threads:
            together = list(threads.map(play, range(3)))
    finally:
        sys.setswitchinterval(interval)
    assert all(games.equals(play(seed)) for seed, games in enumerate(together))


def test_a_copy_of_an_environment_goes_on_alone():
    env = make("backgammon")
    env.reset(seed=3)

    def go_on(env):
        for _ in range(10):
            env.step(env.last()[0]["action_mask"].argmax())
        return env.last()[0]["observation"].tolist()

    go_on(env)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert go_on(env) == go_on(twins[0]) == go_on(twins[1])


def test_an_agent_is_the_same_under_both_engines_and_plays_when_saved(train):
    agents = {"a": {"learner": "q", "games": 200, "opponents": "self"}}
    runs = [train(agents, env="openspiel/kuhn_poker", engine=each) for each in ("auto", "aec")]
    assert [run.manifest["engine"] for run in runs] == ["compiled", "aec"]
    assert all(0 < run.final["exploitability"][0] < 1 for run in runs)
    agent, env = runs[0].agent("a", 0), make("kuhn_poker")
    assert selfplay.evaluate(agent).exploitability == runs[0].final["exploitability"][0]
    assert agent.act(dict(env.last()[0])) in (0, 1)


def test_a_search_sees_a_win_in_the_users_own_loop():
    env = make("connect_four")
    for action in (0, 6, 0, 6, 0, 5):
        env.step(action)
    player = selfplay.player("alphabeta(depth=2)", "openspiel/connect_four")
    assert player.act(env.last()[0], env=env) == 0


def test_a_game_within_a_game():
    misere = game_of("misere(game=nim(pile_sizes='1;2'))")
    assert (
        misere.graph.scores[misere.graph.movers == OVER].sum(axis=0).tolist()
        == (-game_of("nim(pile_sizes='1;2')").graph.scores.sum(axis=0)).tolist()
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("kuhn_pokr", "did you mean 'kuhn_poker'"),
        ("kuhn_poker(player=3)", "did you mean 'players'"),
        ("kuhn_poker(players='3')", "players should be a whole number"),
        ("kuhn_poker(players=99)", "OpenSpiel cannot make kuhn_poker"),
        ("hanabi(players=7)", "OpenSpiel cannot make hanabi"),  # it aborts
        ("mnk(m=0)", "ends before anybody moves"),
        ("pig(diceoutcomes=0)", "check its options"),
        ("chat_game", r"declares 2 actions, and offers \[0, 1, 2, 3"),
        ("catch", "seats one player"),
        ("tarok", "does not state its chances"),
        ("cribbage", "gives no tensor"),
        ("mfg_garnet", "mean-field"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(SpecError, match=message):
        game_of(name)


def test_the_registry_has_each_game_that_qualifies():
    assert [
        kind.short_name
        for kind in pyspiel.registered_games()
        if kind.default_loadable
        and kind.max_num_players > 1
        and kind.chance_mode != kind.ChanceMode.SAMPLED_STOCHASTIC
        and (kind.provides_information_state_tensor or kind.provides_observation_tensor)
    ] == openspiel.NAMES


def test_openspiel_is_imported_only_for_its_games_and_missed_by_name():
    script = """
import sys, pettingzoo, selfplay_envs
assert "pyspiel" not in sys.modules and "numba" not in sys.modules
sys.modules["pyspiel"] = None
pettingzoo.make("aec", "openspiel/hex")
"""
    failed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "install selfplay-league with [openspiel]" in failed.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", ["python_kuhn_poker", "nim(pile_sizes='2;3')", "matrix_bos"])
def test_the_graph_agrees_with_the_model(name):
    game = game_of(name)
    graph, model = game.graph, game.model
    for node, state in enumerate(graph.states):
        assert graph.movers[node] == model.mover(state)
        assert graph.keys[node].tolist() == [model.key(state, seat) for seat in (0, 1)]
        assert graph.scores[node].tolist() == [model.score(state, seat) for seat in (0, 1)]
    shown = np.zeros((2, math.prod(model.observation_shape)), np.float32)
    for node in [*np.flatnonzero(graph.movers >= 0)] * 2:  # the second time, from memory
        for seat in (0, 1):
            graph.observe(np.array([node]), seat, shown[0])
            model.observe(graph.states[node], seat, shown[1])
            assert np.array_equal(*shown)


def test_a_declared_tensor_that_is_missing_gives_way_to_the_other():
    state = pyspiel.load_game("python_dynamic_routing").new_initial_state()
    shown = make("python_dynamic_routing").last()[0]["observation"]
    assert shown.ravel().tolist() == state.observation_tensor(0)


def test_the_limit_counts_histories():
    assert game_of("kuhn_poker", limits={"states": 58}).graph
    assert not game_of("kuhn_poker", limits={"states": 57}).graph


def test_transpositions_meet_in_the_graph():
    theirs, ours = "openspiel/mnk(m=3, n=2, k=3)", "selfplay/mnk-v0(m=2, n=3, k=3)"
    sizes = [len(selfplay.player("random", env).game.graph.movers) for env in (theirs, ours)]
    assert sizes[0] == sizes[1]
    exploitability = selfplay.evaluate("random", ours).exploitability
    assert selfplay.evaluate("random", theirs).exploitability == pytest.approx(exploitability)


def test_a_game_that_runs_in_python_has_a_short_ladder():
    assert rungs_of(game_of("connect_four"))[-1] == "uct(simulations=100)"


def test_a_game_that_outlasts_its_declared_length_is_played_to_its_end():
    games = selfplay.match("random", "random", "openspiel/hex(board_size=2, swap=true)", 300)
    assert games["moves"].max() == 5  # OpenSpiel declares 4, which leaves out the swap
    assert "draw" not in set(games["result"])


def test_a_stack_of_planes_is_known_to_have_its_channels_last():
    model = load_model("xiangqi", {})
    assert model.channels_last and model.observation_shape[:2] == (10, 9)
