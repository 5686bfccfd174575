"""The contract for a game that is written in plain Python."""

import inspect
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from selfplay_envs.adapter import ModelEnv
from selfplay_envs.errors import GameError, whole_number
from selfplay_envs.plain.declared import Declared
from selfplay_envs.plain.display import RulesDisplay
from selfplay_envs.plain.loading import load_model
from selfplay_envs.plain.model import RulesModel

_REQUIRED = ("mover", "legal", "play", "score", "observe")
_STATE_DTYPES: dict[Any, Any] = {
    int: np.int64,
    np.int64: np.int64,
    float: np.float64,
    np.float64: np.float64,
}
_MOST_OBSERVED = 100_000


class Rules(Declared):
    """A game as functions of a state, which is an array of `state_size` numbers.

    Write `mover`, `legal`, `play`, `score` and `observe`. They are compiled, with the methods and
    functions that they call. Only `start` and `play` may change the state, and nothing may change
    an attribute.

    A game that hides something may also have `guess(state, seat, random)`, which lets a search
    play it. That deals again, in place, all that the seat cannot see, with the luck that
    `random.below(n)` and `random.uniform()` give.
    """

    def __init__(
        self,
        players: int,
        actions: int,
        state_size: int,
        observation_shape: tuple[int, ...],
        longest: int,
        chance_outcomes: int = 0,
        perfect_information: bool | None = None,
        sides: Any = None,
        state_dtype: type = int,
        real_time: bool = False,
    ) -> None:
        """Declare the game.

        longest: no game has more moves by seats.
        perfect_information: whether every seat sees every move. Left out, the game counts as
            hiding something unless sample games show that it does not.
        sides: which seats are partners, as in `[[0, 2], [1, 3]]` or "together".
        state_dtype: `int` for a state of int64, or `float` for one of float64.
        real_time: every seat moves once in each round, from seat 0 up. A round counts as one
            step, and a game that has lasted `longest` rounds is cut short.
        """
        self._declared_sides = sides  # not `self.sides`, which a game of dice may well use
        self.players, self.actions, self.state_size = players, actions, state_size
        self.longest, self.chance_outcomes = longest, chance_outcomes
        self.perfect_information, self.real_time = perfect_information, bool(real_time)
        if state_dtype not in _STATE_DTYPES:
            raise ValueError(f"state_dtype must be int or float, not {state_dtype!r}")
        self.state_dtype = _STATE_DTYPES[state_dtype]
        sizes = np.atleast_1d(observation_shape).tolist()
        if not sizes or not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError(
                f"observation_shape must be a tuple of sizes from 1, not {observation_shape!r}"
            )
        whole_number("the size of observation_shape", math.prod(sizes), 1, _MOST_OBSERVED)
        self.observation_shape = tuple(sizes)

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

    def env(self, render_mode: str | None = None) -> AECEnv:
        """The game as a PettingZoo environment."""
        model = model_of(self)
        return ModelEnv(type(self).__name__, model, RulesDisplay(model), render_mode)


def model_of(rules: Rules) -> RulesModel:
    """The compiled model of rules that have all that they need."""
    kind = type(rules)
    if "observation_shape" not in vars(rules):
        raise GameError(f"{kind.__name__}.__init__ must call super().__init__(players=..., ...)")
    for name in (*_REQUIRED, *(["chances"] if rules.chance_outcomes else [])):
        is_own = getattr(kind, name) is not getattr(Rules, name)
        if not (is_own and inspect.ismethod(getattr(rules, name))):
            arguments = ", ".join(inspect.signature(getattr(Rules, name)).parameters)
            raise GameError(f"{kind.__name__} needs a method {name}({arguments})")
    return load_model(rules)
