import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfplay.games.graphs.enumeration import enumerate_game
from selfplay.games.index import ABSENT, Index
from selfplay.games.random import Random
from selfplay_envs.mnk import MNK
from selfplay_envs.model import OVER


@pytest.fixture(scope="module")
def graph():
    return enumerate_game(MNK(), 10_000)


def test_the_known_counts_of_tic_tac_toe(graph):
    paths = np.zeros(len(graph.movers), int)
    paths[0] = 1
    for node, (first, last) in enumerate(zip(graph.first_edge, graph.first_edge[1:], strict=False)):
        paths[graph.children[first:last]] += paths[node]
    assert len(graph.movers) == 5478
    assert len(set(graph.canonical_keys[:, 0])) == 765
    assert (graph.movers == OVER).sum() == 958
    assert paths[graph.movers == OVER].sum() == 255_168


def test_the_limit_on_states_is_exact():
    assert enumerate_game(MNK(), 5477) is None
    assert enumerate_game(MNK(), 5478) is not None


@given(st.lists(st.integers(0, 8), min_size=9, max_size=9))
def test_a_graph_plays_as_its_rules_do(graph, picks):
    pairs = [(model, model.position()) for model in (graph, graph.source)]
    for pick in picks:
        if pairs[0][1].mover == OVER:
            break
        for model, position in pairs:
            model.play(position, pick % position.count)
        facts = [
            (p.mover, p.key, p.legal[: p.count].tolist(), p.score(0), model.canonical(p.state, 1))
            for model, p in pairs
        ]
        assert facts[0] == facts[1]


@given(st.lists(st.integers(-(2**63), 2**63 - 1), unique=True, min_size=1))
def test_the_index_agrees_with_a_list(keys):
    index = Index()
    stored = [*keys[1:], *(key for key in range(1500) if key not in keys)]
    assert [index.add(key) for key in stored] == list(range(len(stored)))
    assert [index.find(key) for key in stored] == list(range(len(stored)))
    assert index.find(keys[0]) == ABSENT


def test_random_is_numpys_sfc64():
    random, oracle = Random(7, "purpose"), np.random.SFC64()
    state = oracle.state
    state["state"]["state"] = random.words.view(np.uint64).copy()
    oracle.state = state
    assert [random.uniform() for _ in range(50)] == np.random.Generator(oracle).random(50).tolist()


def test_seed_and_purpose_each_select_a_stream():
    streams = [Random(0, "a"), Random(1, "a"), Random(0, "b"), Random(0, "a", 1), Random(0, "a1")]
    assert len({stream.word() for stream in streams}) == len(streams)
