"""What a user's game declares about itself, as the compiler reads it."""

import inspect
from typing import Any, Self

import numpy as np

from selfplay_envs.errors import GameError, whole_number

# The least and the most. A game's arrays live on the stack while it is called.
_LIMITS = {
    "players": (2, 32),
    "actions": (1, 100_000),
    "state_size": (1, 10_000),
    "longest": (1, 1_000_000),
    "chance_outcomes": (0, 100_000),
}


class Declared:
    """The base of `Rules`. It checks the sizes, and remembers what a subclass was called with."""

    players: int
    actions: int
    state_size: int
    state_dtype: type[np.int64] | type[np.float64]
    observation_shape: tuple[int, ...]
    longest: int
    chance_outcomes: int
    perfect_information: bool | None
    real_time: bool
    _declared_sides: Any
    _options: dict[str, Any]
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

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_frozen:
            raise GameError(f"self.{name} cannot change during a game; keep it in the state")
        if name in _LIMITS:
            value = whole_number(name, value, *_LIMITS[name])
        super().__setattr__(name, value)
