"""One live game, under each habit that other people's environments have."""

import re
from functools import partial

import numpy as np
import pettingzoo
import pytest
from pettingzoo.utils import wrappers

import selfplay
from selfplay.errors import GameError
from selfplay.games.hashing import as_bytes
from selfplay.games.live.episode import Episode, without_guards
from selfplay.specs.games import GameOptions, env_spec, make_game
from tests import toys

SMALL_GO = "classic/go-v6(board_size=3)"
OPENSPIEL = "shimmy:OpenSpielCompatibilityV0(game_name='{}')".format
REAL = [
    "classic/tictactoe-v3",
    "classic/connect_four-v3",
    "classic/leduc_holdem-v4",
    "classic/texas_holdem-v4",
    "classic/rps-v2",
    SMALL_GO,
]


def episode_of(env, **options):
    game = make_game(env_spec(env), GameOptions(**options))
    return Episode(game, without_guards(game.env))


def play(episode, actions, seed=0):
    playing = episode.start(seed)
    for action in actions:
        assert playing
        playing = episode.step(action)
    return playing


def decisions(episode, seed):
    """Yields at each decision of a random game."""
    random, playing = np.random.default_rng(seed), episode.start(seed)
    while playing:
        yield episode.position
        playing = episode.step(int(random.choice(episode.position.legal[: episode.position.count])))


@pytest.mark.parametrize("env", REAL)
def test_scores_and_movers_match_an_independent_replay_inside_the_guards(env):
    episode = episode_of(env)
    guarded = episode.game.make_env()
    for seed in range(5):
        movers = [position.mover for position in decisions(episode, seed)]
        guarded.reset(seed=seed)
        paid = np.zeros(2)
        for mover, move in zip(movers, episode.moves, strict=True):
            assert guarded.agent_selection == guarded.possible_agents[mover]
            guarded.step(move)
            paid += [guarded.rewards[agent] for agent in guarded.possible_agents]
        assert all(guarded.terminations.values()) or all(guarded.truncations.values())
        assert episode.scores == paid.tolist()


def test_only_pettingzoos_own_guards_are_taken_off():
    class Mine(wrappers.OrderEnforcingWrapper):
        pass

    env = pettingzoo.make("aec", "classic/tictactoe-v3")
    assert without_guards(env) is env.unwrapped
    assert without_guards(wrappers.OrderEnforcingWrapper(mine := Mine(env))) is mine


def test_either_seat_may_open_and_a_seat_that_never_moves_is_still_paid():
    episode, openers = episode_of("classic/leduc_holdem-v4"), set()
    for seed in range(10):
        episode.start(seed)
        openers.add(opener := episode.mover)
        assert not episode.step(2)  # fold
        assert episode.scores[1 - opener] == -episode.scores[opener] > 0
    assert openers == {0, 1}


def test_the_mask_is_part_of_the_key():
    reader = episode_of("classic/leduc_holdem-v4").reader
    keys = set()
    for mask in ([1, 1, 1, 0], [1, 0, 1, 0]):
        reader.read(np.zeros(36), {"action_mask": np.int8(mask)}, 0)
        keys.add(reader.position.key)
    assert len(keys) == 2


def test_the_seat_is_part_of_the_key():
    episode = episode_of("classic/rps-v2")
    episode.start(0)
    first = episode.position.key
    episode.step(0)
    assert episode.views[0][0] == episode.views[1][0]
    assert episode.position.key != first


def test_history_tells_apart_what_leduc_holdems_observations_forget():
    def keys(history):
        episode = episode_of("classic/leduc_holdem-v4", history=history)
        return {position.key for seed in range(150) for position in decisions(episode, seed)}

    assert len(keys(True)) > len(keys(False))


def test_rps_pays_midgame_and_ends_by_truncation():
    episode = episode_of("classic/rps-v2(max_cycles=2)")
    assert play(episode, [1, 0])
    assert episode.totals() == (1, -1)
    assert not play(episode, [1, 0, 2, 1])
    assert (episode.scores, episode.truncated) == ([2, -2], [True, True])


def test_a_game_both_terminated_and_truncated_counts_as_terminated():
    game = episode_of("classic/tictactoe-v3").game
    episode = Episode(game, game.env)
    assert not play(episode, [4, 4])
    assert (episode.scores, episode.truncated) == ([0, -1], [False, False])


def test_a_mask_in_info_is_obeyed():
    episode = episode_of(OPENSPIEL("tic_tac_toe"))
    play(episode, [0, 8])
    assert episode.position.legal[: episode.position.count].tolist() == [1, 2, 3, 4, 5, 6, 7]


def test_a_seat_may_move_twice():
    episode = episode_of(toys.Coins)
    play(episode, [0, 1])
    assert (episode.mover, episode.totals()) == (1, (1.0, 0))


