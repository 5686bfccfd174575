"""TD-Leaf (Baxter, Tridgell and Weaver 1998): v(l(S_t)) <- v+(S_t+1)."""

from selfplay.errors import GameError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.learners.search_learner import SearchLearnerOptions
from selfplay.learners.td_root import TDRootLearner


class TDLeafLearner(TDRootLearner):
    """Moves the leaf that gave each move its value toward the value of the next turn's search."""

    def __init__(self, game: Game, options: SearchLearnerOptions, random: Random) -> None:
        super().__init__(game, options, random)
        if game.model.has_chance:
            raise GameError(
                f"td_leaf follows one best line, and chance leaves {game.name} with none; "
                "use td_root, treestrap or td"
            )
        self.reach = self.search.depth
