import pytest
from hypothesis import given
from hypothesis import strategies as st

import selfplay
from selfplay.notation import Spec, parse_spec

ALPHABET = "a(),='\"\\ é\n"
literals = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(-1e9, 1e9), st.text(ALPHABET)),
    st.lists,
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(["alpha", "depth", "value"]), literals))
def test_a_spec_survives_its_text_and_its_table(options):
    spec = Spec("selfplay/some-v0", options)
    assert parse_spec(str(spec)) == parse_spec(spec.plain()) == spec


def test_bare_words_and_nested_specs():
    spec = parse_spec(" past(sampler=uniform(recent=0.5), flag=true, word=hard) ")
    assert spec.options == {
        "sampler": Spec("uniform", {"recent": 0.5}),
        "flag": True,
        "word": "hard",
    }


def test_code_is_named_with_or_without_quotes():
    spec = parse_spec("a.npz(learner = my.code:Q, text='\\'a=b:c', inner=mmd(network=nets:f))")
    inner = Spec("mmd", {"network": "nets:f"})
    assert spec.options == {"learner": "my.code:Q", "text": "'a=b:c", "inner": inner}


@pytest.mark.parametrize("path", ["AGENT.npz", "runs/a/agents/b/seed-0.npz", "../1.5/a.npz"])
def test_a_saved_agent_is_named_with_or_without_quotes(path):
    expected = Spec("mcts", {"evaluator": path, "simulations": 8})
    assert parse_spec(f"mcts(evaluator={path}, simulations=8)") == expected
    assert parse_spec(f"mcts(evaluator='{path}', simulations=8)") == expected


def test_a_path_may_hold_brackets():
    assert parse_spec("my runs (old)/seed-0.npz") == Spec("my runs (old)/seed-0.npz")


@pytest.mark.parametrize(
    "text",
    [
        "uct(200)",
        "uct(a=1",
        "uct(a=1+x)",
        "uct(a=os.getcwd())",
        "uct(a=1, a=2)",
        "uct(a=1)(b=2)",
        "uct(**{})",
        pytest.param("uct(a=" + "[" * 500 + "]" * 500 + ")", id="deep"),
    ],
)
def test_anything_but_literals_is_refused(text):
    with pytest.raises(selfplay.SelfplayError, match="cannot read"):
        parse_spec(text)


def test_nesting_has_a_limit_that_can_be_raised():
    spec = "random"
    for _ in range(9):
        spec = {"name": "alphabeta", "evaluator": spec}
    with pytest.raises(selfplay.SelfplayError, match=r"raise limits\.nesting"):
        selfplay.player(spec)
    with pytest.raises(selfplay.SelfplayError, match="evaluator"):
        selfplay.player(spec, limits={"nesting": 20})