def test_a_reward_paid_on_the_others_move_arrives_at_the_next_turn():
    episode = episode_of(toys.Gifts)
    play(episode, [0, 1])
    assert episode.scores[0] == 4
    assert not play(episode, [0, 1, 1, 1])
    assert episode.scores == [7, 3]


def test_one_seat_may_finish_first():
    episode = episode_of(toys.EarlyExit)
    assert not play(episode, [1, 1, 0, 1])
    assert episode.scores == [1, 2]


def test_seats_may_differ_in_their_actions_and_where_they_start():
    episode = episode_of(toys.Offset)
    assert [position.count for position in decisions(episode, 0)] == [3, 2]
    play(episode, [0, 1])
    assert episode.moves == [-1, 6]


def test_a_function_player_may_keep_what_it_was_shown():
    kept = []
    selfplay.match(lambda seen: kept.append(seen) or 0, lambda seen: 0, toys.OneBuffer, games=1)
    assert [seen[0] for seen in kept] == [7, 5, 3, 1]


def test_the_cap_ends_a_game_with_all_rewards_so_far():
    games = selfplay.match("random", "random", toys.Endless, games=2, max_moves=5)
    assert games[["seat", "reward", "moves"]].to_numpy().tolist() == [[0, 2, 5], [1, 3, 5]]


def test_the_cap_counts_what_the_waiting_seat_was_paid():
    episode = episode_of(toys.Gifts, max_moves=1)
    assert not play(episode, [0])
    assert (episode.scores, episode.truncated) == ([1, 0], [True, True])


def test_an_endless_game_stops_at_the_default_cap(capsys):
    class Forever(toys.Endless):
        pass

    assert selfplay.match("random", "random", Forever, games=1)["moves"][0] == 10_000
    assert "max_moves" in capsys.readouterr().err


def test_an_exception_comes_with_its_traceback_seed_and_moves():
    with pytest.raises(GameError) as caught:
        selfplay.match("random", "random", toys.Faulty, games=50)
    message = str(caught.value)
    assert re.search(r"reset\(seed=\d+\) and the moves \[1, 0\]", message)
    assert re.search(r'(?s)Traceback.*toys.py", line \d+, in move.*the rules broke', message)


@pytest.mark.parametrize(
    ("toy", "attributes", "message"),
    [
        (toys.Nim, {"legal": lambda: [0, 0]}, "mask is all zero"),
        (toys.Nim, {"legal": lambda: [0, 0, 1]}, "has length 3, but there are 2"),
        (toys.Nim, {"observe": lambda agent: object()}, "of type object"),
        (toys.Endless, {"move": lambda *_: (np.nan, 0)}, "must be finite"),
        (toys.EarlyExit, {"_was_dead_step": lambda action: None}, "selected again"),
    ],
)
def test_a_broken_contract_is_named(toy, attributes, message):
    with pytest.raises(GameError, match=message):
        selfplay.match("random", "random", partial(toy, **attributes), games=1, max_moves=9)


def test_different_observations_have_different_bytes():
    observations = [None, "", ("ab", "c"), ("a", "bc"), [[1], [2, 3]], [[1, 2], [3]], 1, 1.0, True]
    assert len(set(map(as_bytes, observations))) == len(observations)
    assert as_bytes({"a": 1, "b": 2}) == as_bytes({"b": np.int64(2), "a": np.array(1)})


def test_masks_say_nothing_of_whose_turn_it_is_or_of_the_end():
    episode = episode_of(partial(toys.Nim, stones=2))
    assert not play(episode, [1])
    assert all(info["action_mask"].any() for _, info in episode.views)
    assert episode.scores == [1, -1]


def test_every_game_has_a_python_int_for_its_own_seed():
    seeds = []

    class Strict(toys.Nim):
        def reset(self, seed=None, options=None):
            seeds.append(seed)
            super().reset(seed)

    selfplay.match("random", "random", Strict, games=20)
    assert {type(seed) for seed in seeds} == {int}
    assert len(set(seeds[-20:])) == 10  # each deal is played from both sides


def test_go_can_be_capped():
    games = selfplay.match("random", "random", "classic/go-v6(board_size=9)", 2, max_moves=6)
    assert games[["moves", "reward"]].to_numpy().tolist() == [[6, 0]] * 2


def test_a_function_player_answers_in_the_environments_own_numbers():
    games = selfplay.match(lambda seen: -1, lambda seen: 5, toys.Offset, games=1)
    assert games["reward"][0] == -1


@pytest.mark.parametrize(
    ("env", "moves_in_a_step"),
    [
        ("classic/tictactoe-v3", 1),
        ("classic/rps-v2", 2),
        (partial(pettingzoo.make, "parallel", "classic/rps-v2"), 2),
    ],
)
def test_a_step_is_a_move_or_a_round_in_which_all_move_at_once(env, moves_in_a_step):
    episode = episode_of(env)
    for seed in range(2):
        for _ in decisions(episode, seed):
            assert episode.steps == len(episode.moves) // moves_in_a_step
        assert episode.steps == len(episode.moves) / moves_in_a_step
