"""TreeStrap (Veness, Silver, Uther and Blair 2009): v(s) <- v+(s) all over the search tree."""

import math
from typing import Literal

import numpy as np

from selfplay.algorithms.search.alphabeta import PrunedSearch
from selfplay.algorithms.search.minimax import Listener, Search
from selfplay.algorithms.tabular.search_learner import SearchLearner, SearchLearnerOptions
from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.games.index import enlarged
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay_envs.bits import copy_words, digest
from selfplay_envs.native import Floats, IntGrid, Ints, inline, interpreted, kernel


class TreeStrapOptions(SearchLearnerOptions):
    search: Literal["alphabeta", "minimax"] = "alphabeta"


class _Bounds(Listener):
    """Bounds on the values of a search's interior states, kept until the search is over."""

    count: int
    states: IntGrid
    seats: Ints
    lower: Floats
    upper: Floats

    def __init__(self, words: int) -> None:
        self.states = np.zeros((0, words), np.int64)
        self.seats = np.zeros(0, np.int64)
        self.lower = self.upper = np.zeros(0)

    @interpreted
    def _grow(self) -> None:
        for name in ("states", "seats", "lower", "upper"):
            setattr(self, name, enlarged(getattr(self, name), 2 * self.count + 64))

    @kernel
    def note(self, state: Ints, seat: int, value: float, alpha: float, beta: float) -> None:
        if self.count == len(self.seats):
            self._grow()
        copy_words(state, self.states[self.count], len(state))
        self.seats[self.count] = seat
        self.lower[self.count] = value if value > alpha else -math.inf
        self.upper[self.count] = value if value < beta else math.inf
        self.count += 1


class TreeStrapLearner(SearchLearner):
    """Moves the value of every state inside a search tree toward what the search found for it.

    Under alpha-beta, a value moves only if it breaks the bound found, and only toward that bound.
    """

    Options = TreeStrapOptions

    bounds: _Bounds
    # Of its own last move:
    last_seat: int
    last_state: int  # a digest of the state that it led to

    def __init__(self, game: Game, options: TreeStrapOptions, random: Random) -> None:
        kind = PrunedSearch if options.search == "alphabeta" else Search
        super().__init__(game, options, random, kind)
        if game.model.has_chance and options.depth < 2:
            raise SpecError("depth: with chance, treestrap learns nothing at 1; give 2 or more")
        self.search.listener = self.bounds = _Bounds(game.model.words)

    @inline
    def _note_root(self, turn: Turn, choice: int, value: float) -> None:
        """The root's value belongs to the seat whose move led there, if that is known."""
        model, root, seat = turn.model, self.search.states[0], turn.seat
        if digest(root, 0) == self.last_state:
            sign = 1 if self.search.scoring.are_partners(self.last_seat, seat) else -1
            self.bounds.note(root, self.last_seat, sign * value, -math.inf, math.inf)
        elif model.seats == 2 and not model.has_chance:
            self.bounds.note(root, 1 - seat, -value, -math.inf, math.inf)
        self.store.look_ahead(turn, choice)
        self.last_seat, self.last_state = seat, digest(self.store.after, 0)

    @kernel
    def back_up(self, turn: Turn, choice: int, root_value: float) -> None:
        model, bounds = turn.model, self.bounds
        self._note_root(turn, choice, root_value)
        for index in range(bounds.count):
            state, seat = bounds.states[index], bounds.seats[index]
            value = self.search.scoring.lead_so_far(model, state, seat) + self.store.state_value(
                model, state, seat
            )
            error = min(max(value, bounds.lower[index]), bounds.upper[index]) - value
            if error:
                self.store.shift(self.store.locate(model, state, seat), error, self.alpha)
        bounds.count = 0

    @kernel
    def finish(self, turn: Turn) -> None:
        """Results teach it nothing that its searches have not seen."""
        self.last_state = 0
