"""Stored arrays that were changed give an error or a sound result, and never a crash."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import selfplay
from selfplay.errors import JobError, SelfplayError, StorageError
from selfplay.league.file.reading import read_league
from selfplay.league.matchmaking.matchmaker import TRAINING_COLUMNS
from selfplay.runtime.runs.logs import log_table
from selfplay.runtime.storage.archive import pack, unpack
from selfplay.runtime.storage.checkpoints import CHECKPOINT
from selfplay.specs.games import make_game
from selfplay.training.loop import Training
from tests.fixtures.make import behaviour
from tests.runs import agent_files, assert_same_run

FIXTURES = Path(__file__).parents[1] / "fixtures/format-1"
KINDS = ["afterstate", "q", "linear", "ntuple", "smooth_uct", "mixture", "mapped"]
AGENTS = {"a": {"games": 60, "opponents": "rival"}, "b": {"games": 60, "opponents": "a"}}


def with_item(array, place, value):
    changed = array.copy()
    with np.errstate(all="ignore"):
        changed.flat[place % array.size] = np.array(value).astype(array.dtype)
    return changed


@st.composite
def mutations(draw, arrays):
    name, place = draw(st.sampled_from(sorted(arrays))), draw(st.integers(0, 10**6))
    array = arrays[name]
    changes = [None, array[None], array.astype(str), array.astype(np.float16, casting="unsafe")]
    if array.ndim:
        changes += [array[:-1], array[:0], array[::-1], np.concatenate([array, array]), array.T]
    if array.size:
        values = (np.nan, np.inf, -1, 0, 7, 10**9, -(10**9), array.flat[0])
        changes += [array * 2, -array, *(with_item(array, place, value) for value in values)]
    changed = arrays | {name: changes[draw(st.integers(0, len(changes) - 1))]}
    return {name: array for name, array in changed.items() if array is not None}


def stored(kind):
    return unpack((FIXTURES / f"agents/{kind}.npz").read_bytes(), "agent", kind)


@pytest.fixture(scope="module")
def open_as(tmp_path_factory):
    path = tmp_path_factory.mktemp("damage") / "agent.npz"

    def open_agent(meta, arrays):
        path.write_bytes(pack("agent", meta, arrays))
        return selfplay.player(path)

    return open_agent


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
@given(st.data())
def test_a_changed_agent_is_refused_or_plays_soundly(open_as, kind, data):
    meta, arrays = stored(kind)
    try:
        player = open_as(meta, data.draw(mutations(arrays)))
    except SelfplayError:
        return
    for probabilities in behaviour(player):
        assert min(probabilities) >= 0 and sum(probabilities) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "name", "change", "message"),
    [
        ("mixture", "mixture/first_edge", lambda array: array[:-1], "first_edge has the shape"),
        ("mixture", "mixture/first_edge", lambda array: array + 10**9, "probabilities are missing"),
        ("mixture", "mixture/strategy", lambda array: array * 2, "do not sum to 1"),
        ("mixture", "mixture/keys", lambda array: array + 1, "not those of its game"),
        ("q", "learner/keys", lambda array: with_item(array, 1, array[0]), "a key is there twice"),
        ("q", "learner/values", lambda array: with_item(array, 5, np.nan), "diverged"),
        ("q", "learner/epsilon", lambda array: array + 1, "epsilon is not all from 0 to 1"),
        ("linear", "learner/weights", lambda array: with_item(array, 5, np.inf), "diverged"),
        ("smooth_uct", "learner/values", lambda array: -array, "visits are not counts"),
        ("mapped", "game/scores", lambda array: array * 2, "not the one that it was saved with"),
        ("mapped", "game/children", lambda array: array + 1, "children is not all from"),
    ],
)
def test_damage_is_named(open_as, kind, name, change, message):
    meta, arrays = stored(kind)
    with pytest.raises(StorageError, match=message):
        open_as(meta, arrays | {name: change(arrays[name])})


@pytest.mark.parametrize(
    "change", [{"actions": -1}, {"actions": "9"}, {"action_ranges": [[0, 99]] * 2}, {"env": 3}]
)
def test_an_impossible_game_is_refused(open_as, change):
    meta, arrays = stored("live")
    with pytest.raises(StorageError, match="its game is missing or wrong"):
        open_as(meta | {"game": meta["game"] | change}, arrays)


def test_the_other_byte_order_plays_the_same(open_as):
    meta, arrays = stored("mapped")
    swapped = {name: array.astype(array.dtype.newbyteorder()) for name, array in arrays.items()}
    assert behaviour(open_as(meta, swapped)) == behaviour(open_as(meta, arrays))


def test_a_mixture_opens_under_a_lower_limit_than_it_trained_with():
    path = FIXTURES / "agents/mixture.npz"
    assert behaviour(selfplay.player(path, limits={"states": 5})) == behaviour(
        selfplay.player(path)
    )


@pytest.fixture(scope="module")
def halfway():
    """A way to make a job's training, and its checkpoint."""
    pools = [f"past(sampler={name}, keep=2, every=10)" for name in ("hard", "nash")]
    agent = {"learner": "q", "games": 60, "opponents": [*pools, "rival", "best_response"]}
    keys = {"env": "selfplay/kuhn_poker-v0", "log_games": True, "evaluation": {"every": 25}}
    league = read_league({"agents": {"a": agent}, **keys}, {})
    game = make_game(league.settings.env, league.settings)
    training = Training(league, "a", 0, game, {})
    training.start()
    while training.arena.games < 30:
        training.advance(0)
    return lambda seed=0: Training(league, "a", seed, game, {}), training.checkpoint().pack()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=200)
