"""Other people's environments give right figures, or a refusal that names the fix."""

import itertools
import json
import random
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pettingzoo
import pytest
from pettingzoo.classic.tictactoe.tictactoe import raw_env
from pettingzoo.utils.wrappers import MultiEpisodeEnv

import selfplay
from selfplay.api.players import choose_game
from selfplay.errors import GameError, SpecError
from selfplay.games.checks import first_look
from selfplay.games.checks.variety import suits_a_table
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
    with pytest.raises(GameError, match=r"(?s)truncated after 1 move.*openspiel/kuhn_poker"):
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
    assert (status, "name it with env" in notes) == (2, True)
    status, _, notes = shell("match", path, "random", "--table", "first-moves")
    assert (status, "may have changed the rules" in notes) == (2, True)


def test_the_commands_take_both_keys(shell):
    env = ("--env", "tests.habits:Hoarding", "--games", 2)
    assert shell("match", "random", "random", *env)[0] == 2
    assert "6.0000" in shell("evaluate", "random", *env, "--rewards", "last")[1]
    assert "3.0000" in shell("evaluate", "random", *env, "--rewards", "step")[1]
    keyed = ("--env", "tests.habits:ByKey", "--mask", "mask", "--games", 2)
    assert shell("match", "random", "random", *keyed)[0] == 0


class Forgetful(toys.Toy):
    """North is paid 1 at move `first`, and south 2 at the end. One account is never cleared."""

    first, stale = 1, "last"

    def move(self, seat, action):
        self.end_if(len(self.past) == 8, seat)
        return int(len(self.past) == self.first), 2 * (len(self.past) == 8)

    def step(self, action):
        totals, before = self._cumulative_rewards.copy(), self.rewards.copy()
        super().step(action)
        if action is not None and self.stale == "last":
            self._cumulative_rewards = {a: totals[a] + self.rewards[a] for a in self.agents}
            self._clear_rewards()
        elif action is not None:
            self.rewards = {a: self.rewards[a] or before[a] for a in self.agents}
            self._cumulative_rewards = dict.fromkeys(self.agents, 0)


@pytest.mark.parametrize("first", [1, 4, 5])
@pytest.mark.parametrize("stale", ["last", "step"])
def test_a_reward_that_is_never_cleared_is_refused(stale, first):
    with pytest.raises(GameError, match="a reward again, since step never clears it"):
        rewards(partial(Forgetful, stale=stale, first=first))


class Uncleared(Forgetful):
    """Its `rewards` are never cleared, so both accounts agree on paying north at every move."""

    def step(self, action):
        if action is None:
            self._was_dead_step(action)
            return
        mover, kept = self.agent_selection, self.rewards
        totals = self._cumulative_rewards | {mover: 0}
        toys.Toy.step(self, action)
        self.rewards = {a: self.rewards[a] or kept[a] for a in self.agents}
        self._cumulative_rewards = {a: totals[a] + self.rewards[a] for a in self.agents}


def test_a_reward_that_both_accounts_repeat_is_refused_unless_it_is_meant():
    with pytest.raises(GameError, match=r"env\.rewards pays a reward again"):
        rewards(Uncleared)
    assert sorted(rewards(Uncleared, 2, rewards="last")) == [2, 8]


class Wages(toys.Toy):
    """Each of four moves pays both seats 1, and one account stays silent."""

    def move(self, seat, action):
        self.end_if(len(self.past) == 4, seat)
        return 1, 1

    def step(self, action):
        super().step(action)
        setattr(self, self.silent, dict.fromkeys(self.agents, 0))


@pytest.mark.parametrize("silent", ["rewards", "_cumulative_rewards"])
def test_the_same_reward_paid_afresh_is_no_running_total(silent):
    assert rewards(partial(Wages, silent=silent), 2) == [4, 4]


class RareFault(toys.Nim):
    """It pays in `rewards` alone when every move took two stones, which random play never does."""

    stones = 30

    def _accumulate_rewards(self):
        if not all(self.past):
            super()._accumulate_rewards()


