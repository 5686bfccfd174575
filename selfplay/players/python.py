"""Policies written in plain Python."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from selfplay.errors import GameError
from selfplay.games.actions import Composite, Numbering
from selfplay.games.flat import Flattener, View
from selfplay.games.turn import Turn
from selfplay.players.policy import Policy
from selfplay_envs.native import interpreted, kernel

ROUNDING = 1e-4  # single-precision softmaxes miss 1 by about 1e-7 an action


def as_array(answer: Any) -> np.ndarray:
    try:
        return np.asarray(answer)
    except ValueError:  # it is ragged, like the pair that a model's `predict` returns
        return np.array(None)


def answer_as_weights(answer: Any, legal: np.ndarray, actions: int) -> np.ndarray:
    """An action, or a probability for every action, as probabilities of the legal ones."""
    array = as_array(answer)
    if array.size == 1 and array.dtype.kind in "iu":
        if array.item() not in legal:
            raise GameError(f"chose action {array.item()}, but only {legal.tolist()} are legal")
        return (legal == array.item()).astype(float)
    if array.shape != (actions,) or array.dtype.kind not in "iufb":
        raise GameError(f"must return an action or {actions} probabilities, not {answer!r}")
    if not (array >= 0).all() or abs(array.sum() - 1) > ROUNDING:
        raise GameError(f"must return probabilities that sum to 1, not {array.tolist()}")
    weights = array[legal].astype(float)
    if weights.sum() < 1 - ROUNDING:
        raise GameError(
            f"gave probability to an illegal action: only {legal.tolist()} are legal, "
            f"and it returned {array.tolist()}"
        )
    return weights / weights.sum()


def write_weights(answer: Any, turn: Turn, author: str) -> None:
    legal = turn.legal
    try:
        turn.weights[: len(legal)] = answer_as_weights(answer, legal, turn.actions)
    except GameError as error:
        raise GameError(f"{author} {error}") from None


def write_answer(answer: Any, turn: Turn, author: str) -> None:
    """As `write_weights`. Where actions have no numbers, it is one in the environment's form."""
    if not len(turn.parts):
        write_weights(answer, turn, author)
        return
    try:
        parts = turn.space.whole.to_parts(answer)
    except (TypeError, ValueError) as error:
        raise GameError(f"{author} must return an action, not {answer!r}: {error}") from None
    for size, part, legal in zip(turn.space.sizes, parts, turn.legal_parts(), strict=True):
        if size and not legal[int(part)]:
            raise GameError(f"{author} chose {answer!r}, which is not legal")
    turn.parts[:], turn.weights[0] = parts, 1.0


def composite_number(answer: Any, numbering: Composite, turn: Turn, name: str) -> Any:
    """The number of an action in the environment's form. Probabilities are left as they are."""
    try:
        number = numbering.number(answer)
    except ValueError as error:
        if as_array(answer).shape == (turn.actions,):
            return answer
        raise GameError(
            f"the player {name} must return an action such as {numbering.form(0)!r} or "
            f"{turn.actions} probabilities, not {answer!r}: {error}"
        ) from None
    if number not in turn.legal:
        raise GameError(f"the player {name} chose {answer!r}, which is not legal")
    return number


class PythonPolicy(Policy):
    """Subclasses write `answer`. They are not trusted to give the same answer twice."""

    is_python, looks_ahead = True, False

    def __init__(self, name: str) -> None:
        self.name = name

    def answer(self, turn: Turn) -> Any:
        """An action, or a probability for every action."""
        raise NotImplementedError

    @interpreted
    def _weigh_in_python(self, turn: Turn) -> None:
        write_answer(self.answer(turn), turn, f"the player {self.name}")

    @kernel
    def weigh(self, turn: Turn) -> None:
        self._weigh_in_python(turn)


class FunctionPolicy(PythonPolicy):
    """A user's function of the observation."""

    needs_key = False

    def __init__(self, function: Callable[[Any], Any], numberings: Sequence[Numbering]) -> None:
        super().__init__(getattr(function, "__name__", type(function).__name__))
        self.function = function
        self._numberings = numberings

    def answer(self, turn: Turn) -> Any:
        answer, numbering = self.function(turn.observation), self._numberings[turn.seat]
        if isinstance(numbering, Composite):
            return composite_number(answer, numbering, turn, self.name)
        action = as_array(answer)
        if action.size == 1 and action.dtype.kind in "iu" and not len(turn.parts):
            # The environment's actions need not start at 0, as ours do.
            return action.item() - numbering.start
        return answer


class ViewPolicy(PythonPolicy):
    """A function of the flat observation and the mask."""

    def __init__(self, name: str, function: Callable[[View], Any], flattener: Flattener) -> None:
        super().__init__(name)
        self.function = function
        self._flattener = flattener

    def answer(self, turn: Turn) -> Any:
        return self.function(self._flattener.view(turn))
