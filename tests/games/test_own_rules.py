"""A user's `Rules` in leagues, evaluations and saved agents."""

import copy
import math

import numpy as np
import pytest

import selfplay
from selfplay.errors import GameError, LimitError, SpecError
from selfplay.games.checks.first_look import vetted
from selfplay.games.graphs import enumeration
from selfplay.games.graphs.size import Size, estimate_graph
from selfplay.notation import parse_spec
from selfplay.options import Limits
from selfplay.specs.checkup import check_game
from selfplay.specs.games import GameOptions, env_spec, make_game, restore_game
from selfplay.specs.rules_checkup import check_rules
from selfplay_envs import CHANCE, OVER, Rules
from selfplay_envs.catalog import make_env
from tests.own_rules import Dealt, Kuhn, Trapped

KUHN = "tests.own_rules:Kuhn"
HEX = "selfplay/hex-v0(size=5)"


def game_of(env, **options):
    return make_game(env_spec(env), GameOptions(**options))


def league(env, learner="q", games=2000, **keys):
    agent = {"learner": learner, "games": games, "opponents": "self"}
    return {"env": env, "seeds": 1, "agents": {"a": agent}, "evaluation": {"games": 20}, **keys}


@pytest.mark.parametrize("env", [KUHN, Kuhn, Kuhn(), lambda: Kuhn().env()])
def test_kuhn_poker_has_its_known_exploitability(env):
    assert selfplay.evaluate("random", env).nash_conv == pytest.approx(11 / 12, abs=1e-12)


def test_nothing_is_exact_in_a_game_that_forgets():
    env = f"{KUHN}(recalls=False)"
    result = selfplay.evaluate("random", env, games=20)
    assert not result.exact and math.isnan(result.nash_conv) and math.isnan(result.exploitability)
    with pytest.raises(GameError, match="lacks perfect recall"):
        selfplay.player("cfr", env)
    game = game_of(env)
    assert "lacks perfect recall" in check_rules(game, game.model)[0]["exact best response"]


def test_check_finds_a_fraction_in_a_state_of_whole_numbers():
    class Halves(Dealt):
        def play(self, state, action):
            state[0] += 1.5

    game = game_of(Halves())
    with pytest.raises(GameError, match=r"1.5 would lose its fraction.*\n.*state\[0\] \+= 1.5"):
        check_rules(game, game.model)


@pytest.mark.parametrize("paid_at", [14, 13], ids=["at its end", "before its end"])
def test_a_symmetry_that_fails_in_one_rare_game_is_refused(paid_at):
    class Mirrored(Rules):
        """The state is the moves so far as binary digits, and their count."""

        def __init__(self, prize):
            super().__init__(2, 2, 2, (14, 2), longest=14)
            self.prize, self.paid_at = prize, paid_at

        def mover(self, state):
            return OVER if state[1] == 14 else state[1] % 2

        def legal(self, state, mask):
            mask[:] = True

        def play(self, state, action):
            state[0] += action << state[1]
            state[1] += 1

        def score(self, state, seat):
            return self.prize * (state[1] == self.paid_at and state[0] == 4153)

        def observe(self, state, seat, observation):
            for move in range(state[1]):
                observation[move, state[0] >> move & 1] = 1

        def symmetries(self, actions, observation):
            yield actions[::-1], observation[:, ::-1]

    assert game_of(Mirrored(0)).has_symmetries
    Mirrored(1).env()  # sample games do not meet it
    with pytest.raises(GameError, match="fails after the moves"):
        game_of(Mirrored(1))


def test_a_symmetry_under_which_the_odds_differ_is_refused():
    class Loaded(Rules):
        """A pick of left or right, and then a coin that is loaded only after right."""

        def __init__(self):
            super().__init__(2, 2, 2, (1,), 1, chance_outcomes=2, perfect_information=False)

        def mover(self, state):
            return (0, CHANCE, OVER)[state[1]]

        def legal(self, state, mask):
            mask[:] = True

        def chances(self, state, weights):
            weights[0], weights[1] = 1, 1 + state[0]

        def play(self, state, action):
            state[0], state[1] = action, state[1] + 1

        def score(self, state, seat):
            return state[0] * (state[1] == 2) * (1 - 2 * seat)

        def observe(self, state, seat, observation):
            observation[0] = state[1]

        def symmetries(self, actions, observation):
            yield actions[::-1], observation

    with pytest.raises(GameError, match=r"fails after the moves \[[01]\]"):
        game_of(Loaded())


