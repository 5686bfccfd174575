"""A network's values for a search that cannot wait, and so asks about one position at a time."""

from functools import cached_property

import numpy as np

from selfplay.algorithms.search.guides import how_returns_vary
from selfplay.algorithms.search.leaves import lead_so_far
from selfplay.algorithms.values.payoffs import Payoffs
from selfplay.algorithms.values.store import StateStore
from selfplay.games.flat import Flattener, View
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.players.batch import AppraisingPolicy, Batch
from selfplay_envs.bits import copy_words
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import Ints, interpreted, kernel


class NetworkValues(StateStore):
    """The lead that one of two seats has yet to gain."""

    def __init__(self, game: Game, network: AppraisingPolicy) -> None:
        super().__init__(game.model, Payoffs(None, None, None, 0.0), knows_endings=True)
        self.network, self.batch = network, Batch(Flattener(game), game.actions, self._answer)
        self._game = game
        self._turn: Turn | None = None

    @cached_property
    def _ties(self) -> tuple[np.ndarray, float]:
        return how_returns_vary(self._game.model)

    def _answer(self, view: View) -> None:
        self._to_come = self.network.appraise(view)[1][0].tolist()

    def _movers_lead(self, turn: Turn) -> float:
        """Where the network values only the mover, the other's return moves as the game ties it."""
        self.batch.ask(turn)
        turn.queue.serve()
        seat, score = turn.seat, turn.position.score
        own = score(seat) + self._to_come[0]
        if len(self._to_come) > 1:
            return (own - score(1 - seat) - self._to_come[1]) / 2
        usual, gain = self._ties
        return (own - usual[1 - seat] - gain * (own - usual[seat])) / 2

    def _lead(self, turn: Turn, state: Ints) -> float:
        """Seat 0's at the end of the game. The network knows only states where a seat moves."""
        model, position = turn.model, turn.position
        position.state[:] = state
        model.enter(position)
        if position.mover == CHANCE:
            outcomes, odds, total = turn.legal.copy(), np.zeros(position.count), 0.0
            model.odds(state, outcomes, odds)
            for outcome, chance in zip(outcomes.tolist(), odds, strict=True):
                after = state.copy()
                model.advance(state, outcome, after)
                total += chance * self._lead(turn, after)
            return total
        if position.mover == OVER:
            return (position.score(0) - position.score(1)) / 2
        turn.seat = position.mover
        return (1 - 2 * turn.seat) * self._movers_lead(turn)

    @interpreted
    def _ask(self, model: Model) -> float:
        if self._turn is None or self._turn.model is not model:  # the rules, or their graph
            self._turn = Turn(0, model, model.position(), Random(0))
        return self._lead(self._turn, self.after[: model.words])

    @kernel
    def worth(self, model: Model, state: Ints, seat: int) -> float:
        copy_words(state, self.after, model.words)
        return (1 - 2 * seat) * self._ask(model) - lead_so_far(model, state, seat)
