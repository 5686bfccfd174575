"""A network's values for a search that cannot wait, and so asks about one position at a time."""

from selfplay.errors import GameError
from selfplay.games.flat import Flattener, View
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.players.batch import AppraisingPolicy, Batch
from selfplay.values.payoffs import Payoffs
from selfplay.values.store import StateStore
from selfplay_envs.bits import copy_words
from selfplay_envs.model import Model
from selfplay_envs.native import Ints, interpreted, kernel


class NetworkValues(StateStore):
    """The lead that one of two seats has yet to gain, in a state where either is to move."""

    def __init__(self, game: Game, network: AppraisingPolicy) -> None:
        if game.model.has_chance:
            raise GameError(
                f"evaluator: a neural network values only a seat's turns, and a search of "
                f"{game.name} may stop at chance's; use mcts"
            )
        super().__init__(game.model, Payoffs(None, None, None, 0.0), knows_endings=True)
        self.network, self.batch = network, Batch(Flattener(game), game.actions, self._answer)
        self._turn: Turn | None = None

    def _answer(self, view: View) -> None:
        own, *other = self.network.appraise(view)[1][0].tolist()
        self._movers_lead = (own - other[0]) / 2 if other else own

    @interpreted
    def _ask(self, model: Model, seat: int) -> float:
        if self._turn is None or self._turn.model is not model:  # the rules, or their graph
            self._turn = Turn(0, model, model.position(), Random(0))
        turn = self._turn
        turn.position.state[:] = self.after[: model.words]
        model.enter(turn.position)
        turn.seat = turn.position.mover
        self.batch.ask(turn)
        turn.desk.serve()
        return self._movers_lead if seat == turn.seat else -self._movers_lead

    @kernel
    def worth(self, model: Model, state: Ints, seat: int) -> float:
        copy_words(state, self.after, model.words)
        return self._ask(model, seat)
