"""Epsilon, random openings and visits, around an agent that keeps a history."""

import numpy as np
import pytest

import selfplay
from tests import toys


class Echo(toys.Toy):
    """North, who sees nothing, moves; south moves; and north must repeat its first move."""

    def shown(self, seat):
        return 0

    def move(self, seat, action):
        return self.end_if(len(self.past) == 3, action != self.past[0])


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    plan = {"learner": "q(epsilon=1, epsilon_min=1)", "games": 200, "opponents": "random"}
    league = {"env": Echo, "history": True, "seeds": 1, "agents": {"a": plan}}
    league["evaluation"] = {"every": 200, "games": 2}
    folder = tmp_path_factory.mktemp("echo") / "run"
    return selfplay.run_league(league, folder, 1, report=False, progress=False).agent("a", seed=0)


@pytest.mark.parametrize("visits", [0, 1, 2])
def test_the_history_holds_a_random_opening(agent, visits):
    player = selfplay.player(agent, lambda: Echo()) if visits == 2 else agent
    games = selfplay.match(player, "random", Echo, 40, seat=0, opening=1, history=not visits)
    assert (games["reward"] == 1).all()


def test_the_history_holds_a_blunder_and_no_mere_question(agent):
    player, nothing = selfplay.player({"name": agent, "epsilon": 0.8}, Echo), np.zeros(1)
    openings = set()
    for _ in range(30):
        player.reset()
        openings.add(first := player.act(nothing, seat=0))
        for _ in range(2):
            assert player.probabilities(nothing, seat=0)[first] == pytest.approx(0.6)
    assert openings == {0, 1}


@pytest.mark.parametrize("epsilon", [0, 0.5])
def test_unseen_states_are_counted_under_epsilon(agent, epsilon):
    stranger = selfplay.evaluate({"name": agent, "epsilon": epsilon}, toys.Gifts, games=10)
    assert stranger.unseen == 1
