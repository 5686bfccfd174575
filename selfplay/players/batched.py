"""A user's function that answers many turns in one call."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, overload

import numpy as np
from pydantic import Field

from selfplay.errors import GameError
from selfplay.games.flat import Flattener, View
from selfplay.games.game import Game
from selfplay.games.turn import Turn
from selfplay.options import Count, Options
from selfplay.players.batch import BatchPolicy
from selfplay.players.policy import MOST_LANES
from selfplay.players.python import ROUNDING, answer_as_weights, as_array, write_answer
from selfplay_envs.native import interpreted, kernel

F = TypeVar("F", bound=Callable[..., Any])
Lanes = Annotated[Count, Field(le=MOST_LANES)]


class _Arguments(Options):
    lanes: Lanes


@overload
def batched(function: F, *, lanes: int = ...) -> F: ...
@overload
def batched(*, lanes: int = ...) -> Callable[[F], F]: ...
def batched(function: Any = None, *, lanes: int = 256) -> Any:
    """Declare that a function player takes a batch, from up to `lanes` games played at once.

    It is given a view whose `observation`, `mask`, `seat` and `key` have a row for each turn, and
    returns an action for each row, or a probability for each row and action.
    """
    checked = _Arguments.check({"lanes": lanes}).lanes

    def declare(function: Any) -> Any:
        function.batch_lanes = checked
        return function

    return declare if function is None else declare(function)


def as_probabilities(answer: Any, mask: np.ndarray, name: str) -> np.ndarray:
    array, (rows, actions) = as_array(answer), mask.shape
    if array.shape == (rows,) and array.dtype.kind in "iu":
        probabilities = array[:, None] == np.arange(actions)
        if np.count_nonzero(probabilities & mask) == rows:
            return probabilities
    elif array.shape == mask.shape and array.dtype.kind in "iufb":
        sums = np.stack([array.sum(axis=1), array.sum(axis=1, where=mask)])
        if array.min() >= 0 and np.abs(sums - 1).max() <= ROUNDING:
            return array
    else:
        raise GameError(
            f"the player {name} must return {rows} actions, or {rows} by {actions} probabilities, "
            f"not an array of shape {array.shape} and type {array.dtype}"
        )
    # Row by row, to find the fault and its words.
    probabilities = np.zeros(mask.shape)
    for row, legal in enumerate(mask):
        try:
            probabilities[row, legal] = answer_as_weights(array[row], legal.nonzero()[0], actions)
        except GameError as error:
            raise GameError(f"in row {row}, the player {name} {error}") from None
    return probabilities


class BatchFunctionPolicy(BatchPolicy):
    is_python = True

    def __init__(self, name: str, function: Callable[[View], Any], game: Game, lanes: int) -> None:
        super().__init__(Flattener(game), game.actions, lanes)
        self.name, self.function, self._is_numbered = name, function, game.numbers_actions

    def probabilities(self, view: View) -> np.ndarray:
        answer = self.function(View(*map(np.copy, view)))
        if self._is_numbered:
            return as_probabilities(answer, view.mask, self.name)
        self._actions = list(answer) if np.iterable(answer) else []
        if len(self._actions) != len(view.mask):
            raise GameError(f"the player {self.name} must return an action for each of its rows")
        return view.mask

    @interpreted
    def _write_parts(self, turn: Turn) -> None:
        write_answer(self._actions[turn.ticket], turn, f"the player {self.name}")

    @kernel
    def weigh(self, turn: Turn) -> None:
        self.weigh_by_batch(turn)
        if len(turn.parts) and not turn.waiting:
            self._write_parts(turn)
