from selfplay.algorithms.learner import Learner

AGENTS = {"a": {"games": 20, "opponents": "rival"}}


def test_figures_are_logged_for_the_agent_and_its_rival(train, monkeypatch):
    assert train(AGENTS).learning.empty
    monkeypatch.setattr(Learner, "take_figures", lambda learner: {"loss": 2.0})
    learning = train(AGENTS, evaluation={"every": 10}).learning
    assert (
        " ".join(learning) == "agent seed games loss policy_loss value_loss entropy steps seconds"
    )
    assert learning["agent"].tolist() == ["a"] * 3 + ["a.rival"] * 3
    assert learning["games"].tolist() == [0, 10, 20] * 2
    assert (learning["loss"] == 2).all() and learning["entropy"].isna().all()
