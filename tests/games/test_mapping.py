"""Maps of other people's games: right, or refused."""

from functools import cache, partial

import numpy as np
import pettingzoo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import selfplay
from selfplay.algorithms.solvers.game_value import game_values
from selfplay.errors import GameError, LimitError, StorageError
from selfplay.games.copies.mapping import CannotMap
from selfplay.games.graphs.observations import decode, encode
from selfplay.options import Limits
from selfplay.specs.games import GameOptions, env_spec, make_game, restore_game
from tests import toys

CLASSIC = "classic/tictactoe-v3"
MEASURES = ("win", "draw", "loss", "mean_return", "exploitability")


@pytest.fixture(autouse=True, scope="module")
def fewer_checks():
    """For speed. It makes a refusal harder to earn, not easier."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("selfplay.games.copies.mapping._CHECKED_MOVES", 500)
        yield


@cache
def mapped(env, **limits):
    return make_game(env_spec(env), GameOptions(mapped=True, limits=Limits(**limits)))


def train(folder, env, learner="q", games=300, agent=(), **settings):
    agents = {"a": {"learner": learner, "games": games, "opponents": "self", **dict(agent)}}
    league = {"env": env, "seeds": 1, "agents": agents, "evaluation": {"every": games}}
    return selfplay.run_league(league | settings, folder, jobs=1, report=False, progress=False)


def figures(result):
    assert result.exact
    return [getattr(result, measure) for measure in MEASURES]


def every_game(toy, moves=()):
    """The chance and returns of each game of random play, by the toy's own `rewards`."""
    env, paid = toy(), np.zeros(2)
    env.reset(seed=0)
    for move in moves:
        env.step(move)
        paid += [env.rewards.get(agent, 0) for agent in env.possible_agents]
        while env.agents and env.terminations[env.agent_selection]:
            env.step(None)
    if not env.agents:
        return [(1.0, paid)]
    space = env.action_space(env.agent_selection)
    legal = space.start + np.flatnonzero(env.legal() or np.ones(space.n))
    games = (game for move in legal for game in every_game(toy, (*moves, move)))
    return [(chance / len(legal), returns) for chance, returns in games]


TOYS = [toys.Nim, toys.Coins, toys.Gifts, toys.Offset, toys.EarlyExit, toys.OneBuffer]


@pytest.mark.parametrize("toy", TOYS)
def test_exact_results_match_a_walk_through_every_game(toy):
    table = selfplay.evaluate("random", toy, mapped=True).table.query("opponent == 'random'")
    games = every_game(toy)
    assert table["exact"].all()
    assert table["mean_return"].tolist() == pytest.approx(sum(p * paid for p, paid in games))
    assert table["win"][0] == pytest.approx(sum(p for p, (a, b) in games if a > b + 1e-9))


@pytest.mark.parametrize(("stones", "value"), [(6, -1), (7, 1)])
def test_nim_is_lost_from_a_multiple_of_three(stones, value):
    graph = mapped(partial(toys.Nim, stones=stones)).graph
    assert (game_values(graph), graph.longest) == ((value, -value), stones)


def test_nodes_differ_by_score_where_keys_do_not():
    graph = mapped(toys.Coins).graph
    assert len(graph.decisions[1]) < (graph.movers < 2).sum()
    assert selfplay.evaluate("perfect", toys.Coins, mapped=True).exploitability == 0


def test_a_game_that_is_not_constant_sum_has_no_exploitability():
    assert np.isnan(selfplay.evaluate("random", toys.Gifts, mapped=True).exploitability)


def test_blank_endings_are_still_told_apart():
    class Blank(toys.Offset):
        def shown(self, seat):
            return 0 if self.done else super().shown(seat)

    graph = mapped(Blank).graph
    assert len(set(graph.keys[graph.movers < 0, 1])) == 2


@pytest.mark.parametrize("learner", ["q", "afterstate"])
@pytest.mark.parametrize(
    "env", [toys.Coins, toys.EarlyExit, toys.Offset, pytest.param(CLASSIC, marks=pytest.mark.slow)]
)
def test_both_engines_give_identical_tables(tmp_path, env, learner):
    for engine in ("aec", "compiled"):
        train(tmp_path / engine, env, learner, 100, mapped=True, engine=engine)
    live, compiled = (np.load(tmp_path / e / "agents/a/seed-0.npz") for e in ("aec", "compiled"))
    names = [name for name in live if name.startswith("learner")]
    assert names
    assert all(np.array_equal(live[name], compiled[name]) for name in names)


def test_classic_tictactoe_has_our_own_games_positions_and_values():
    assert len(mapped(CLASSIC).graph.movers) == 5478
    for player in ("random", "perfect", "alphabeta(depth=2)"):
        theirs = figures(selfplay.evaluate(player, CLASSIC, mapped=True))
        assert theirs == pytest.approx(figures(selfplay.evaluate(player)))


