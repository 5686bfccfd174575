"""The interface between a learner's update rule and the values that it updates."""

import copy
from typing import NamedTuple, Self

import numpy as np

from selfplay.algorithms.values.payoffs import Payoffs
from selfplay.arrays import Arrays
from selfplay.games.scoring import Scoring
from selfplay.games.turn import Turn
from selfplay_envs.model import OVER, Model
from selfplay_envs.native import Ints, Native, inline, kernel, virtual


class StoreSettings(NamedTuple):
    scoring: Scoring
    payoffs: Payoffs
    knows_endings: bool = True  # a move that ends the game is appraised by its known payoff
    symmetric: bool = False
    initial: float = 0.0
    limit_mb: int = 0


class Store(Native):
    """Values of moves, each from its mover's side.

    A *mark* names one value for later updates. A move's mark holds until the game ends.
    """

    marks_name_states = True  # a state always has the same mark, so games can be played at once
    looks_ahead = True  # it reads the state, and not the key alone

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
    """Values of states, each to the seat whose move led there. A search can use them at its leaves.

    A value is the return that the seat's side has yet to be paid.
    """

    holds_leads: bool  # if so, it is the lead over the other side that has yet to be gained
    scoring: Scoring
    payoffs: Payoffs
    knows_endings: bool
    after: Ints  # the state last looked ahead to

    def __init__(self, model: Model, settings: StoreSettings) -> None:
        self.settings, self.scoring, self.payoffs = settings, settings.scoring, settings.payoffs
        self.knows_endings = settings.knows_endings
        self.after = np.zeros(model.words, np.int64)

    @virtual
    def state_value(self, model: Model, state: Ints, seat: int) -> float:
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
        """A move after which the game is merely cut short does not end it."""
        is_over = self.knows_endings and turn.model.mover(self.after) == OVER
        return is_over and not turn.model.is_cut_short(self.after)

    @kernel
    def reward(self, turn: Turn) -> float:
        """What the move to `after` pays the mover's side at once."""
        before = self.scoring.score_so_far(turn.model, turn.position.state, turn.seat)
        return self.scoring.score(turn.model, self.after, turn.seat) - before

    @kernel
    def ending_payoff(self, turn: Turn) -> float:
        result = self.scoring.result(turn.model, self.after, turn.seat)
        return self.payoffs.final(self.reward(turn), result)
