"""A seat learns from all that its side is paid."""

import pytest
from gymnasium.spaces import Discrete
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec

from selfplay.api.players import choose_game
from selfplay.arena.selection import arena_for
from selfplay.games.checks.first_look import vetted
from selfplay.games.random import Random
from tests.learners.training import make_learner


class Sacrifice(ParallelEnv):
    """The scout leaves after one round, unpaid. If it chose 1, its partner is later paid 4."""

    metadata = {"name": "sacrifice"}  # noqa: RUF012
    possible_agents = ["scout", "partner", "rival"]  # noqa: RUF012
    render_mode = None

    def observation_space(self, agent):
        return Discrete(4)

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.round = list(self.possible_agents), 0
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.round += 1
        if self.round == 1:
            self.prize = 4 * actions["scout"]
        ended = {agent: agent == "scout" or self.round == 3 for agent in actions}
        rewards = {agent: self.prize * (ended[agent] and agent == "partner") for agent in actions}
        self.agents = [agent for agent in actions if not ended[agent]]
        seen, cut = dict.fromkeys(actions, self.round), dict.fromkeys(actions, False)
        return seen, rewards, ended, cut, {agent: {} for agent in actions}


@pytest.mark.parametrize("in_turns", [False, True])
@pytest.mark.parametrize("name", ["q", "sarsa", "monte_carlo", "afterstate_q", "td"])
def test_a_seat_that_leaves_early_is_credited_with_its_partner_s_later_reward(name, in_turns):
    env = parallel_to_aec(Sacrifice()) if in_turns else Sacrifice()
    game = vetted(choose_game(env, [], {"sides": [[0, 1], [2]]}))
    learner = make_learner(name, game, alpha=1, epsilon=0.5)
    arena_for(game, learner, [learner], 0, Random(0)).play(30)
    # The scout moves first, so the first row is its own. The mean of its side's returns is 2.
    assert learner.export()["values"][0].tolist() == [0, 2]
