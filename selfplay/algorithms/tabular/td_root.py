"""TD-Root, the backup of Samuel's checkers player (1959): v(S_t) <- v+(S_t+1)."""

import numpy as np

from selfplay.algorithms.tabular.search_learner import SearchLearner, SearchLearnerOptions
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay_envs.bits import copy_words
from selfplay_envs.model import OVER, Model
from selfplay_envs.native import Ints, Native, inline, kernel


class _Prediction(Native):
    """A state whose value waits for a seat's next search."""

    waiting: bool
    state: Ints
    seat: int  # whose value it is
    gained: float  # that seat's lead on reaching the state

    def __init__(self, words: int) -> None:
        self.state = np.zeros(words, np.int64)


class TDRootLearner(SearchLearner):
    """Moves each afterstate's value toward the value of the search at its next turn.

    In several seats it learns nothing across a reply that was its own exploration, as `td` does.
    """

    plies_ahead: int  # the state that learns lies this many plies down the line that it expects
    predictions: tuple[_Prediction, ...]  # [seat]

    def __init__(self, game: Game, options: SearchLearnerOptions, random: Random) -> None:
        super().__init__(game, options, random)
        self.plies_ahead = 1
        self.predictions = tuple(_Prediction(game.model.words) for _ in game.every_seat)

    @inline
    def _settle(self, model: Model, seat: int, final_lead: float) -> None:
        prediction = self.predictions[seat]
        if prediction.waiting:
            sign = 1 if self.search.scoring.are_partners(prediction.seat, seat) else -1
            target = sign * final_lead - prediction.gained
            mark = self.store.locate(model, prediction.state, prediction.seat)
            self.store.shift(mark, target - self.store.read(mark), self.alpha)
        prediction.waiting = False

    @kernel
    def back_up(self, turn: Turn, choice: int, root_value: float) -> None:
        model = turn.model
        # The line must be found before any value changes, to be the one that the search saw.
        ply, seat = self.search.descend(model, turn.position.legal[choice], self.plies_ahead)
        self._settle(model, turn.seat, root_value)
        if turn.values[choice] < root_value:
            for other in range(model.seats):
                self.predictions[other].waiting = False
        state, prediction = self.search.states[ply], self.predictions[turn.seat]
        if model.mover(state) != OVER:
            prediction.waiting, prediction.seat = True, seat
            copy_words(state, prediction.state, model.words)
            prediction.gained = self.search.scoring.lead_so_far(model, state, seat)

    @kernel
    def finish(self, turn: Turn) -> None:
        if turn.interrupted or (turn.truncated and not self.ends_by_time_limit):
            self.predictions[turn.seat].waiting = False  # its value stays what it was
        scoring, lead = self.search.scoring, 0.0
        side = scoring.side_of[turn.seat]
        for seat in range(turn.model.seats):
            share = scoring.shares[side, seat] - scoring.shares[1 - side, seat]
            lead += share * turn.position.score(seat) / 2
        self._settle(turn.model, turn.seat, lead)
