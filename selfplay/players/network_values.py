"""A network's values for a search that cannot wait, and so asks about one position at a time."""

import numpy as np

from selfplay.algorithms.search.returns import returns_of
from selfplay.algorithms.values.payoffs import Payoffs
from selfplay.algorithms.values.store import StateStore, StoreSettings
from selfplay.games.flat import Flattener, View
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.scoring import Scoring
from selfplay.games.turn import Turn
from selfplay.players.batch import AppraisingPolicy, Batch
from selfplay_envs.bits import copy_words
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import Ints, interpreted, kernel


class NetworkValues(StateStore):
    """The lead that one of two opposed sides has yet to gain."""

    def __init__(self, game: Game, network: AppraisingPolicy) -> None:
        settings = StoreSettings(Scoring(game.sides), Payoffs(None, None, None, 0.0))
        super().__init__(game.model, settings)
        self.network, self.batch = network, Batch(Flattener(game), game.actions, self._answer)
        self.holds_leads, self._game = True, game
        self._turn: Turn | None = None

    def _answer(self, view: View) -> None:
        self._returns_to_go = self.network.appraise(view)[1][0]

    def _returns(self, turn: Turn, state: Ints) -> np.ndarray:
        """[seat]: its side's expected return. A network knows only states where a seat moves."""
        model, position = turn.model, turn.position
        position.state[:] = state
        model.enter(position)
        if position.mover == CHANCE:
            outcomes, odds = turn.legal.copy(), np.zeros(position.count)
            model.odds(state, outcomes, odds)
            afters = np.zeros((len(outcomes), model.words), np.int64)
            for outcome, after in zip(outcomes.tolist(), afters, strict=True):
                model.advance(state, outcome, after)
            return odds @ [self._returns(turn, after) for after in afters]
        paid = (self.scoring.shares @ position.returns())[self.scoring.side_of]
        if position.mover == OVER:
            return paid
        turn.seat = seat = position.mover
        self.batch.ask(turn)
        turn.queue.serve()
        if len(self._returns_to_go) > 1:
            return paid + np.roll(self._returns_to_go, seat)
        means, slopes = returns_of(self._game).regression
        return means + slopes[seat] * (paid[seat] + self._returns_to_go[0] - means[seat])

    @interpreted
    def _final_lead(self, model: Model, seat: int) -> float:
        if self._turn is None or self._turn.model is not model:  # the rules, or their graph
            self._turn = Turn(0, model, model.position(), Random(0))
        side = self.scoring.side_of[seat]
        returns = self.scoring.shares @ self._returns(self._turn, self.after[: model.words])
        return float(returns[side] - returns[1 - side]) / 2

    @kernel
    def state_value(self, model: Model, state: Ints, seat: int) -> float:
        copy_words(state, self.after, model.words)
        return self._final_lead(model, seat) - self.scoring.lead_so_far(model, state, seat)
