"""What someone else's environment declares about itself."""

from typing import Any

from gymnasium.spaces import Dict, Discrete
from pettingzoo import AECEnv

from selfplay.errors import GameError
from selfplay.games.flat import describe_spaces
from selfplay.games.game import MOST_SEATS, Description
from selfplay_envs.catalog import GAMES

# The parts of a description that say where the environment keeps its rewards and legal actions.
READING = ("rewards", "mask", "mask_lists")


def describe_env(env: AECEnv) -> Description:
    """What the environment declares about itself. One that no league can play is refused."""
    ranges = _action_ranges(env)
    actions = max(stop - start for start, stop in ranges)
    facts = {"seats": len(ranges), "actions": actions, "observation": _observation_shape(env)}
    facts["spaces"] = describe_spaces(env)
    if ranges != [[0, actions]] * len(ranges):
        facts["action_ranges"] = ranges
    # The registry's "classic/tictactoe-v3" calls itself "tictactoe_v3", however it was made.
    # So does a subclass or wrapper, which may have other rules; `specs.twins` tells them apart.
    own_name = str(getattr(env, "metadata", {}).get("name")).replace("_v", "-v")
    for name, entry in GAMES.items():
        if entry.twin == f"classic/{own_name}":
            facts["twin"] = name
    return facts


def _action_ranges(env: AECEnv) -> list[list[int]]:
    if not 2 <= (seats := len(env.possible_agents)) <= MOST_SEATS:
        raise GameError(f"a league needs 2 to {MOST_SEATS} players, and this game has {seats}")
    spaces = [env.action_space(agent) for agent in env.possible_agents]
    for space in spaces:
        if not isinstance(space, Discrete):
            raise GameError(f"a league needs Discrete actions, and this game has {space}")
    return [[int(space.start), int(space.start + space.n)] for space in spaces]


def _observation_shape(env: AECEnv) -> Any:
    space = env.observation_space(env.possible_agents[0])
    if isinstance(space, Dict) and "observation" in space.spaces:
        space = space["observation"]
    return list(map(int, space.shape)) if space.shape is not None else str(space)


def reading_of(description: Description) -> Description:
    return {name: description[name] for name in READING if name in description}