@given(st.data())
def test_a_changed_checkpoint_is_refused_or_trains_soundly(halfway, data):
    training, (meta, arrays) = halfway[0](), unpack(halfway[1], CHECKPOINT, "it")
    try:
        training.resume(pack(CHECKPOINT, meta, data.draw(mutations(arrays))))
    except SelfplayError:
        return
    training.advance(np.inf)
    final = training.final
    assert final["games"] == 60 and 0 <= final["exploitability"] <= 2
    assert final["win"] + final["draw"] + final["loss"] == pytest.approx(1)


@pytest.mark.parametrize(
    "change", [{"games": 61}, {"games": 1.5}, {"stage_start": 9}, {"rows": [[1]]}, {"job": 0}]
)
def test_a_checkpoint_that_does_not_fit_its_job_is_refused(halfway, change):
    meta, arrays = unpack(halfway[1], CHECKPOINT, "it")
    if change.keys() < meta["clock"].keys():
        change = {"clock": meta["clock"] | change}
    with pytest.raises(StorageError, match="checkpoint of a, seed 0: it is damaged"):
        halfway[0]().resume(pack(CHECKPOINT, meta | change, arrays))


HUGE = "reward_win=1e308, reward_loss=-1e308"


@pytest.mark.parametrize(
    "agent",
    [
        {"learner": f"q({HUGE})", "opponents": "random"},
        {"learner": f"q({HUGE})", "opponents": "past"},
        {"opponents": f"rival(learner=monte_carlo({HUGE}))"},
    ],
)
def test_a_learner_that_diverges_is_a_failed_job(train, tmp_path, agent):
    with pytest.raises(JobError, match=r"wild, seed 0, failed: .*diverged"):
        train({"a": AGENTS["a"], "wild": {"games": 20_000} | agent}, tmp_path / "run")
    assert selfplay.load_run(tmp_path / "run").final["agent"].tolist() == ["a"]


@pytest.mark.parametrize("rewards", [HUGE, "reward_move=1e308"])
def test_rewards_that_weights_cannot_span_are_refused_before_training(train, rewards):
    agent = {"learner": f"td(value=linear, {rewards})", "games": 5, "opponents": "self"}
    with pytest.raises(SelfplayError, match=r"^agents\.wild.*rewards are too large"):
        train({"wild": agent})