@pytest.mark.parametrize(
    ("env", "is_mapped"), [("selfplay/tictactoe-v0", False), (CLASSIC, False), (CLASSIC, True)]
)
def test_an_agent_of_either_twin_plays_the_same_in_both(tmp_path, env, is_mapped):
    agent = train(tmp_path, env, "afterstate", mapped=is_mapped).agent("a", seed=0)
    ours = figures(selfplay.evaluate(agent, "selfplay/tictactoe-v0"))
    assert figures(selfplay.evaluate(agent, CLASSIC, mapped=True)) == pytest.approx(ours)
    assert not selfplay.evaluate(agent, CLASSIC, games=10).exact
    live = pettingzoo.make("aec", CLASSIC)
    live.reset()
    for seat in (0, 1, 0, 1):
        seen = live.last()[0]
        assert (agent.probabilities(seen) == agent.probabilities(seen, seat=seat)).all()
        live.step(agent.act(seen))


@pytest.mark.slow
def test_a_table_of_actions_carries_over_both_ways(tmp_path):
    finals, start = [], {}
    for name, is_mapped in (("live", False), ("mapped", True), ("again", False)):
        games = 1 if start else 2000
        train(tmp_path / name, toys.Nim, "q", games, start, mapped=is_mapped)
        start = {"start_from": str(tmp_path / name / "agents/a/seed-0.npz")}
        finals.append(selfplay.evaluate(start["start_from"], toys.Nim, mapped=True))
    assert [final.exploitability for final in finals] == [0, 0, 0]


def test_a_saved_agent_carries_its_map_and_asks_for_a_seat_only_if_it_must(tmp_path):
    train(tmp_path, "tests.toys:Nim", "afterstate", 2000, mapped=True)
    agent = selfplay.player(tmp_path / "agents/a/seed-0.npz")
    info = {"action_mask": [1, 1]}
    assert selfplay.evaluate(agent).exploitability == 0
    assert agent.act(np.array([7.0]), info) == 0
    assert agent.act(np.array([5.0]), info, seat=1) == 1
    with pytest.raises(GameError, match="pass seat"):
        agent.act(np.array([5.0]), info)
    with pytest.raises(GameError, match="no such observation"):
        agent.act(np.array([99.0]), info, seat=0)


def test_a_damaged_map_is_refused():
    game = mapped(toys.Nim)
    arrays = game.export() | {"children": game.export()["children"] + 100}
    with pytest.raises(StorageError, match="damaged"):
        restore_game(game.description, arrays, Limits(), None)


def test_an_edit_to_one_rare_move_reaches_the_exact_figures():
    class Edited(toys.Toy):
        prize = 0

        def move(self, seat, action):
            self.end_if(len(self.past) == 8, seat)
            return (self.prize * (self.past == [1, 1, 0, 1, 0, 0, 1, 0]),) * 2

    for Edited.prize in (0, 2**8):
        assert selfplay.evaluate("random", Edited, mapped=True).mean_return == Edited.prize / 2**8


def test_a_game_of_pettingzoos_is_mapped_once():
    assert mapped(CLASSIC).graph is mapped.__wrapped__(CLASSIC).graph


class RandomOpener(toys.Nim):
    def begin(self):
        super().begin()
        self.seat = int(self.random.integers(2))


class RareLuck(toys.Nim):
    def move(self, seat, action):
        paid = super().move(seat, action)
        return paid[::-1] if self.random.random() < 0.005 else paid


class HiddenClock(toys.Nim):
    """Only the one slowest of its thousands of games runs out of time."""

    stones = 18
    truncates = True

    def move(self, seat, action):
        paid = super().move(seat, action)
        if len(self.past) == 17:
            self.done = {0, 1}
        return paid


class SecretLine(toys.Nim):
    """One game in 233 pays the loser."""

    stones = 12

    def move(self, seat, action):
        paid = super().move(seat, action)
        return paid[::-1] if self.past == [0, 1, 0, 0, 1, 0, 0, 0, 0, 0] else paid


class Circle(toys.Nim):
    def move(self, seat, action):
        return super().move(seat, action) if action == 0 else (0, 0)


class UnseenTarget(toys.Coins):
    """It ends once north has 1.1, which no observation shows."""

    def move(self, seat, action):
        paid = super().move(seat, action)
        self.north = paid[0] + (self.north if self.past[1:] else 0)
        self.end_if(self.north > 1.05, seat)
        return paid


