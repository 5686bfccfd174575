"""What the learners that search before each move share."""

from typing import Any

from pydantic import field_validator

from selfplay.algorithms.search.alphabeta import PrunedSearch
from selfplay.algorithms.search.minimax import MAX_NODES, Search
from selfplay.algorithms.search.returns import returns_of
from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.tabular.value_learner import ValueLearner
from selfplay.algorithms.values.store import StateStore, Store
from selfplay.errors import GameError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Count, Share
from selfplay.players.greedy import pick_greatest
from selfplay.players.policy import Policy
from selfplay.players.searchers import Searcher
from selfplay_envs.native import kernel, virtual


class SearchLearnerOptions(ValueOptions):
    # At an odd depth the leaves follow its own moves, so it can learn from one seat alone.
    depth: Count = 3
    max_nodes: Count = MAX_NODES
    gamma: Share | None = 1.0

    @field_validator("gamma", "reward_win", "reward_draw", "reward_loss", "reward_move")
    @classmethod
    def _keep_zero_sum(cls, value: Any, field: Any) -> Any:
        if value != cls.model_fields[field.field_name].default:
            raise ValueError("a search backs up the game's own rewards, undiscounted; leave it out")
        return value


class SearchLearner(ValueLearner):
    """Chooses by a search whose leaves are its own values. Its policy searches as deep.

    A state's value is the lead still to be gained by the side whose move led there.
    """

    Options = SearchLearnerOptions
    prefers_afterstates = True
    knows_endings = True
    plays_in_lanes = False

    store: StateStore
    search: Search

    def __init__(
        self,
        game: Game,
        options: SearchLearnerOptions,
        random: Random,
        kind: type[Search] = PrunedSearch,
    ) -> None:
        game.require_afterstates("a learner that searches")
        if not returns_of(game).are_opposed:
            raise GameError(
                "a learner that searches needs two sides of which one gains what the other loses, "
                f"and {game.name} is no such game; use td"
            )
        super().__init__(game, options, random)
        self.store.holds_leads = True
        self.search_settings = game, options.depth, options.max_nodes
        self.search = kind(*self.search_settings, self.store)

    def policy_over(self, store: Store) -> Policy:
        assert isinstance(store, StateStore)
        return Searcher(PrunedSearch(*self.search_settings, store))

    @virtual
    def back_up(self, turn: Turn, choice: int, root_value: float) -> None:
        """Learn from the search just made, whose values are in `turn.values`."""
        raise NotImplementedError

    @kernel
    def move(self, turn: Turn) -> int:
        root_value = self.search.appraise(turn)
        if turn.random.uniform() < self.epsilon:
            choice = turn.random.below(turn.position.count)
        else:
            choice = pick_greatest(turn.values, turn.position.count, turn.random)
        self.back_up(turn, choice, root_value)
        return choice