def test_start_from_needs_as_many_tuples_as_long(train):
    def agent(tuples, length, **keys):
        learner = f"td(value=ntuple(tuples={tuples}, length={length}))"
        return {"learner": learner, "games": 5, "opponents": "self", **keys}

    with pytest.raises(SelfplayError, match=r"use value=ntuple\(tuples=5, length=4\)"):
        train({"a": agent(5, 4), "b": agent(50, 8, start_from="a")})
    assert len(train({"a": agent(5, 4), "b": agent(5, 4, start_from="a")}).final) == 2


HARMS = {
    "deleted": lambda path: path.unlink(),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:200]),
    "swapped": lambda path: shutil.copy(path.with_stem("seed-1"), path),
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("has_digests", [True, False])
def test_a_harmed_agent_is_refused_and_a_resume_remakes_it(train, capsys, harm, has_digests):
    whole, path = (run := train(AGENTS, seeds=2)), run.path.with_name("harmed")
    shutil.copytree(whole.path, path)
    if not has_digests:
        manifest = {key: value for key, value in run.manifest.items() if key != "agent_files"}
        (path / "manifest.json").write_text(json.dumps(manifest))
    HARMS[harm](path / "agents/a.rival/seed-0.npz")
    with pytest.raises(StorageError, match=r"seed-0\.npz.*resume the run"):
        selfplay.load_run(path).agent("a.rival", 0)
    assert_same_run(whole, train(AGENTS, path, resume=True, seeds=2))
    assert capsys.readouterr().err.count("trained again") == 1
    assert len(list(path.glob("agents/*/*.wrong"))) == (harm != "deleted")


def test_another_runs_agent_of_the_same_name_is_refused(train):
    run, other = train(AGENTS), train(AGENTS | {"b": AGENTS["b"] | {"opponents": "self"}})
    assert agent_files(run) != agent_files(other)
    shutil.copy(other.path / "agents/b/seed-0.npz", run.path / "agents/b")
    with pytest.raises(StorageError, match="another agent's file"):
        run.agent("b")


@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_log_of_games_is_refused_and_a_resume_remakes_it(train, harm):
    run = train(AGENTS, seeds=2, log_games=True)
    games = run.games
    HARMS[harm](run.path / "games/b/seed-0.parquet")
    with pytest.raises(StorageError, match=r"seed-0\.parquet"):
        len(selfplay.load_run(run.path).games)
    again = train(AGENTS, run.path, resume=True, seeds=2, log_games=True)
    pd.testing.assert_frame_equal(again.games, games)


@pytest.mark.parametrize(
    ("log", "edit"),
    [
        ("final", lambda table: table[table["agent"] == "b"]),
        ("final", lambda table: table[table["agent"] == "a"]),
        ("final", lambda table: table[:0]),
        ("final", lambda table: pd.concat([table, table])),
        ("final", lambda table: table.replace({"agent": {"b": "c"}})),
        ("final", lambda table: table.astype({"win": str})),
        ("final", lambda table: table.assign(agent=None)),
        ("evaluation", lambda table: table.assign(agent=table["agent"].shift())),
        ("evaluation", lambda table: table[table["agent"] == "b"]),
        ("training", lambda table: table[table["seed"] == 0]),
    ],
)
def test_an_edited_log_is_refused_by_name(tmp_path, log, edit):
    path = shutil.copytree(FIXTURES / "finished", tmp_path / "run") / f"{log}.parquet"
    table = pd.read_parquet(path)
    short = table.replace({"agent": {"first": "a", "second": "b"}})
    edit(short).replace({"agent": {"a": "first", "b": "second"}}).to_parquet(path)
    with pytest.raises(StorageError, match=f"{log}.parquet"):
        selfplay.load_run(path.parent)


def test_a_fraction_in_a_whole_column_of_a_log_is_never_rounded():
    def table(games):
        row = dict.fromkeys(TRAINING_COLUMNS, 0) | {"opponent": "random", "games": games}
        tables = {"training": {"columns": list(row), "rows": [list(row.values())]}}
        return log_table("training", [{"agent": "a", "seed": 0, "tables": tables}])

    assert table(2)["games"].item() == 2
    with pytest.raises(ValueError, match="float values to integers"):
        table(1.5)
