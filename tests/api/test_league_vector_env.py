import copy
import pickle
from functools import partial

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics

import selfplay
from selfplay import LeagueEnv, LeagueVectorEnv, SelfplayError
from tests import toys
from tests.trainers.games import Relay

TICTACTOE, THREE = "selfplay/tictactoe-v0", "selfplay/kuhn_poker-v0(players=3)"
LOWEST = "weighted(weights=[9,8,7,6,5,4,3,2,1])"
RESULTS = ["wins", "draws", "losses"]


@selfplay.batched
def first_of_each(view):
    return view.mask.argmax(axis=1)


def any_legal(envs, random):
    masks = envs.action_masks()
    return (masks * random.uniform(0.1, 1, masks.shape)).argmax(axis=1)


def course(envs, steps, seed=0):
    random = np.random.default_rng(seed)
    return [envs.step(any_legal(envs, random)) for _ in range(steps)]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("game", "opponent"), [(TICTACTOE, LOWEST), (Relay, first_of_each)])
def test_it_steps_as_gymnasiums_own_vector_of_single_environments(game, opponent, mode):
    """One action in ten may be illegal. The single ones play live, since they can be drawn."""
    drawn = {"render_mode": "ansi"} if game == TICTACTOE else {}
    ours = LeagueVectorEnv(5, game, opponent, seat=1, autoreset_mode=mode)
    single = partial(LeagueEnv, game, opponent, seat=1, **drawn)
    theirs = SyncVectorEnv([single] * 5, autoreset_mode=mode)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert data_equivalence(ours.reset(seed=0), theirs.reset(seed=0))
    random = np.random.default_rng(0)
    for _ in range(40):
        wild = random.integers(-1, 10, 5)
        actions = np.where(random.random(5) < 0.1, wild, any_legal(ours, random))
        told = ours.step(actions)
        assert data_equivalence(told, theirs.step(actions))
        ended = told[2] | told[3]
        if mode is AutoresetMode.DISABLED and ended.any():
            seen = [envs.reset(options={"reset_mask": ended})[0] for envs in (ours, theirs)]
            assert np.array_equal(*seen)
    logs = pd.concat(theirs.get_attr("training"))
    assert ours.training[RESULTS].sum().tolist() == logs[RESULTS].sum().tolist() != [0, 0, 0]


def test_gymnasium_makes_and_wraps_it():
    envs = gymnasium.make_vec("selfplay/League-v0", 8, opponents="perfect", seat=1)
    assert isinstance(envs, LeagueVectorEnv)
    counted = RecordEpisodeStatistics(envs, buffer_length=1000)
    _, info = counted.reset(seed=0)
    for _ in range(30):
        info = counted.step(counted.action_space.sample(mask=tuple(info["action_mask"])))[4]
    returns = list(counted.return_queue)
    assert envs.training[RESULTS].sum().tolist() == [0, returns.count(0), returns.count(-1)]
    assert len(returns) > 40
    assert isinstance(gymnasium.make("selfplay/League-v0").unwrapped, LeagueEnv)


def test_a_batch_player_and_a_batch_snapshot_answer_all_their_games_at_once():
    sizes = []

    @selfplay.batched
    def player(view):
        sizes.append(len(view.mask))
        return view.mask.argmax(axis=1)

    @selfplay.batched
    def snapshot(observations, masks):
        sizes.append(observations.shape)
        return masks / masks.sum(axis=1, keepdims=True)

    LeagueVectorEnv(32, TICTACTOE, player, seat=1).reset()
    envs = LeagueVectorEnv(16, TICTACTOE, "past", seat=1)
    envs.add_snapshot(snapshot)
    envs.reset()
    assert sizes == [32, (16, 18)]


def prefer(order, observation, mask):
    return next(cell for cell in order if mask[cell])


@pytest.mark.parametrize("game", [TICTACTOE, "classic/tictactoe-v3"])
def test_a_game_keeps_its_snapshot_while_others_join_and_leave(game):
    """Snapshot n takes the first free cell from n on, so its opening shows which it is."""
    envs = LeagueVectorEnv(12, game, "past(keep=2)", seat=1, seed=0, autoreset_mode="SameStep")
    random, losses = np.random.default_rng(0), 0
    envs.add_snapshot(partial(prefer, range(9)))
    boards, _ = envs.reset()
    for step in range(1, 60):
        envs.add_snapshot(partial(prefer, np.roll(range(9), -step)))
        theirs = boards.reshape(-1, 9, 2)[..., 1]
        if step == 1:
            openings = theirs.argmax(axis=1)
        free, actions = envs.action_masks(), any_legal(envs, random)
        boards, rewards, ended, _, _ = envs.step(actions)
        losses += np.count_nonzero(rewards < 0)
        for row, stones in enumerate(boards.reshape(-1, 9, 2)[..., 1] - theirs * ~ended[:, None]):
            if ended[row]:
                openings[row] = stones.argmax()
                assert openings[row] in (step % 9, (step - 1) % 9)
            else:
                free[row, actions[row]] = False
                assert stones.argmax() == prefer(np.roll(range(9), -openings[row]), None, free[row])
        # Two members, and those whose games of up to four steps are still under way.
        assert len(envs._training.matchmaker.opponents[0].roster.members) <= 2 + 4
    assert envs.training["losses"].sum() == losses


