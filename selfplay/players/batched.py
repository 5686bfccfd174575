"""A user's function that answers many turns in one call."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, overload

import numpy as np
from pydantic import Field

from selfplay.errors import GameError
from selfplay.games.actions import Composite
from selfplay.games.flat import Flattener, View
from selfplay.games.game import Game
from selfplay.games.turn import Turn
from selfplay.options import Count, Options
from selfplay.players.batch import BatchPolicy
from selfplay.players.policy import MOST_LANES
from selfplay.players.python import (
    ROUNDING,
    answer_as_weights,
    as_array,
    composite_number,
    write_answer,
)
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
    returns an action's number for each row, or a probability for each row and action. It may give
    a composite action in the environment's form instead.

    Where actions are continuous or too many to number, it must use that form, and `mask` is
    [row, part, choice].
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


def _is_numbers(answer: Any, mask: np.ndarray) -> bool:
    """Whether it has the shape of actions' numbers, or of their probabilities."""
    array = as_array(answer)
    return array.dtype.kind in "iufb" and array.shape in (mask.shape, mask.shape[:1])


class BatchFunctionPolicy(BatchPolicy):
    is_python = True

    gave_actions: bool  # whether the last answer was in the environment's form, and not numbers

    def __init__(self, name: str, function: Callable[[View], Any], game: Game, lanes: int) -> None:
        super().__init__(Flattener(game), game.actions, lanes)
        self.name, self.function, self._numberings = name, function, game.numberings
        self._is_composite = any(isinstance(each, Composite) for each in game.numberings)
        self._legal_parts: dict[int, list[np.ndarray]] = {}  # by row, if actions have no numbers

    def _masks_by_part(self, rows: int) -> np.ndarray:
        sizes = [each.sizes for each in self._numberings]
        masks = np.zeros((rows, max(map(len, sizes)), max(1, *map(max, sizes))), bool)
        for row in range(rows):
            for part, allowed in enumerate(self._legal_parts[row]):
                masks[row, part, : len(allowed)] = allowed
        return masks

    def probabilities(self, view: View) -> np.ndarray:
        shown, rows = View(*map(np.copy, view)), len(view.seat)
        if self._legal_parts:
            answer = self.function(shown._replace(mask=self._masks_by_part(rows)))
            self.gave_actions = True
        else:
            answer = self.function(shown)
            self.gave_actions = self._is_composite and not _is_numbers(answer, view.mask)
        if not self.gave_actions:
            return as_probabilities(answer, view.mask, self.name)
        self._actions = list(answer) if np.iterable(answer) else []
        if len(self._actions) != rows:
            raise GameError(f"the player {self.name} must return an action for each of its rows")
        return view.mask

    @interpreted
    def _note_legal_parts(self, turn: Turn) -> None:
        self._legal_parts[turn.ticket] = turn.legal_parts()

    @interpreted
    def _write_action(self, turn: Turn) -> None:
        action, numbering = self._actions[turn.ticket], self._numberings[turn.seat]
        if isinstance(numbering, Composite):
            action = composite_number(action, numbering, turn, self.name)
        write_answer(action, turn, f"the player {self.name}")

    @kernel
    def weigh(self, turn: Turn) -> None:
        if self.gave_actions and turn.waiting:
            turn.waiting = False
            self._write_action(turn)
            return
        self.weigh_by_batch(turn)
        if len(turn.parts):
            self._note_legal_parts(turn)
