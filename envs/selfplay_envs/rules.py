"""The contract for a game that is written in plain Python."""

import inspect
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from selfplay_envs.errors import GameError, whole_number

if TYPE_CHECKING:
    from pettingzoo import AECEnv

# The least and the most. A game's arrays live on the stack while it is called.
_LIMITS = {
    "players": (2, 32),
    "actions": (1, 100_000),
    "state_size": (1, 10_000),
    "longest": (1, 1_000_000),
    "chance_outcomes": (0, 100_000),
    "the size of observation_shape": (1, 100_000),
}


def _whole(name: str, value: Any) -> int:
    return whole_number(name, value, *_LIMITS[name])


class Rules:
    """A game as functions of a state, which is an array of `state_size` 64-bit integers.

    Write `mover`, `legal`, `play`, `score` and `observe`. They are compiled, with the methods and
    functions that they call. Only `start` and `play` may change the state, and nothing may change
    an attribute. No game may have more than `longest` moves by seats.
    """

    _options: dict[str, Any]  # what the subclass was called with
    _is_frozen = False

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        self = super().__new__(cls)
        try:
            call = inspect.signature(cls.__init__).bind(self, *arguments, **options)
        except TypeError:  # a copy is being made, or `__init__` is about to say what is wrong
            return self
        call.apply_defaults()
        given = dict(list(call.arguments.items())[1:])
        for name, parameter in call.signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                given |= given.pop(name)
            elif parameter.kind is parameter.VAR_POSITIONAL and not given.get(name, True):
                del given[name]
        self._options = given
        return self

    def __init__(
        self,
        players: int,
        actions: int,
        state_size: int,
        observation_shape: tuple[int, ...],
        longest: int,
        chance_outcomes: int = 0,
        perfect_information: bool = True,
        sides: Any = None,
    ) -> None:
        """`sides` says which seats are partners, as in `[[0, 2], [1, 3]]` or "together"."""
        self._declared_sides = sides  # not `self.sides`, which a game of dice may well use
        self.players, self.actions, self.state_size = players, actions, state_size
        self.longest, self.chance_outcomes = longest, chance_outcomes
        self.perfect_information = bool(perfect_information)
        sizes = np.atleast_1d(observation_shape).tolist()
        if not sizes or not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError(
                f"observation_shape must be a tuple of sizes from 1, not {observation_shape!r}"
            )
        _whole("the size of observation_shape", math.prod(sizes))
        self.observation_shape = tuple(sizes)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_frozen:
            raise GameError(f"self.{name} cannot change during a game; keep it in the state")
        super().__setattr__(name, _whole(name, value) if name in _LIMITS else value)

    def start(self, state: np.ndarray) -> None:
        """Set up a state that is all zeros."""

    def mover(self, state: np.ndarray) -> int:
        """The seat to move, counted from 0, or CHANCE, or OVER."""
        raise NotImplementedError

    def legal(self, state: np.ndarray, mask: np.ndarray) -> None:
        """Set the mover's legal actions in a cleared bool array."""
        raise NotImplementedError

    def chances(self, state: np.ndarray, weights: np.ndarray) -> None:
        """Set each chance outcome's weight in a cleared float array. They need not add up to 1."""

    def play(self, state: np.ndarray, action: int) -> None:
        """Take a legal action or a chance outcome, in place."""
        raise NotImplementedError

    def score(self, state: np.ndarray, seat: int) -> float:
        """All that the seat has been paid so far."""
        raise NotImplementedError

    def observe(self, state: np.ndarray, seat: int, observation: np.ndarray) -> None:
        """Fill a cleared float32 array of `observation_shape` with all that the seat knows."""
        raise NotImplementedError

    def symmetries(
        self, actions: np.ndarray, observation: np.ndarray
    ) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        """Both arrays as they are rearranged by each turn or mirror that leaves the game the same.

        For a board that can be turned by half, yield `actions[::-1], observation[::-1, ::-1]`.
        Their combinations are added. It is never compiled.
        """
        return ()

    def action_name(self, action: int) -> str:
        """What a person reads, and may type, for an action. It is never compiled."""
        return str(action)

    def env(self, render_mode: str | None = None) -> "AECEnv":
        """The game as a PettingZoo environment."""
        from selfplay_envs.adapter import ModelEnv
        from selfplay_envs.plain.display import RulesDisplay
        from selfplay_envs.plain.loading import model_of

        model = model_of(self)
        return ModelEnv(type(self).__name__, model, RulesDisplay(model, False), render_mode)
