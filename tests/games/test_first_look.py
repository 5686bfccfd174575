"""Other people's environments give right figures, or a refusal that names the fix."""

import itertools
import json
import random
from functools import partial

import numpy as np
import pytest
from pettingzoo.classic.tictactoe.tictactoe import raw_env
from pettingzoo.utils.wrappers import MultiEpisodeEnv

import selfplay
from selfplay.api.players import choose_game
from selfplay.errors import GameError, SpecError
from selfplay.games.checks import first_look
from selfplay.games.masks import is_list
from selfplay.specs.twins import ours
from tests import habits, toys

OPENSPIEL = "shimmy:OpenSpielCompatibilityV0(game_name='{}')".format
TAKER = {"a": {"learner": "q", "games": 400, "opponents": "random"}}
BRIEFLY = {"evaluation": {"every": 400, "games": 20}}


def rewards(env, games=20, **options):
    return selfplay.match("random", "random", env, games, **options)["reward"].tolist()


@pytest.mark.parametrize(("env", "account"), [(habits.Leaving, "step"), (habits.LastOnly, "last")])
def test_the_only_account_that_pays_is_used_and_named(env, account, capsys):
    assert rewards(env) == rewards(toys.Nim)
    assert f'so rewards = "{account}" is used' in capsys.readouterr().err


@pytest.mark.parametrize(
    "work",
    [
        partial(selfplay.match, "random", "random"),
        partial(selfplay.evaluate, "random"),
        partial(selfplay.tournament, ["random", "random(epsilon=0.5)"]),
        partial(selfplay.player, "random", mapped=True),
        lambda env: selfplay.evaluate(selfplay.player("random", env)),
        lambda env: selfplay.run_league({"env": env, "agents": TAKER}, "never-made"),
        selfplay.LeagueEnv,
    ],
)
def test_accounts_that_differ_are_refused_before_any_work(work, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GameError, match=r"\[6.0, 3.0\].*\[3.0, 2.0\].*Set rewards"):
        work(habits.Hoarding)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("account", "returns"), [("step", [3, 2]), ("last", [6, 3])])
def test_the_key_rewards_chooses(account, returns):
    assert rewards(habits.Hoarding, 2, rewards=account) == returns


@pytest.mark.slow
def test_workers_and_saved_agents_keep_to_the_account(train):
    run = train(TAKER, env=habits.Hoarding, rewards="step", seeds=2, jobs=2, **BRIEFLY)
    assert run.final["mean_return"].tolist() == [2.5, 2.5]
    saved = run.path / "agents/a/seed-0.npz"
    assert selfplay.evaluate(saved, habits.Hoarding, games=4).mean_return == 2.5


def test_a_run_looks_once(train, monkeypatch):
    looks, look = [], first_look._vetted_live
    monkeypatch.setattr(first_look, "_vetted_live", lambda game: looks.append(game) or look(game))
    run = train(TAKER, env=habits.Leaving, seeds=2, **BRIEFLY)
    assert (len(looks), run.manifest["reading"]["rewards"]) == (1, "step")
    assert run.final["draw"].tolist() == [0, 0]


def test_the_look_leaves_no_mark_on_a_sound_game(monkeypatch):
    class Rotating(toys.Nim):
        def begin(self):
            self.left = 5 + next(vars(self).setdefault("games", itertools.count())) % 7
            self.seat = random.randrange(2)

    def play():
        random.seed(0)
        return rewards(Rotating)

    looked = play()
    monkeypatch.setattr("selfplay.api.players.vetted", lambda game: game)
    assert play() == looked


def test_a_run_from_before_the_look_resumes_as_it_began(train, monkeypatch):
    with monkeypatch.context() as before:
        before.setattr("selfplay.specs.games.with_mask", lambda game, name: game)
        path = train(TAKER, env=habits.Lenient, **BRIEFLY).path
    manifest = json.loads((path / "manifest.json").read_text())
    manifest["reading"] = {"sides": manifest["reading"]["sides"]}
    (path / "manifest.json").write_text(json.dumps(manifest))
    run = train(TAKER, path, resume=True, env=habits.Lenient, seeds=2, **BRIEFLY)
    old, new = (run.agent("a", seed=seed) for seed in (0, 1))
    assert old.game.description == new.game.description
    assert selfplay.evaluate(old, habits.Lenient, games=50).unseen == 0
    with pytest.raises(GameError, match='set mask = "none"'):
        selfplay.evaluate(old, habits.Lenient, mask="action_masks")


def test_shimmys_games():
    with pytest.raises(GameError, match="Set rewards"):
        rewards(OPENSPIEL("breakthrough"))
    assert set(rewards(OPENSPIEL("tic_tac_toe"), rewards="step")) == {-1, 0, 1}
    with pytest.raises(GameError, match="truncated after 1 move"):
        rewards(OPENSPIEL("kuhn_poker"))


@pytest.mark.parametrize("account", [None, "last", "step"])
@pytest.mark.parametrize(("cap", "paid"), [(1, 0), (4, 2), (5, 2), (6, 3), (99, 4)])
def test_a_cap_in_the_middle_of_a_round_pays_whole_rounds(account, cap, paid):
    assert rewards(habits.rounds, 2, max_moves=cap, rewards=account) == [paid, paid]


def test_a_game_goes_on_when_a_wrapper_brings_its_agents_back():
    games = selfplay.match(lambda seen: 0, lambda seen: 0, MultiEpisodeEnv(toys.Nim(), 3), 1)
    assert games[["moves", "reward"]].to_numpy().tolist() == [[21, 3]]


