"""Someone else's environment, known only through its public API."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from gymnasium.spaces import Dict, Discrete
from pettingzoo import AECEnv

from selfplay.errors import GameError
from selfplay.games.game import Description, Game
from selfplay.games.readers import HashingReader, Reader
from selfplay.options import Limits
from selfplay_envs.rules import Rules


def count_actions(env: AECEnv) -> int:
    if len(env.possible_agents) != 2:
        raise GameError(f"a league needs two players, and this game has {len(env.possible_agents)}")
    spaces = [env.action_space(agent) for agent in env.possible_agents]
    for space in spaces:
        if not isinstance(space, Discrete):
            raise GameError(f"a league needs Discrete actions, and this game has {space}")
    return max(int(space.n) for space in spaces)


def describe_observations(env: AECEnv) -> Any:
    space = env.observation_space(env.possible_agents[0])
    if isinstance(space, Dict) and "observation" in space.spaces:
        space = space["observation"]
    return list(space.shape) if space.shape is not None else str(space)


class LiveGame(Game):
    """A game with no model. Its `rules` hold the number of actions and nothing else."""

    has_model = False

    def __init__(
        self, description: Description, make_env: Callable[..., AECEnv], limits: Limits
    ) -> None:
        rules = Rules(words=1, actions=description["actions"], longest=0, observation_shape=())
        super().__init__(description, rules, make_env, limits)

    @cached_property
    def graph(self) -> None:
        return None

    def reader(self) -> Reader:
        return HashingReader(self.rules, self.description["history"])