@pytest.mark.parametrize("render_mode", [None, "ansi"])
def test_three_seats_with_snapshots_and_forfeits_are_all_logged(render_mode):
    envs = LeagueVectorEnv(10, THREE, "past(keep=2)", seed=0, render_mode=render_mode)
    random, counts = np.random.default_rng(0), np.zeros(3)
    envs.reset()
    for step in range(90):
        if step % 3 == 0:
            envs.add_snapshot("random")
        forfeits = (random.random(10) < 0.2) & envs.action_masks().any(axis=1)
        actions = np.where(forfeits, 7, any_legal(envs, random))
        _, rewards, ended, _, info = envs.step(actions)
        assert ended[forfeits].all() and (rewards[forfeits] == -4).all()
        assert set(rewards[ended & ~forfeits]) <= {-2, -1, 2, 3, 4}
        np.add.at(counts, info["seat"][ended], 1)
    log = envs.training
    played = log[RESULTS].sum(axis=1).groupby(log["seat"]).sum()
    # A game counts once for each snapshot at its table.
    assert (counts > 50).all() and (counts <= played).all() and (played <= 2 * counts).all()
    assert log["games"].max() == counts.sum()


def test_three_seats_returns_are_those_logged():
    envs = LeagueVectorEnv(10, THREE, "random", seed=0)
    envs.reset()
    paid = sum(told[1].sum() for told in course(envs, 50))
    log = envs.training
    assert (log["mean_return"] * log[RESULTS].sum(axis=1)).sum() == pytest.approx(paid)
    assert set(log["seat"]) == {0, 1, 2}


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.parametrize("game", [THREE, "classic/tictactoe-v3"])
def test_a_copy_goes_on_alike(game, duplicate):
    envs = LeagueVectorEnv(4, game, ["past(keep=1)", "rival(learner=q)"], seed=0)
    envs.reset()
    for _ in range(2):
        course(envs, 3)
        envs.add_snapshot(partial(prefer, range(9)))
    twin = duplicate(envs)
    assert data_equivalence(tuple(course(twin, 20)), tuple(course(envs, 20)))
    pd.testing.assert_frame_equal(twin.training, envs.training)


def test_a_seed_repeats_all_the_games():
    envs = LeagueVectorEnv(6, THREE, seat="alternate")
    courses = [(envs.reset(seed=seed), *course(envs, 9)) for seed in (1, 1, 2)]
    assert data_equivalence(*courses[:2]) and not data_equivalence(*courses[1:])


def test_after_an_opponent_fails_a_reset_recovers():
    failures = [ZeroDivisionError]

    @selfplay.batched
    def frail(view):
        if failures:
            raise failures.pop()
        return view.mask.argmax(axis=1)

    envs = LeagueVectorEnv(16, TICTACTOE, [frail, first_of_each], seat=0, seed=0)
    envs.reset()
    with pytest.raises(ZeroDivisionError):
        envs.step([4] * 16)
    with pytest.raises(SelfplayError, match="call reset"):
        envs.step([4] * 16)
    envs.reset()
    assert envs.step([4] * 16)[4]["action_mask"].tolist() == [[0, 1, 1, 1, 0, 1, 1, 1, 1]] * 16


def test_mistakes_are_refused():
    shared, envs = toys.Nim(), LeagueVectorEnv(2)
    for mistake, message in [
        (lambda: LeagueVectorEnv(0), "num_envs"),
        (lambda: LeagueVectorEnv(2, autoreset_mode="same_step"), "did you mean 'SameStep'"),
        (lambda: LeagueVectorEnv(2, lambda: shared), "the same environment each time"),
        (lambda: LeagueVectorEnv(2, opponents="rival(learner=td)"), "one game at a time"),
        (lambda: envs.step([0, 0]), "call reset"),
        (lambda: envs.reset(seed=[1, 2]), "seed is one int"),
        (lambda: envs.reset(options={"reset_mask": [0, 1]}), "2 booleans"),
        (lambda: (envs.reset(), envs.step([0])), "actions are 2 integers"),
    ]:
        with pytest.raises(SelfplayError, match=message):
            mistake()