@pytest.mark.parametrize(
    ("env", "mask"),
    [(habits.ByMethod, None), (habits.ByAgentsList, "legal_moves"), (habits.ByKey, "mask")],
)
def test_a_mask_kept_elsewhere_gives_the_same_game(env, mask):
    assert rewards(env, mask=mask) == rewards(toys.Nim)


def test_a_saved_agent_keeps_its_mask(train):
    agent = train(TAKER, env=habits.ByAgentsList, mask="legal_moves", **BRIEFLY).agent("a", seed=0)
    assert selfplay.evaluate(agent, habits.ByAgentsList, games=20).unseen == 0
    assert selfplay.evaluate("perfect", habits.ByMethod, mapped=True).exploitability == 0
    assert agent.act(np.array([2.0]), {"legal_moves": [0, 1]}, seat=0) == 1
    assert agent.act(np.array([2.0]), {"action_mask": [1, 1]}, seat=0) == 1
    with pytest.raises(GameError, match="come from legal_moves"):
        agent.act(np.array([2.0]), seat=0)


@pytest.mark.parametrize(
    ("given", "actions", "expected"),
    [
        ([0, 1], 2, None),
        ([1, 1], 2, False),
        ([False, True], 2, False),
        ([0], 2, True),
        ([0, 1], 3, True),
        ([0, 1, 2], 3, True),
        ([1, 1], 3, False),
        ({0, 1}, 2, True),
    ],
)
def test_a_list_of_actions_is_told_from_a_mask(given, actions, expected):
    assert is_list(given, actions) is expected


@pytest.mark.parametrize(
    ("env", "words"),
    [(habits.Punishing, "end in a forfeit"), (habits.Lenient, 'mask = "action_masks"')],
)
def test_a_missing_mask_is_warned_of(env, words, capsys):
    rewards(env, mask="none")
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("env", [toys.Nim, toys.Gifts, "classic/rps-v2", "classic/tictactoe_v3"])
def test_a_sound_game_draws_no_remark(env, capsys):
    rewards(env)
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (habits.NoSeed, {}, r"def reset\(self, seed=None, options=None\)"),
        (habits.NoDeadStep, {}, "_was_dead_step"),
        (habits.NoTotals, {}, "reset must set self._cumulative_rewards"),
        (habits.MoverEnds, {}, "terminations to True for every agent"),
        (habits.ByKey, {}, 'set mask = "mask"'),
        (habits.ByKey, {"mask": "msk"}, 'no key of.*set mask = "mask"'),
        (partial(toys.Nim, legal=lambda: [1]), {}, "length 1, but there are 2"),
        (partial(habits.ByMethod, action_masks=lambda: [1, 1, 0]), {}, "length 3, but there are 2"),
        (partial(habits.Unmasked, moves=[0, 5]), {"mask": "moves"}, "actions from 0 to 1"),
        (toys.Nim, {"rewards": "both"}, "'last' or 'step'"),
        ("selfplay/tictactoe-v0", {"mask": "legal"}, "already has a model"),
    ],
)
def test_a_habit_gets_a_message_that_names_the_fix(env, options, message):
    with pytest.raises((GameError, SpecError), match=message):
        rewards(env, **options)


@pytest.mark.parametrize("env", [habits.ShowsEnum, habits.ShowsRecord])
def test_plain_values_serve_as_observations(env, train):
    agent = train(TAKER, env=env, **BRIEFLY).agent("a", seed=0)
    live = env(stones=2)
    live.reset()
    assert agent.act(live.last()[0], live.last()[4], seat=0) == 1
    assert selfplay.evaluate(agent, env, mapped=True).win > 0.75


def test_an_enum_is_flattened_by_its_value():
    assert selfplay.LeagueEnv(habits.ShowsEnum, seat=0).reset()[0].argmax() == 7


@pytest.mark.parametrize("name", ["classic/tictactoe", "selfplay/tictactoe_v0"])
def test_any_id_that_pettingzoo_takes_is_that_game(name):
    assert ours(choose_game(name, [], {})).name == "selfplay/tictactoe-v0"


class Misere(raw_env):
    def _accumulate_rewards(self):
        self.rewards = {agent: -reward for agent, reward in self.rewards.items()}
        super()._accumulate_rewards()


def test_a_subclass_is_no_twin(train, shell):
    assert ours(choose_game(raw_env, [], {}))
    assert ours(choose_game(Misere, [], {})) is None
    run = train({"a": TAKER["a"] | {"games": 1}}, env=Misere, **BRIEFLY)
    path = run.path / "agents/a/seed-0.npz"
    status, _, notes = shell("play", path)
    assert (status, "give it as env" in notes) == (2, True)
    status, _, notes = shell("match", path, "random", "--table", "first-moves")
    assert (status, "may have changed the rules" in notes) == (2, True)


def test_the_commands_take_both_keys(shell):
    env = ("--env", "tests.habits:Hoarding", "--games", 2)
    assert shell("match", "random", "random", *env)[0] == 2
    assert "6.0000" in shell("evaluate", "random", *env, "--rewards", "last")[1]
    assert "3.0000" in shell("evaluate", "random", *env, "--rewards", "step")[1]
    keyed = ("--env", "tests.habits:ByKey", "--mask", "mask", "--games", 2)
    assert shell("match", "random", "random", *keyed)[0] == 0
