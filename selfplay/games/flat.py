"""Any observation as one vector of numbers, for learners that are not ours."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces
from pettingzoo import AECEnv

from selfplay.errors import GameError
from selfplay.games.game import Game
from selfplay.games.plain import plain_values
from selfplay.games.turn import Turn

_LEAST_PICTURE_SIDE = 24
_LARGEST_STATE = 4096  # a larger one is a picture, which a few dense layers cannot read


class View(NamedTuple):
    """What the seat to move knows. In a batch, each field has a row for each turn."""

    observation: np.ndarray  # float32 [observation_size]
    mask: np.ndarray  # bool [actions]: True where legal
    seat: Any
    key: Any  # 64 bits that name this situation, the same in every process


def _seen_spaces(env: AECEnv) -> list[Space]:
    """Each seat's observation space, less its action mask."""
    return [
        spaces.Dict([part for part in space.items() if part[0] != "action_mask"])
        if isinstance(space, spaces.Dict)
        else space
        for space in map(env.observation_space, env.possible_agents)
    ]


def _describe(space: Space) -> list[Any]:
    match space:
        case spaces.Dict():
            return ["dict", [[name, _describe(part)] for name, part in space.items()]]
        case spaces.Tuple():
            return ["tuple", [_describe(part) for part in space]]
        case spaces.Discrete():
            return ["discrete", int(space.n), int(space.start)]
        case spaces.MultiDiscrete():
            return ["multi_discrete", space.nvec.tolist(), space.start.tolist()]
        case spaces.Box() | spaces.MultiBinary():
            return ["array", list(space.shape)]
    return [type(space).__name__]


def _rebuild(described: list[Any]) -> Space:
    match described:
        case ["dict", parts]:
            return spaces.Dict([(name, _rebuild(part)) for name, part in parts])
        case ["tuple", parts]:
            return spaces.Tuple(map(_rebuild, parts))
        case ["discrete", size, start]:
            return spaces.Discrete(size, start=start)
        case ["multi_discrete", sizes, starts]:
            return spaces.MultiDiscrete(sizes, start=starts)
        case ["array", shape]:
            return spaces.Box(-np.inf, np.inf, tuple(shape))
    raise GameError(
        f"a {described[0]} observation is no vector of numbers; wrap the environment so that it "
        "gives a Box, or use a tabular learner"
    )


def describe_spaces(env: AECEnv) -> list[Any]:
    """JSON for a game's description, so that a saved agent can flatten with no environment."""
    return [_describe(space) for space in _seen_spaces(env)]


def shows_pictures(env: AECEnv) -> bool:
    """Whether every seat sees one array of bytes alone, of one shape, and too large for a board."""
    seen = [_lone_part(space)[1] for space in _seen_spaces(env)]
    first = seen[0]
    return (
        isinstance(first, spaces.Box)
        and first.dtype == np.uint8
        and len(first.shape) in (2, 3)
        and sorted(first.shape)[-2] >= _LEAST_PICTURE_SIDE
        and first.high.max() > 1
        and all((each.shape, each.dtype) == (first.shape, first.dtype) for each in seen)
    )


def state_space(game: Game) -> spaces.Box | None:
    """The space of the environment's `state()`, if it has one that suits a central critic."""
    space = None if game.has_model else getattr(game.env.unwrapped, "state_space", None)
    suits = isinstance(space, spaces.Box) and 0 < math.prod(space.shape) <= _LARGEST_STATE
    return space if suits else None


def _lone_part(space: Space) -> tuple[tuple[str, ...], Space]:
    """The keys that lead through any dicts of one entry, and the space inside them."""
    path: tuple[str, ...] = ()
    while isinstance(space, spaces.Dict) and len(space) == 1:
        ((name, space),) = space.items()
        path += (name,)
    return path, space


def _path_to_array(space: Space) -> tuple[str, ...] | None:
    """The keys that lead to it, if all that the space holds is one array."""
    path, inner = _lone_part(space)
    return path if isinstance(inner, spaces.Box) else None


class Flattener:
    """Flattens as Gymnasium does, and pads with zeros if one seat sees less than another."""

    dtype: type[np.number] = np.float32

    def __init__(self, game: Game) -> None:
        self._game = game
        described = game.description.get("spaces") or describe_spaces(game.env)
        self._spaces = [_rebuild(space) for space in described]
        self._sizes = [spaces.flatdim(space) for space in self._spaces]
        self.size = max(self._sizes)
        self._paths = [_path_to_array(space) for space in self._spaces]
        shape = game.description["observation"]
        keeps_shape = shape and isinstance(shape, list) and math.prod(shape) == self.size
        self.shape = tuple(shape) if keeps_shape else (self.size,)  # in which a network reads it

    def _padded(self, values: Any) -> np.ndarray:
        vector = np.zeros(max(self._sizes), np.float32)
        vector[: len(values)] = values
        return vector

    def _values(self, observation: Any, seat: int) -> Any:
        try:
            return spaces.flatten(self._spaces[seat], observation)
        except TypeError:  # it holds enums, or the like
            return spaces.flatten(self._spaces[seat], plain_values(observation))

    def flatten(self, observation: Any, seat: int) -> np.ndarray:
        try:
            return self._padded(self._values(observation, seat).reshape(self._sizes[seat]))
        except (ValueError, TypeError, LookupError) as error:
            raise GameError(
                f"an observation does not fit the observation_space of {self._game.name} "
                f"({error}); `selfplay check` tests an environment for this"
            ) from None

    def lone_array(self, observation: Any, seat: int) -> np.ndarray | None:
        """The observation's one array, if that is all that it holds."""
        path, array = self._paths[seat], observation
        for name in path or ():
            array = array.get(name) if type(array) is dict else None
        is_array = type(array) is np.ndarray and not array.dtype.hasobject
        return array if path is not None and is_array and array.size == self._sizes[seat] else None

    def write(self, observation: Any, seat: int, row: np.ndarray) -> None:
        """`flatten` into a row. For a lone array it is several times as fast."""
        array = self.lone_array(observation, seat)
        if array is None:
            row[:] = self.flatten(observation, seat)
        elif array.size == self.size:
            row[:] = array.ravel()
        else:
            row[: array.size], row[array.size :] = array.ravel(), 0

    def view(self, turn: Turn) -> View:
        mask = turn.mask.view(bool)
        return View(self.flatten(turn.observation, turn.seat), mask, turn.seat, turn.position.key)

    def space(self) -> spaces.Box:
        """With the bounds that the environment declares."""
        boxes: list[Any] = [spaces.flatten_space(space) for space in _seen_spaces(self._game.env)]
        low = np.min([self._padded(box.low) for box in boxes], axis=0)
        return spaces.Box(low, np.max([self._padded(box.high) for box in boxes], axis=0))
