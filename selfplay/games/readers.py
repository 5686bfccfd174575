"""Readers turn what a live environment shows into the position that players are given."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from selfplay.errors import GameError
from selfplay_envs.model import Model, Position
from selfplay_envs.native import Native, Singles, kernel

_NOT_SHOWN = (
    "this observation holds values that the game never shows, such as NaN or a fraction; "
    "pass it as env.last() gives it"
)


class Reader:
    """Fills `position` with the mover, legal actions and key, and with a model the state."""

    doubts = True  # whether what it reads may come from anywhere but the game's own environment
    env: Any = None  # the environment that it is shown, if it may ask that for the state
    model: Model | None = None  # the one whose state `position` holds, after a read

    def __init__(self, position: Position) -> None:
        self.position = position

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        raise NotImplementedError

    def acted(self, action: int) -> None:
        """The mover of the position last read took this action."""

    def reset(self) -> None:
        """A new game begins."""


class _Recaller(Native):
    model: Model
    position: Position
    planes: Singles

    @kernel
    def recall(self) -> bool:
        if not self.model.recall(self.planes, self.position.state):
            return False
        self.model.enter(self.position)
        return True


class ModelReader(Reader):
    """For our games and their twins, whose rules know the state behind an observation."""

    model: Model

    def __init__(self, model: Model) -> None:
        super().__init__(Position(model.words, model.width, model.seats))
        self.model = model
        self._recaller = recaller = _Recaller()
        recaller.model, recaller.position = model, self.position
        recaller.planes = np.zeros(math.prod(model.observation_shape), np.float32)

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        planes = checked_planes(self.model, observation, self.doubts)
        self._recaller.planes[:] = planes.ravel()
        if not self._recaller.recall():
            raise GameError(
                "this observation is not one of a player to move: the game is over, it is the "
                "other player's turn, or it comes from another game"
            )
        if self.doubts:
            self._confirm(planes, observation, info)

    def _confirm(self, planes: np.ndarray, *holders: Any) -> None:
        """The rules must show the very same in the state that they have recalled."""
        shown = self.model.observation(self.position, self.position.mover)
        if shown["observation"].ravel().tolist() != planes.ravel().tolist():
            raise GameError(_NOT_SHOWN)
        legal = shown["action_mask"]
        for holder in holders:
            mask = action_mask(holder, None)
            if mask is not None and np.asarray(mask).ravel().tolist() != legal.tolist():
                raise GameError(
                    f"the action_mask is {np.asarray(mask).tolist()}, but this player plays by "
                    f"its game's rules, which give {legal.tolist()}; pass the mask unchanged"
                )


def checked_planes(model: Model, observation: Any, doubts: bool) -> np.ndarray:
    try:
        planes = np.asarray(observation["observation"])
    except (KeyError, IndexError, TypeError):
        raise GameError(
            "expected the observation as env.last() gives it, a dict with an 'observation'"
        ) from None
    if planes.shape != model.observation_shape:
        raise GameError(
            f"this player's game has observations of shape {model.observation_shape}, "
            f"not {planes.shape}; use it on the game that it was made for"
        )
    if doubts and not _could_show(model, planes):
        raise GameError(_NOT_SHOWN)
    return planes


def _could_show(model: Model, planes: np.ndarray) -> bool:
    if planes.dtype.kind not in "biuf":
        return False
    if model.observes_bits:
        return set(planes.ravel().tolist()) <= {0, 1}
    return bool(np.isfinite(planes).all())


def action_mask(observation: Any, info: Any, name: str = "action_mask") -> Any:
    """The mask, wherever the environment keeps it, or None if every action is always legal."""
    for holder in (observation, info):
        if isinstance(holder, Mapping) and name in holder:
            return holder[name]
    return None
