"""From a saved agent to a player or a learner."""

from collections.abc import Iterator
from contextlib import contextmanager

from selfplay.errors import SpecError, StorageError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.learners.learner import Learner
from selfplay.options import Limits, located
from selfplay.players.player import Player
from selfplay.players.policy import Policy
from selfplay.players.tabulated import StrategyPolicy
from selfplay.specs.games import restore_game
from selfplay.specs.learners import make_learner, saved_learner_spec
from selfplay.storage.agents import SavedAgent


@contextmanager
def reading(saved: SavedAgent) -> Iterator[None]:
    """Report a file whose parts do not fit together as damaged."""
    with located(f"the saved agent {saved.facts.name}"):
        try:
            yield
        except (KeyError, TypeError, IndexError) as error:
            raise StorageError(f"it is damaged ({type(error).__name__}: {error})") from None


def home_game(saved: SavedAgent, limits: Limits) -> Game:
    with reading(saved):
        return restore_game(saved.facts.game, saved.game, limits, None)


def revive(saved: SavedAgent, game: Game, random: Random, learner: type | None) -> Learner:
    """The agent's learner as training left it. It takes over the saved arrays."""
    with reading(saved):
        revived = make_learner(saved_learner_spec(saved, learner), game, random)
        if revived.layout != saved.facts.layout:
            raise SpecError(
                f"it holds {saved.facts.layout}, but here its learner keeps {revived.layout}; "
                "set mapped as it was in training"
            )
        revived.restore(saved.learner)
    return revived


def saved_player(saved: SavedAgent, game: Game, seed: int, learner: type | None) -> Player:
    """`game` is the agent's own."""
    policy: Policy
    if saved.mixture:
        with reading(saved):
            policy = StrategyPolicy.restored(saved.mixture)
    else:
        policy = revive(saved, game, Random(seed, "revive"), learner).policy()
    return Player(saved.facts.name, policy, game, seed, saved.facts.seats)
