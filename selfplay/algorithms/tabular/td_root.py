"""TD-Root, the backup of Samuel's checkers player (1959): v(S_t) <- v+(S_t+1)."""

import numpy as np

from selfplay.algorithms.search.leaves import lead_so_far
from selfplay.algorithms.tabular.search_learner import SearchLearner, SearchLearnerOptions
from selfplay.errors import GameError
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


def _even_share(game: Game) -> float:
    """Half of what every game pays in all: a seat that is told its return then knows its lead."""
    if game.model.zero_sum:
        return 0.0
    model = game.graph
    if model is None or not model.constant_sum:
        raise GameError(
            f"td_root and td_leaf need returns with a constant sum, and {game.name} is not known "
            "to have one; use treestrap or td"
        )
    return float(np.mean(model.scores[model.movers == OVER][0]))


class TDRootLearner(SearchLearner):
    """Moves each afterstate's value toward the value of the search at its next turn.

    In both seats it learns nothing across a reply that was its own exploration, as `td` does.
    """

    reach: int  # the state that learns lies this many plies down the line that it expects
    even_share: float
    predictions: tuple[_Prediction, ...]  # [seat]

    def __init__(self, game: Game, options: SearchLearnerOptions, random: Random) -> None:
        super().__init__(game, options, random)
        self.reach = 1
        self.even_share = _even_share(game)
        self.predictions = (_Prediction(game.model.words), _Prediction(game.model.words))

    @inline
    def _settle(self, model: Model, seat: int, final_lead: float) -> None:
        prediction = self.predictions[seat]
        if prediction.waiting:
            target = (final_lead if prediction.seat == seat else -final_lead) - prediction.gained
            mark = self.store.locate(model, prediction.state, prediction.seat)
            self.store.shift(mark, target - self.store.read(mark), self.alpha)
        prediction.waiting = False

    @kernel
    def back_up(self, turn: Turn, choice: int, root_value: float) -> None:
        model = turn.model
        # The line must be found before any value changes, to be the one that the search saw.
        ply, seat = self.search.descend(model, turn.position.legal[choice], self.reach)
        self._settle(model, turn.seat, root_value)
        if turn.values[choice] < root_value:
            self.predictions[1 - turn.seat].waiting = False
        state, prediction = self.search.states[ply], self.predictions[turn.seat]
        if model.mover(state) != OVER:
            prediction.waiting, prediction.seat = True, seat
            copy_words(state, prediction.state, model.words)
            prediction.gained = lead_so_far(model, state, seat)

    @kernel
    def finish(self, turn: Turn) -> None:
        self._settle(turn.model, turn.seat, turn.score - self.even_share)