def test_check_passes_a_sound_game_and_enumeration_finds_a_rare_mistake():
    facts, problems = check_game(game_of(KUHN), 5, Limits())
    assert (facts["contract"], problems) == ("holds in all 58 states", [])
    with pytest.raises(GameError, match="set no action"):
        game_of(Trapped(6))


def test_check_finds_a_game_that_only_random_moves_end():
    game = game_of(Dealt(stalls=True))
    with pytest.raises(GameError, match="not given OVER after longest=200"):
        check_game(game, 5, Limits())


def test_check_finds_a_number_that_wraps_only_in_rare_games():
    class Huge(Trapped):
        def score(self, state, seat):
            return int(state[1] >= 20) * 2**62 * 4 / 1e19

    game = game_of(Huge())
    assert "outgrows 64 bits" in check_game(game, 5, Limits()).problems[-1]


def test_only_a_listed_game_is_trusted_with_the_returns_that_samples_gave():
    assert game_of(KUHN).is_surely_zero_sum
    sampled = game_of(KUHN, limits=Limits(states=5))
    assert sampled.model.zero_sum
    assert not (sampled.is_surely_zero_sum or sampled.model.bounds_returns)


def test_a_league_on_a_users_rules_is_saved_extended_and_opened(tmp_path):
    selfplay.run_league(league(KUHN, games=100), tmp_path, jobs=1, report=False)
    run = selfplay.run_league(league(KUHN, games=300), tmp_path, jobs=1, resume=True, report=False)
    agent = selfplay.player(tmp_path / "agents/a/seed-0.npz")
    assert selfplay.evaluate(agent).nash_conv == pytest.approx(run.final["nash_conv"][0])


@pytest.mark.slow
def test_a_class_that_no_other_process_can_import_trains_on_workers(tmp_path, capsys):
    class Local(Kuhn):
        pass

    keys = league(Local(), games=100, seeds=2)
    alone, shared = (
        selfplay.run_league(keys, tmp_path / str(jobs), jobs=jobs, report=False) for jobs in (1, 2)
    )
    assert "this process alone" not in capsys.readouterr().err
    assert shared.final["nash_conv"].tolist() == alone.final["nash_conv"].tolist()


def test_a_render_of_the_whole_state_is_not_trusted_where_cards_are_hidden():
    game = game_of(KUHN)
    assert not game.display.keeps_secrets


def test_both_engines_give_the_same_agent(tmp_path):
    compiled, live = (
        selfplay.run_league(league(HEX, games=200, engine=engine), tmp_path / engine, jobs=1)
        for engine in ("compiled", "aec")
    )
    assert compiled.final["mean_return"][0] == live.final["mean_return"][0]


def test_a_run_of_a_users_rules_opens_and_extends(tmp_path):
    selfplay.run_league(league(KUHN, games=20), tmp_path, jobs=1, report=False)
    run = selfplay.run_league(out=tmp_path, resume=True, games=30, jobs=1, report=False)
    assert run.final["games"].tolist() == [30] and run.agent("a").game.name == KUHN


def test_the_game_that_init_writes_is_sound_and_is_never_overwritten(shell):
    assert shell("init", "--game")[0] == 0
    status, output, _ = shell("check", "my_game:Nim", "--games", 5)
    assert status == 0 and "holds in all" in output
    assert shell("init", "--game")[0] == shell("init", "--game", "my game.py")[0] == 2


