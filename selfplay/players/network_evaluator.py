"""A network at the leaves of a tree search, which wait so that one call can value them all."""

import numpy as np

from selfplay.algorithms.search.evaluators import LearnedEvaluator
from selfplay.algorithms.search.tree import MOVER, Tree
from selfplay.errors import SpecError
from selfplay.games.flat import Flattener, View
from selfplay.games.game import Game
from selfplay.games.turn import Turn
from selfplay.players.batch import Appraise, AppraisingPolicy, Batch
from selfplay.players.observed import Visitor
from selfplay.players.policy import Policy
from selfplay_envs.model import Model
from selfplay_envs.native import SingleGrid, interpreted, kernel

_FEW_MOVES = 32  # trying so many takes less time than a small network does


def network_of(policy: Policy | None) -> AppraisingPolicy | None:
    """The player's network, if it has one. A network that cannot guide a search is refused."""
    if isinstance(policy, Visitor):  # its game has the same observations and actions
        policy = policy.policy
    if not isinstance(policy, AppraisingPolicy):
        return None
    policy.require_fit_for_search()
    return policy


def unfit_evaluator(policy: Policy | None) -> SpecError:
    fault = "is required" if policy is None else "this player has no values of positions"
    return SpecError(
        f"evaluator: {fault}; name an agent, with no epsilon or mixture, that has a network or "
        "values afterstates, such as alphazero, mmd or td"
    )


class NetworkEvaluator(LearnedEvaluator):
    waits = True

    batch: Batch
    probabilities: SingleGrid  # [row, action]
    values: SingleGrid  # [row, place]: the mover's return-to-go, then any others round the table

    def __init__(self, game: Game, appraise: Appraise, return_scale: float, lanes: int) -> None:
        super().__init__(game, return_scale)
        model = game.model
        is_cheap = model.has_lines or (model.width <= _FEW_MOVES and not model.is_slow)
        self.finds_wins = is_cheap and game.has_afterstates and not model.has_stakes
        self.appraise, self.lanes = appraise, lanes
        self.batch = Batch(Flattener(game), game.actions, self._answer)

    def _answer(self, view: View) -> None:
        self.probabilities, self.values = (
            np.ascontiguousarray(answer, np.float32) for answer in self.appraise(view)
        )

    @interpreted
    def _flatten(self, model: Model, tree: Tree, row: int) -> None:
        position = model.position()
        position.state[:] = tree.states[tree.leaf, : model.words]
        model.enter(position)
        observation = model.observation(position, position.mover)
        self.batch.observations[row] = self.batch.flattener.flatten(observation, position.mover)

    @kernel
    def request(self, tree: Tree, turn: Turn) -> None:
        batch, seat = self.batch, tree.links[tree.leaf, MOVER]
        row = batch.reserve(turn)
        if turn.has_planes:
            turn.model.observe(tree.states[tree.leaf], seat, batch.observations[row])
        else:
            self._flatten(turn.model, tree, row)
        mask, (first, end) = batch.masks[row], tree.moves_of(tree.leaf)
        for action in range(len(mask)):
            mask[action] = 0
        for move in range(first, end):
            mask[tree.actions[move]] = 1
        batch.seats[row] = seat

    @kernel
    def predict(self, tree: Tree, turn: Turn) -> None:
        first, end = tree.moves_of(tree.leaf)
        actions = tree.actions[first:end]
        state, seat = tree.states[tree.leaf], tree.links[tree.leaf, MOVER]
        values = self.values[turn.ticket]
        for choice in range(len(actions)):
            self.weights[choice] = self.probabilities[turn.ticket, actions[choice]]
        if len(values) == 1:
            self.infer_returns(tree, tree.scoring.score_so_far(turn.model, state, seat) + values[0])
            return
        for place in range(len(values)):
            tree.returns[seat] = tree.scoring.score_so_far(turn.model, state, seat) + values[place]
            seat = seat + 1 if seat + 1 < len(values) else 0