def test_real_games_go_on_checking_the_reading():
    assert set(rewards(RareFault)) == {-1, 1}
    with pytest.raises(GameError, match=r"last\(\) reports returns of \[0.0, 0.0\].*Set rewards"):
        selfplay.match(lambda seen: 1, lambda seen: 1, RareFault, 1)


def test_the_look_is_bounded_by_counts_and_not_by_the_clock(monkeypatch):
    resets = []
    monkeypatch.setattr(habits.Leaving, "reset", counted(habits.Leaving.reset, resets))
    quick = first_look.vetted(choose_game(habits.Leaving, [], {}))
    assert len(resets) == quick.findings.games == 4
    hours = itertools.count(0, 3600)
    monkeypatch.setattr(
        "selfplay.games.checks.watched.time", SimpleNamespace(monotonic=hours.__next__)
    )
    assert first_look.vetted(choose_game(habits.Leaving, [], {})).description == quick.description
    assert suits_a_table(quick, most_games=2) and len(resets) == 8


def counted(method, calls):
    return lambda *arguments, **options: calls.append(1) or method(*arguments, **options)


@pytest.mark.parametrize(
    ("env", "options", "expected"),
    [
        ("classic/rps-v2", {}, (30, 15, True)),
        (toys.Gifts, {}, (4, 4, False)),
        (partial(toys.Gifts, truncates=True), {}, (4, 4, True)),
        (toys.Endless, {"max_moves": 6}, (6, 6, False)),
    ],
)
def test_the_findings_tell_a_time_limit_from_a_stall(env, options, expected):
    found = first_look.vetted(choose_game(env, [], options)).findings
    assert (found.moves, found.steps, found.ends_by_time_limit) == expected


def test_a_game_that_outlasts_the_default_cap_unpaid_is_refused():
    with pytest.raises(GameError, match=r"neither ended nor paid after 10,000 steps.*max_moves"):
        rewards(partial(toys.Endless, move=lambda seat, action: (0, 0)))


def test_a_run_that_has_misread_its_rewards_does_not_resume(train):
    path = train(TAKER, env=habits.Leaving, **BRIEFLY).path
    manifest = json.loads((path / "manifest.json").read_text())
    manifest["reading"] = {"sides": manifest["reading"]["sides"]}
    (path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(GameError, match=r'start a new one.*rewards = "step"'):
        train(TAKER, path, resume=True, env=habits.Leaving, seeds=2, **BRIEFLY)


class LoneLoser(toys.Toy):
    """The third mover terminates alone, and stays selected."""

    def move(self, seat, action):
        if len(self.past) == 3:
            self.seat, self.done = seat, {seat}
        return 0, 0

    def _deads_step_first(self):
        pass


def test_a_mover_that_ends_alone_is_named_as_the_cause():
    with pytest.raises(GameError, match=r"north has finished and left.*for every agent"):
        rewards(LoneLoser)


class Resigning(toys.Toy):
    """Action 1 gives up, wherever it is played."""

    def shown(self, seat):
        return self.past.count(0)

    def move(self, seat, action):
        return self.end_if(action == 1, 1 - seat)


@pytest.mark.parametrize(
    "env",
    [
        Resigning,
        partial(toys.Gifts, terrain_mask=np.array([1, 0])),
        partial(toys.Gifts, mask_width=6, legal_moves_made=[7, 9], use_masks=True),
        partial(toys.Gifts, shown=lambda seat: 0),
        partial(Wages, silent="unused", shown=lambda seat: 0),
    ],
)
def test_a_faultless_game_without_a_mask_is_not_blamed(env, capsys):
    rewards(env)
    assert not capsys.readouterr().err


@pytest.mark.slow
def test_workers_know_a_parallel_env_that_the_script_registered(train):
    pettingzoo.register("parallel", "script/rounds-v0", habits._Rounds)
    run = train(TAKER, env="script/rounds-v0", seeds=2, jobs=2, **BRIEFLY)
    assert run.final["mean_return"].tolist() == [4, 4]


@pytest.mark.slow
def test_the_shell_knows_the_particle_games():
    command = [sys.executable, "-m", "selfplay", "check", "mpe/simple_spread-v4", "--games", "1"]
    assert "all seats play together" in subprocess.check_output(command, text=True)