def test_a_table_acts_on_a_bare_observation_and_a_search_asks_for_the_environment(tmp_path):
    agent = selfplay.run_league(league(HEX), tmp_path, jobs=1).agent("a")
    env = make_env("selfplay/hex-v0", size=5)
    env.step(12)
    seen, searcher = env.last()[0], selfplay.player("alphabeta(depth=1)", HEX)
    np.testing.assert_equal(agent.probabilities(dict(seen), seat=1), agent.probabilities(seen))
    with pytest.raises(GameError, match="env=env"):
        searcher.act(dict(seen), seat=1)
    np.testing.assert_equal(
        searcher.probabilities(dict(seen), env=env), searcher.probabilities(seen)
    )
    env.step(0)
    with pytest.raises(GameError, match="not what env shows"):
        searcher.act(seen, env=env)
    with pytest.raises(GameError, match="of this player's game"):
        searcher.act(seen, env=Kuhn().env())


def test_a_round_of_real_time_rules_is_one_step_of_the_first_look():
    findings = vetted(game_of("selfplay/volleyball-v0(lives=1)")).findings
    assert findings.moves == 2 * findings.steps


@pytest.mark.trainers
def test_a_network_acts_on_a_bare_observation_of_a_game_that_hides_its_state(tmp_path):
    game = "selfplay/volleyball-v0(lives=1)"
    run = selfplay.run_league(league(game, "ppo(deterministic=false)", 60), tmp_path, jobs=1)
    agent, env = run.agent("a"), make_env("selfplay/volleyball-v0", lives=1)
    env.step(1)
    bare = agent.probabilities(dict(env.last()[0]), seat=1)
    np.testing.assert_equal(bare, agent.probabilities(env.last()[0], env=env))
    assert np.ptp(bare) > 0


def test_a_saved_game_is_found_among_defined_classes_and_never_imported():
    described = game_of(KUHN).description
    assert restore_game(described, {}, Limits(), None).description == described
    with pytest.raises(SpecError, match="never imports"):
        restore_game(described | {"env": {"name": "this:Game"}}, {}, Limits(), None)


def test_a_run_refuses_rules_that_have_changed_since_it_began():
    edited, described = parse_spec(f"{KUHN}(recalls=False)"), game_of(KUHN).description
    with pytest.raises(GameError, match="no longer plays as it did"):
        make_game(edited, GameOptions(), recorded=described)
    with pytest.raises(GameError, match="no longer plays as it did"):
        restore_game(described, {}, Limits(), edited)


def test_a_game_whose_positions_repeat_is_sampled():
    pig = "selfplay/pig-v0(goal=10)"
    assert not selfplay.evaluate("random", pig, games=20).exact
    with pytest.raises(GameError, match="can repeat"):
        selfplay.player("perfect", pig)


def test_a_large_game_is_told_without_listing_it_and_a_small_one_never_is(monkeypatch):
    small = game_of("selfplay/hex-v0(size=3)")
    size = Size(len(small.graph.movers), len(small.graph.children))
    assert not estimate_graph(small.model, size).exceeds(size)
    monkeypatch.setattr(enumeration, "_Explorer", None)
    assert enumeration.enumerate_game(game_of(HEX).model, 10**6) is None


def test_a_game_of_few_states_and_very_many_moves_is_not_listed(monkeypatch):
    class Wide(Rules):
        def __init__(self, width):
            super().__init__(2, width, 2, (2,), longest=8)

        def mover(self, state):
            return OVER if state[1] == 8 else state[1] % 2

        def legal(self, state, mask):
            mask[:] = True

        def play(self, state, action):
            state[0], state[1] = action, state[1] + 1

        def score(self, state, seat):
            return 0

        def observe(self, state, seat, observation):
            observation[:] = state

    model = game_of(Wide(30)).model
    assert enumeration.list_nodes(model, Size(241, 6330), True)
    assert not enumeration.list_nodes(model, Size(241, 6329), True)
    monkeypatch.setattr(enumeration, "_Explorer", None)
    with pytest.raises(LimitError, match="or 10,000,000 moves"):
        game_of(Wide(3000)).require_graph("a solver")


def test_a_limit_of_a_million_states_counts_when_it_is_given():
    slow = copy.copy(game_of(KUHN).model)
    slow.slow_down("a test")
    limits = [
        enumeration.size_limit_for(slow, each.states) for each in (Limits(), Limits(states=10**6))
    ]
    assert [limit.states for limit in limits] == [20_000, 10**6]
