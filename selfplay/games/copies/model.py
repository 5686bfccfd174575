"""The model of a copied environment, and the game that has it."""

import copy
from typing import Annotated, Any

from pydantic import Field

from selfplay.errors import GameError
from selfplay.games.copies.simulation import Copier
from selfplay.games.game import DEFAULT_MAX_MOVES, Game
from selfplay.options import Count, Number, Options
from selfplay_envs.model import Position
from selfplay_envs.simulated.model import SimulatedModel


class CopyFacts(Options):
    """Part of the game's description. They guide learners and searches, and enter no figure."""

    clones: bool
    longest: Count
    zero_sum: bool
    pays_midgame: bool
    greatest_return: Annotated[Number, Field(gt=0)]


class CopiedModel(SimulatedModel):
    """Its keys and observations are the live game's, so an agent of one plays in the other."""

    bounds_returns = False

    def __init__(self, live: Game, facts: CopyFacts) -> None:
        copier = Copier(live, facts.clones)
        try:
            shape = copier.flattener.shape
        except GameError:  # it observes text, or the like
            shape = (0,)
        super().__init__(
            copier,
            seats=live.seats,
            actions=live.actions,
            longest=facts.longest,
            observation_shape=shape,
        )
        self.paid_alike = live.sides.is_cooperative
        self.zero_sum, self.pays_midgame = facts.zero_sum, facts.pays_midgame
        self.greatest_return = facts.greatest_return

    def observation(self, position: Position, seat: int) -> Any:
        return self.inspect(position.state, lambda game: copy.deepcopy(game.observation(seat)))


def with_copies(live: Game, facts: CopyFacts) -> Game:
    description = live.description | {"kind": "copied", "copies": facts.model_dump()}
    cap = None if facts.longest == DEFAULT_MAX_MOVES else facts.longest
    live = Game(live.description, live.make_env, live.limits, max_moves=cap)
    game = Game(description, live.make_env, live.limits, CopiedModel(live, facts), max_moves=cap)
    game.why_no_graph = 'model = "copy" lists no states; for a small game, mapped = true does'
    return game


def without_copies(game: Game) -> Game:
    description = {name: part for name, part in game.description.items() if name != "copies"}
    return Game(description | {"kind": "live"}, game.make_env, game.limits)
