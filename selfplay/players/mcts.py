"""Players that choose by Monte Carlo tree search."""

from typing import Annotated

import numpy as np
from pydantic import Field

from selfplay.algorithms.search.evaluators import AfterstateEvaluator, LearnedEvaluator
from selfplay.algorithms.search.gumbel import Gumbel
from selfplay.algorithms.search.information_sets import InformationSetSearch, require_fair_search
from selfplay.algorithms.search.tree import CHILD, CHOICE, MEANS, ROOT, SIBLING, VISITS
from selfplay.algorithms.search.tree_search import Evaluator, Selection, TreeSearch
from selfplay.algorithms.search.uct import Playouts, UpperBounds
from selfplay.algorithms.values.store import StateStore
from selfplay.games.game import Game
from selfplay.games.turn import Turn
from selfplay.options import Count, Number, Options, PlayerOption
from selfplay.players.greedy import weigh_greatest
from selfplay.players.network_evaluator import NetworkEvaluator, network_of, unfit_evaluator
from selfplay.players.policy import MOST_LANES, WAIT, Policy, sample
from selfplay_envs.native import kernel


class TreePlayer(Policy):
    """Splits its probability evenly among the moves that its search finds best."""

    search: TreeSearch

    def __init__(self, search: TreeSearch) -> None:
        self.search = search
        if search.evaluator.waits:
            self.most_lanes = min(search.most_trees, MOST_LANES)
            self.lanes = min(search.evaluator.lanes, self.most_lanes)

    @kernel
    def weigh(self, turn: Turn) -> None:
        self.search.run(turn)
        if not turn.waiting:
            weigh_greatest(turn)

    @kernel
    def move(self, turn: Turn) -> int:
        if turn.position.count == 1:
            return 0
        self.weigh(turn)
        return WAIT if turn.waiting else sample(turn.weights, turn.position.count, turn.random)

    def root_statistics(self, turn: Turn) -> tuple[np.ndarray, np.ndarray]:
        """For each choice in the turn just weighed: its visits, and its mean return or NaN."""
        tree = self.search.trees[turn.lane * self.search.lane_step]
        visits, means = np.zeros(turn.position.count), np.full(turn.position.count, np.nan)
        child = tree.links[ROOT, CHILD]
        while child != ROOT:
            choice = tree.links[child, CHOICE]
            visits[choice], means[choice] = tree.statistics[child, [VISITS, MEANS + turn.seat]]
            child = tree.links[child, SIBLING]
        return visits, means


def _search(game: Game, simulations: int, selection: Selection, evaluator: Evaluator) -> TreeSearch:
    kind = TreeSearch if game.has_afterstates else InformationSetSearch
    return kind(game, simulations, selection, evaluator)


class UCTOptions(Options):
    simulations: Count = 1000
    exploration: Annotated[Number, Field(ge=0)] = 1.4


class UCT(TreePlayer):
    """Monte Carlo tree search with random playouts; plays the move that it tried most."""

    Options = UCTOptions
    is_exact = False

    def __init__(self, game: Game, options: UCTOptions) -> None:
        require_fair_search(game, "uct")
        selection = UpperBounds(game.model, options.exploration)
        super().__init__(_search(game, options.simulations, selection, Playouts(game.model)))


class GumbelOptions(Options):
    simulations: Count = 32
    considered: Count | None = None
    value_scale: Annotated[Number, Field(gt=0, le=10)] = 0.3

    def search(self, game: Game, evaluator: LearnedEvaluator, noise: float) -> TreeSearch:
        # With one visit for each of many moves, the one that is most overrated would win.
        considered = self.considered or max(4, self.simulations // 4)
        scale = self.value_scale / evaluator.return_scale
        selection = Gumbel(game.model, self.simulations, considered, scale, noise)
        return _search(game, self.simulations, selection, evaluator)


class MCTSOptions(GumbelOptions):
    evaluator: PlayerOption = None


def _evaluator_of(game: Game, agent: Policy | None) -> LearnedEvaluator:
    if network := network_of(agent):
        return NetworkEvaluator(game, network.for_search(), network.reward_scale, network.lanes)
    store = getattr(agent, "store", None)
    if isinstance(store, StateStore):
        return AfterstateEvaluator(game, store)
    raise unfit_evaluator(agent)


class MCTS(TreePlayer):
    """Adds a tree search to an agent that has a network or values of afterstates."""

    Options = MCTSOptions

    def __init__(self, game: Game, options: MCTSOptions) -> None:
        require_fair_search(game, "mcts")
        super().__init__(options.search(game, _evaluator_of(game, options.evaluator), noise=0.0))
        self.is_exact = game.has_afterstates and not game.model.has_chance
