"""TD-Leaf (Baxter, Tridgell and Weaver 1998): v(l(S_t)) <- v+(S_t+1)."""

from selfplay.algorithms.tabular.search_learner import SearchLearnerOptions
from selfplay.algorithms.tabular.td_root import TDRootLearner
from selfplay.errors import GameError
from selfplay.games.game import Game
from selfplay.games.random import Random


class TDLeafLearner(TDRootLearner):
    """Moves the leaf that gave each move its value toward the value of the next turn's search."""

    def __init__(self, game: Game, options: SearchLearnerOptions, random: Random) -> None:
        super().__init__(game, options, random)
        if game.model.has_chance:
            raise GameError(
                f"td_leaf follows one best line, and chance leaves {game.name} with none; "
                "use td_root, treestrap or td"
            )
        self.plies_ahead = self.search.depth
