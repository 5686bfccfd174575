"""What someone else's environment declares about itself."""

from typing import Any

from gymnasium.spaces import Dict
from pettingzoo import AECEnv

from selfplay.errors import GameError
from selfplay.games.actions import describe_actions, numberings
from selfplay.games.flat import describe_spaces, shows_pictures
from selfplay.games.game import MOST_SEATS, Description
from selfplay.games.live.rounds import Rounds
from selfplay_envs.catalog import GAMES

# The parts of a description that are found by playing, and that a resumed run keeps to. For `Rules`
# they include the course of sample games.
READING = ("rewards", "mask", "mask_lists", "course", "sides", "findings")


def describe_env(env: AECEnv) -> Description:
    """What the environment declares about itself. One that no league can play is refused."""
    described = _action_spaces(env)
    ranges = [
        [each.start, each.start + each.count] for each in numberings({"action_spaces": described})
    ]
    actions = max(stop - start for start, stop in ranges)
    shape = observation_shape(env, env.possible_agents[0])
    facts = {"seats": len(ranges), "actions": actions, "observation": shape}
    facts["spaces"] = describe_spaces(env)
    if ranges != [[0, actions]] * len(ranges):
        facts["action_ranges"] = ranges
    if any(kind != "discrete" for kind, *_ in described):
        facts["action_spaces"] = described
    if shows_pictures(env):
        facts["pictures"] = True
    if isinstance(env, Rounds):
        return facts | {"simultaneous": True}
    # The registry's "classic/tictactoe-v3" calls itself "tictactoe_v3", however it was made.
    # So does a subclass or wrapper, which may have other rules; `specs.twins` tells them apart.
    own_name = str(getattr(env, "metadata", {}).get("name")).replace("_v", "-v")
    for name, entry in GAMES.items():
        if entry.twin == f"classic/{own_name}":
            facts["twin"] = name
    return facts


def _action_spaces(env: AECEnv) -> list[list[Any]]:
    if not 1 <= (seats := len(env.possible_agents)) <= MOST_SEATS:
        fix = "make it with fewer" if seats else "list them in possible_agents"
        raise GameError(
            f"a league needs 1 to {MOST_SEATS} players, and this game has {seats:,}; {fix}"
        )
    return [describe_actions(env.action_space(agent)) for agent in env.possible_agents]


def observation_shape(env: AECEnv, agent: Any) -> Any:
    space = env.observation_space(agent)
    if isinstance(space, Dict) and "observation" in space.spaces:
        space = space["observation"]
    return list(map(int, space.shape)) if space.shape is not None else str(space)


def reading_of(description: Description) -> Description:
    return {name: description[name] for name in READING if name in description}
