"""Learners written in plain Python. docs/extending.md is the guide."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from selfplay.algorithms.learner import Learner
from selfplay.arrays import Arrays
from selfplay.errors import GameError, SpecError
from selfplay.games.flat import Flattener, View
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.players.policy import Policy, sample
from selfplay.players.python import ViewPolicy, write_weights
from selfplay_envs.native import interpreted, kernel

_SEEDS = 2**31  # every library takes a seed below this


class PlainLearner(Protocol):
    """Made by `Class(observation_size, actions, seed, **options)`.

    It may set `resumes_exactly = True` if its state covers all that its future depends on.

    It may also have `learn_truncated(view, action, reward, last_view)`. That is called in place of
    `learn` for a seat's last move in a game that was cut short, so that it can bootstrap.
    """

    def explore(self, view: View) -> Any:
        """A move in training: an action, or a probability for every action."""

    def policy(self, view: View) -> Any:
        """The same, without exploration. It changes nothing."""

    def learn(self, view: View, action: int, reward: float, next_view: View | None) -> None:
        """One seat's move, its reward until its next turn, and that turn, or None at the end."""

    def export(self) -> Mapping[str, Any]:
        """Its state between games, as arrays of numbers or text."""

    def restore(self, state: Arrays) -> None:
        """Take over an exported state."""


def _copied(state: Any, owner: str) -> Arrays:
    if not isinstance(state, Mapping) or not all(isinstance(name, str) for name in state):
        raise GameError(f"{owner}.export must return a dict from names to NumPy arrays")
    for name, value in state.items():
        if not isinstance(value, np.ndarray | np.generic) or value.dtype.hasobject:
            raise GameError(
                f"{owner}.export: {name!r} must be a NumPy array of numbers or text, since "
                "anything else would need pickle"
            )
    return {name: np.array(value) for name, value in state.items()}


def _with_nan(state: Arrays) -> set[str]:
    floats = {name: array for name, array in state.items() if array.dtype.kind == "f"}
    return {name for name, array in floats.items() if np.isnan(array).any()}


class PythonLearner(Learner):
    """Gives a `PlainLearner` each seat's own transitions."""

    is_python = True

    def __init__(
        self,
        game: Game,
        kind: Callable[..., PlainLearner],
        options: Mapping[str, Any],
        random: Random,
    ) -> None:
        self.name = kind.__name__
        self._kind, self._options = kind, options
        self._flattener = Flattener(game)
        self._arguments = self._flattener.size, game.actions, random.below(_SEEDS)
        self.plain = self._new()
        self.resumes_exactly = bool(getattr(self.plain, "resumes_exactly", False))
        self._last_moves: dict[int, tuple[View, int]] = {}  # by seat
        # A state that cannot be saved is refused now, not after the training.
        untrained = self.export()
        # Some learners mark unvisited entries with NaN. Their arrays show it from the start or,
        # if they start empty, after the first transition.
        self._marked = _with_nan(untrained)
        self._empty = {name for name, array in untrained.items() if not array.size}
        self._has_learned = False

    def _new(self) -> PlainLearner:
        try:
            return self._kind(*self._arguments, **self._options)
        except ValueError as error:
            raise SpecError(f"{self.name}: {error}") from error

    def _policy_of(self, plain: PlainLearner) -> Policy:
        return ViewPolicy(f"{self.name}.policy", plain.policy, self._flattener)

    @property
    def layout(self) -> str:
        return f"the state of a {self.name}"

    def policy(self) -> Policy:
        return self._policy_of(self.plain)

    def freeze(self) -> Arrays:
        return self.export()

    def thaw(self, arrays: Arrays) -> Policy:
        frozen = self._new()
        frozen.restore(_copied(arrays, self.name))
        return self._policy_of(frozen)

    def export(self) -> Arrays:
        return _copied(self.plain.export(), self.name)

    def restore(self, arrays: Arrays) -> None:
        self.plain.restore(arrays)

    def require_finite(self) -> None:
        if not self._has_learned:
            return
        state = self.export()
        lost = _with_nan(state) - self._marked
        for name, array in state.items():
            if array.dtype.kind == "f" and array.size > 1 and not np.isfinite(array).any():
                lost.add(name)
        if lost:
            raise GameError(
                f"{self.name} diverged: its array {min(lost)!r} holds NaN or infinity; "
                "give it smaller rewards or smaller steps"
            )

    def _teach(self, turn: Turn, next_view: View | None) -> None:
        if not turn.moves:
            return
        self.plain.learn(*self._last_moves[turn.seat], turn.reward, next_view)
        if not self._has_learned:
            self._has_learned = True
            self._marked |= _with_nan(self.export()) & self._empty

    @interpreted
    def _move_in_python(self, turn: Turn) -> int:
        view = self._flattener.view(turn)
        self._teach(turn, view)
        write_weights(self.plain.explore(view), turn, f"{self.name}.explore")
        choice = sample(turn.weights, turn.position.count, turn.random)
        self._last_moves[turn.seat] = view, turn.position.legal.item(choice)
        return choice

    @interpreted
    def _finish_in_python(self, turn: Turn) -> None:
        learn_truncated = getattr(self.plain, "learn_truncated", None)
        if not (turn.moves and turn.truncated and learn_truncated):
            self._teach(turn, None)
            return
        view, action = self._last_moves[turn.seat]
        # If the game shows the seat no legal action at the cut, its last turn stands in.
        last_view = self._flattener.view(turn) if turn.position.count else view
        learn_truncated(view, action, turn.reward, last_view)
        self._has_learned = True

    @kernel
    def move(self, turn: Turn) -> int:
        return self._move_in_python(turn)

    @kernel
    def finish(self, turn: Turn) -> None:
        self._finish_in_python(turn)
