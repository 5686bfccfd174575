"""The interface between a learner's update rule and the values that it updates."""

import copy
from typing import Self

import numpy as np

from selfplay.algorithms.values.payoffs import Payoffs
from selfplay.arrays import Arrays
from selfplay.games.turn import Turn, result_of
from selfplay_envs.model import OVER, Model
from selfplay_envs.native import Ints, Native, inline, kernel, virtual


class Store(Native):
    """Values of moves, each from its mover's side.

    A *mark* names one value for later updates. A move's mark holds until the game ends.
    """

    marks_outlast_games = True  # and so several games can be played at once

    @property
    def layout(self) -> str:
        """What the values mean, in words. Stores of one layout can take each other's arrays."""
        raise NotImplementedError

    def export(self) -> Arrays:
        """A copy of all that learning has changed."""
        raise NotImplementedError

    def restore(self, arrays: Arrays) -> None:
        """Take over arrays from `export` or `freeze`, leaving the present ones untouched."""
        raise NotImplementedError

    def inherit(self, arrays: Arrays) -> None:
        """As `restore`, from a store that may have had other options."""
        self.restore(arrays)

    def freeze(self) -> Arrays:
        """A copy of only what play needs."""
        return self.export()

    def thaw(self, arrays: Arrays) -> Self:
        frozen = copy.copy(self)
        frozen.restore(arrays)
        return frozen

    @virtual
    def appraise(self, turn: Turn) -> bool:
        """Write each legal move's value to `turn.values`, changing no value.

        Returns False if nothing was ever learned about any of them.
        """
        raise NotImplementedError

    @virtual
    def mark(self, turn: Turn, choice: int) -> int:
        """Mark a move of the turn that was last appraised."""
        raise NotImplementedError

    @virtual
    def mark_unappraised(self, turn: Turn, choice: int) -> int:
        """As `appraise` and then `mark`, for a caller that wants no values."""
        self.appraise(turn)
        return self.mark(turn, choice)

    @virtual
    def share_value(self, choice: int, other: int) -> bool:
        """Whether two moves of the turn last appraised have one value, as mirror images may."""
        return choice == other

    @virtual
    def read(self, mark: int) -> float:
        raise NotImplementedError

    @virtual
    def shift(self, mark: int, error: float, alpha: float) -> None:
        """Take a step of size `alpha` along `error`."""
        raise NotImplementedError

    @virtual
    def improve(self, mark: int, target: float, alpha: float) -> float:
        """Step toward a target, and return the new value."""
        self.shift(mark, target - self.read(mark), alpha)
        return self.read(mark)


class StateStore(Store):
    """Values of states, each to the seat whose move led there. Search can use these at its leaves.

    With `knows_endings`, a move that ends the game is appraised by its payoff, not by learning.
    """

    payoffs: Payoffs
    knows_endings: bool
    after: Ints

    def __init__(self, model: Model, payoffs: Payoffs, knows_endings: bool) -> None:
        self.payoffs = payoffs
        self.knows_endings = knows_endings
        self.after = np.zeros(model.words, np.int64)

    @virtual
    def worth(self, model: Model, state: Ints, seat: int) -> float:
        raise NotImplementedError

    @virtual
    def locate(self, model: Model, state: Ints, seat: int) -> int:
        """Mark a state's value. The mark holds until the next such call."""
        raise NotImplementedError

    @inline
    def look_ahead(self, turn: Turn, choice: int) -> None:
        turn.model.advance(turn.position.state, turn.position.legal[choice], self.after)

    @inline
    def ends_game(self, turn: Turn) -> bool:
        return self.knows_endings and turn.model.mover(self.after) == OVER

    @kernel
    def ending_payoff(self, turn: Turn) -> float:
        own = turn.model.score(self.after, turn.seat)
        result = result_of(own, turn.model.best_other_score(self.after, turn.seat))
        return self.payoffs.final(own - turn.position.score(turn.seat), result)

    @kernel
    def appraise(self, turn: Turn) -> bool:
        for choice in range(turn.position.count):
            self.look_ahead(turn, choice)
            if self.ends_game(turn):
                turn.values[choice] = self.ending_payoff(turn)
            else:
                turn.values[choice] = self.worth(turn.model, self.after, turn.seat)
        return True

    @kernel
    def mark(self, turn: Turn, choice: int) -> int:
        self.look_ahead(turn, choice)
        return self.locate(turn.model, self.after, turn.seat)