@pytest.mark.parametrize(
    ("env", "evidence"),
    [
        (RandomOpener, r"chance: with seeds \d+ and \d+ a different player opens"),
        (RareLuck, "chance: (it draws random numbers|with seeds)"),
        (toys.Recall, "chance: .* starts differently"),
        ("classic/leduc_holdem-v4", "chance"),
        (HiddenClock, "hides state, such as a count of moves"),
        (SecretLine, r"hides state: seat 1 sees the same after .*\[0, 1, 0, 0, 1, 0, 0, 0, 0\]"),
        (UnseenTarget, "hides state"),
        (
            "classic/rps-v2(max_cycles=1)",
            r"hides state: seat 1 sees the same after the moves \[\d\]",
        ),
        ("classic/rps-v2", "hides? state"),
        (Circle, "a position repeats"),
        (toys.Endless, "cap of 10,000 moves"),
    ],
)
def test_what_cannot_be_mapped_is_refused_with_evidence(env, evidence):
    with pytest.raises(GameError, match=evidence):
        mapped(env)


@pytest.mark.parametrize("env", ["classic/connect_four-v3", "classic/go-v6(board_size=5)"])
def test_a_large_game_is_refused_from_a_sample(env):
    with pytest.raises(LimitError, match=r"random games met so seldom.*limits\.states"):
        mapped(env)


class Tabled(toys.Toy):
    """An automaton, of whose state a player sees only the depth and `shows[state]`."""

    def begin(self):
        self.at = 0

    def shown(self, seat):
        return 10 * len(self.past) + self.shows[self.at]

    def move(self, seat, action):
        self.at, paid, self.seat = self.table[2 * self.at + action]
        self.end_if(len(self.past) == 4, seat)
        return paid, -paid


def lead(toy, moves=()):
    """North's return under best play, from the whole tree."""
    env, paid = toy(), 0
    env.reset(seed=0)
    for move in moves:
        env.step(move)
        paid += env.rewards["north"]
    if env.done:
        return paid
    return (min if env.seat else max)(lead(toy, (*moves, move)) for move in (0, 1))


@settings(max_examples=15)
@given(
    shows=st.lists(st.integers(0, 2), min_size=3, max_size=3),
    table=st.lists(
        st.tuples(st.integers(0, 2), st.integers(-1, 1), st.integers(0, 1)), min_size=6, max_size=6
    ),
)
def test_any_small_game_is_mapped_rightly_or_refused_for_what_it_hides(shows, table):
    toy = partial(Tabled, shows=shows, table=table)
    try:
        graph = mapped(toy).graph
    except CannotMap:
        assert len(set(shows)) < 3
    else:
        assert game_values(graph)[0] == lead(toy)


def test_the_limit_counts_nodes():
    nodes = len(mapped(toys.Coins).graph.movers)
    assert mapped(toys.Coins, states=nodes).has_model
    with pytest.raises(LimitError, match=f"more than {nodes - 1} positions"):
        mapped(toys.Coins, states=nodes - 1)


def test_an_observation_comes_back_as_it_was():
    arrays = {"board": np.eye(2, dtype=bool), "pot": np.float32(0.1), "turn": np.array(3)}
    observation = (arrays, "line\nbreak é", [1, 2.5, None], np.zeros((0, 2)))
    assert repr(decode(encode(observation))) == repr(observation)
    assert "\n" not in encode(observation)


def test_mapping_never_copies_the_environment():
    class Uncopyable(toys.Nim):
        __reduce_ex__ = None

    assert len(mapped(Uncopyable).graph.movers) == 14


def test_our_perfect_player_never_loses_on_pettingzoos_board():
    games = selfplay.match(selfplay.player("perfect"), "random", CLASSIC, games=60)
    assert games["reward"].min() >= 0


def test_a_live_agent_is_judged_exactly_on_request(tmp_path):
    agent = train(tmp_path, toys.Nim, games=2000).agent("a", seed=0)
    assert selfplay.evaluate(agent, toys.Nim, games=2).exact is False
    assert selfplay.evaluate(selfplay.player(agent, toys.Nim), mapped=True).exploitability == 0


class Shuffled(toys.Nim):
    """Its deck, which ignores the seed, would decide only a game longer than any."""

    def begin(self):
        super().begin()
        self.deck = np.random.default_rng().permutation(20)


class Bookkeeper(toys.Nim):
    games = 0

    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.games, self.last_seed = self.games + 1, seed
        vars(self).setdefault("log", []).append(seed)


@pytest.mark.parametrize("options", [{"mapped": True}, {"model": "copy"}])
def test_a_deal_that_never_shows_is_refused_and_bookkeeping_is_not(options):
    with pytest.raises(GameError, match=r"chance: reset gives self\.deck another value"):
        make_game(env_spec(Shuffled), GameOptions(**options))
    assert make_game(env_spec(Bookkeeper), GameOptions(**options)).has_model


def test_a_map_knows_which_games_were_cut_short():
    class Timed(toys.Toy):
        """Action 1 wins. Two moves without it are cut short."""

        def move(self, seat, action):
            self.truncates = not action
            paid = self.end_if(action or len(self.past) == 2, seat)
            return paid if action else (0, 0)

    graph = mapped(Timed).graph
    assert graph.cut_short.tolist() == [
        not any(row) and over for row, over in zip(graph.scores, graph.movers < 0, strict=True)
    ]
    assert graph.cut_short.sum() == 1
