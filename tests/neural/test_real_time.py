"""Truncation, continuous and composite actions, memory, central critics and pictures."""

import pickle

import numpy as np
import pytest

import selfplay
from selfplay.algorithms.neural.trajectories import States
from selfplay.api.players import choose_game
from selfplay.errors import SpecError
from selfplay.games.checks.first_look import vetted
from selfplay.games.flat import View
from selfplay.players.network_evaluator import network_of
from selfplay.players.player import Player
from tests.learners.training import make_learner, play
from tests.neural.games import Aim, Cue, Dials, MaskedSpot, Signal, Spot, Switches, Wages
from tests.runs import assert_same_run

QUICK = {"n_steps": 128, "batch_size": 64, "n_epochs": 4, "learning_rate": 0.005}
SMALL = "n_steps=64, batch_size=32, lanes=4"
KEYS = {"sides": "together", "evaluation": {"every": 1000, "games": 4}}


def trained(name, env, games, game_options=None, **options):
    game = vetted(choose_game({"name": env, **(game_options or {})}, [], {"sides": "together"}))
    learner = make_learner(name, game, **options)
    play(game, learner, learner, games, engine="aec")
    return learner


def as_player(learner):
    return Player("trained", learner.policy(), learner.game, 0)


def mean_return(player, env, games=20):
    """In a user's own loop."""
    total = 0
    for seed in range(games):
        (seen, _), _ = env.reset(seed), player.reset()
        while env.agents:
            actions = {name: player.act(seen[name], seat=seat) for seat, name in enumerate("ab")}
            seen, rewards, *_ = env.step(actions)
            total += rewards["a"]
    return total / games


@pytest.mark.parametrize("name", ["mmd", "ppo", "dqn"])
@pytest.mark.parametrize(("truncates", "value"), [(True, 2), (False, 1.5)])
def test_a_time_limit_is_bootstrapped_and_an_ending_is_not(name, truncates, value):
    """With a discount of a half, v = 1 + v / 2, or v = 1 + v / 3 if each third round ends it."""
    options = {"batch_size": 16, "target_rate": 0.5} if name == "dqn" else QUICK | {"gae_lambda": 0}
    learner = trained(name, Wages, 800, {"truncates": truncates}, gamma=0.5, **options)
    view = View(np.zeros((1, 2), "f"), np.ones((1, 2), bool), np.array([0]), None)
    assert learner.policy().appraise(view)[1].item() == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize("name", ["mmd", "ppo"])
def test_continuous_actions_find_their_mark_in_an_uneven_box(name):
    player = as_player(trained(name, Aim, 3000, **QUICK | {"learning_rate": 0.002, "n_epochs": 2}))
    for cue, best in zip(np.eye(2, dtype="f"), Aim.best, strict=True):
        assert player.act(cue, seat=0) == pytest.approx(best, abs=0.5)


def test_composite_actions_are_learned_part_by_part():
    assert mean_return(as_player(trained("mmd", Switches, 1500, **QUICK)), Switches()) == 1


@pytest.mark.parametrize("name", ["dqn", "q"])
def test_a_learner_without_continuous_actions_says_which_have_them(name, train):
    with pytest.raises(SpecError, match="use mmd or ppo"):
        train({"a": {"learner": name, "games": 1, "opponents": "self"}}, env=Aim, **KEYS)


@pytest.mark.parametrize(("network", "remembers"), [("gru(hidden=16)", True), ("mlp", False)])
@pytest.mark.slow
def test_only_a_gru_remembers_a_cue(network, remembers):
    learner = trained("ppo", Cue, 700, {"rounds": 5}, network=network, **QUICK)
    player = pickle.loads(pickle.dumps(as_player(learner)))
    assert (mean_return(player, Cue(5), 40) == 1) == remembers


def test_a_recurrent_state_never_crosses_games():
    learner = trained("ppo", Cue, 30, {"rounds": 3}, network="gru(hidden=4)", n_steps=512, lanes=3)
    steps = learner.take_trajectories()
    is_first = ~np.isin(np.arange(len(steps.state)), steps.following)
    assert is_first.sum() == 60
    assert (steps.states.hidden[steps.state].any(1) == ~is_first).all()


def test_a_central_critic_is_the_default_for_unlike_partners_and_sees_what_they_see():
    learner = trained("ppo", Signal, 1000, **QUICK)
    assert learner.options.critic == "central" and len(learner.network.roles) == 2
    blind, central = np.zeros((2, 2), "f"), np.float32([[1, 0, 0, 0], [0, 1, 0, 0]])
    states = States(blind, np.ones((2, 2), bool), np.array([1, 1]), blind[:, :0], central)
    assert learner.infer(states)[1] == pytest.approx([1, 5], abs=0.2)


@pytest.mark.parametrize(("env", "size"), [(Spot, 32 * 43 * 3), (MaskedSpot, 35 * 45)])
def test_pictures_are_shrunk_and_kept_as_bytes(env, size):
    learner = trained("ppo", env, 300, n_steps=64, batch_size=32)
    inputs = learner.rollout.batch.inputs
    assert (inputs.dtype, inputs.shape[1]) == (np.uint8, size)
    assert mean_return(as_player(learner), env()) == 1


@pytest.mark.parametrize("sliding", [False, True])
def test_a_batched_function_gives_composite_actions_in_their_own_form(sliding):
    @selfplay.batched(lanes=4)
    def highest(view):
        if sliding:
            return [(cue, 3, np.float32([2.5])) for cue in view.mask[:, 0].argmax(1)]
        return [(cue, 3) for cue in view.mask.argmax(1) // 3]

    games = selfplay.match(
        highest, highest, {"name": Dials, "sliding": sliding}, 12, sides="together"
    )
    assert (games.reward == 6).all()


@pytest.mark.parametrize(
    ("env", "options", "fix"),
    [
        (Cue, {"network": "gru(hidden=4)"}, "no gru"),
        (Dials, {"by_parts": True}, "by_parts=false"),
        (Spot, {}, "size=130"),
    ],
)
def test_a_search_refuses_a_network_that_would_misread_its_positions(env, options, fix):
    with pytest.raises(SpecError, match=fix):
        network_of(trained("ppo", env, 1, lanes=1, **options).policy())


@pytest.mark.parametrize(
    ("env", "learner"),
    [(Switches, f"mmd({SMALL}, network=gru(hidden=4))"), (Signal, f"ppo({SMALL})")],
)
def test_they_pass_through_pools_checkpoints_and_files(env, learner, train, slices):
    opponents = ["self", "random", "past(keep=2)"]
    agents = {"a": {"learner": learner, "games": 150, "opponents": opponents}}
    whole = train(agents, env=env, **KEYS)
    slices(0)
    assert_same_run(whole, train(agents, env=env, **KEYS))
    saved = selfplay.player(whole.path / "agents/a/seed-0.npz", env)
    assert mean_return(saved, env()) == mean_return(whole.agent("a"), env())
