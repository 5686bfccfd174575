"""Someone else's environment, known only through its public API."""

import json
from collections.abc import Callable
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from gymnasium.spaces import Dict, Discrete
from pettingzoo import AECEnv

from selfplay.errors import GameError
from selfplay.games.flat import describe_spaces
from selfplay.games.game import Description, Game
from selfplay.games.hashing import NEEDS_SEAT, HashingReader
from selfplay.games.masks import Masks
from selfplay.games.readers import Reader, RulesReader
from selfplay.options import Limits
from selfplay_envs.catalog import GAMES
from selfplay_envs.rules import Rules

# The parts of a description that say where the environment keeps its rewards and legal actions.
READING = ("rewards", "mask", "mask_lists")


def describe_env(env: AECEnv) -> Description:
    """What the environment declares about itself. One that no league can play is refused."""
    ranges = _action_ranges(env)
    actions = max(stop - start for start, stop in ranges)
    facts = {"actions": actions, "observation": _observation_shape(env)}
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
    if len(env.possible_agents) != 2:
        raise GameError(f"a league needs two players, and this game has {len(env.possible_agents)}")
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


def keyed_alike(one: Description, other: Description) -> bool:
    """Whether they are one environment with the same keys, be it live or mapped."""
    # As JSON, since that is how a saved agent's description comes back.
    first, second = (
        json.dumps(each | {"kind": "", "map": "", "rewards": ""}, sort_keys=True, default=str)
        for each in (one, other)
    )
    return first == second


class LiveGame(Game):
    """A game with no model. Its `rules` hold the number of actions and nothing else."""

    has_model = False
    is_vetted = False  # its sample games have been looked at

    def __init__(
        self,
        description: Description,
        make_env: Callable[..., AECEnv],
        limits: Limits,
        max_moves: int | None = None,
    ) -> None:
        rules = Rules(words=1, actions=description["actions"], longest=0, observation_shape=())
        super().__init__(description, rules, make_env, limits)
        self.max_moves = max_moves

    @cached_property
    def graph(self) -> None:
        return None

    def read_as(self, **reading: Any) -> "LiveGame":
        """With these parts of its description changed, or taken out where they are None."""
        changed = self.description | reading
        description = {
            name: part for name, part in changed.items() if part is not None or name not in reading
        }
        if description == self.description:
            return self
        game = LiveGame(description, self.make_env, self.limits, self.max_moves)
        game._per_thread = self._per_thread
        return game

    def is_same(self, other: Game) -> bool:
        return keyed_alike(self.description, other.description)

    def reader(self) -> Reader:
        masks = Masks(self.description, self.action_ranges)
        return HashingReader(self.rules, masks, self.description["history"], self._find_seat)

    @cached_property
    def _twin_reader(self) -> Reader:
        reader = RulesReader(resolve_name(GAMES[self.description["twin"]].rules)())
        reader.doubts = False  # it only counts the stones, so a variant's masks are welcome
        return reader

    def _find_seat(self, observation: Any, info: Any) -> int:
        if self.description.get("twin") not in GAMES:
            raise GameError(NEEDS_SEAT)
        self._twin_reader.read(observation, info, None)
        return self._twin_reader.position.mover
