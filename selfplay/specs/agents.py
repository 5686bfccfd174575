"""From a saved agent to a player or a learner."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from selfplay.algorithms.learner import Learner
from selfplay.arrays import Arrays, damage_errors, require
from selfplay.errors import GameError, SpecError, StorageError
from selfplay.games.game import Game
from selfplay.games.graphs.enumeration import enumerate_game
from selfplay.games.random import Random
from selfplay.notation import parse_spec
from selfplay.options import Limits, located
from selfplay.players.player import Player
from selfplay.players.policy import Policy
from selfplay.players.tabulated import StrategyPolicy
from selfplay.runtime.storage.agents import SavedAgent
from selfplay.specs.games import restore_game
from selfplay.specs.learners import make_learner, saved_learner_spec

# Parts of a game's description.
_SPACES = {
    "seats": "seats",
    "actions": "actions",
    "observation": "observations",
    "spaces": "observation spaces",
    "action_spaces": "action spaces",
}
_KEYING = ("kind", "history", "twin")


@contextmanager
def reading(saved: SavedAgent) -> Iterator[None]:
    """Report a file whose parts do not fit together as damaged."""
    with located(f"the saved agent {saved.facts.name}"), damage_errors():
        yield


def home_game(saved: SavedAgent, limits: Limits) -> Game:
    with reading(saved):
        game = restore_game(saved.facts.game, saved.game, limits, None)
        require(
            game.description.get("map") == saved.facts.game.get("map"),
            "its map of the game is not the one that it was saved with",
        )
    return game


def _untrained(saved: SavedAgent, game: Game, random: Random, learner: type | None) -> Learner:
    with reading(saved):
        revived = make_learner(saved_learner_spec(saved, learner), game, random)
        if revived.layout != saved.facts.layout:
            raise SpecError(
                f"it holds {saved.facts.layout}, but here its learner keeps {revived.layout}; "
                "set mapped as it was in training"
            )
    return revived


def revive(saved: SavedAgent, game: Game, random: Random, learner: type | None) -> Learner:
    """The agent's learner as training left it. It takes over the saved arrays."""
    revived = _untrained(saved, game, random, learner)
    with reading(saved):
        (revived.inherit if saved.facts.frozen else revived.restore)(saved.learner)
    return revived


def inherit_from(saved: SavedAgent, learner: Learner, game: Game) -> None:
    """Start a learner from an agent of its game, or of any variant whose spaces match."""
    name, theirs, ours = saved.facts.name, saved.facts.game, game.description
    learned = f"{name} learned {parse_spec(theirs['env'])}"
    for part, label in _SPACES.items():
        if part in theirs and part in ours and json.dumps(theirs[part]) != json.dumps(ours[part]):
            raise GameError(
                f"{learned}, whose {label} are {theirs[part]}, but here they are {ours[part]}; "
                "an agent can start only from a game with the same spaces"
            )
    if saved.facts.layout != learner.layout:
        raise SpecError(
            f"{name} holds {saved.facts.layout}, but this learner keeps {learner.layout}; "
            "give them matching learners and options"
        )
    # A table is filed by keys, which each kind of game makes of an observation in its own way.
    is_keyed_alike = all(theirs.get(part) == ours.get(part) for part in _KEYING)
    if "keys" in saved.learner and not (
        is_keyed_alike or home_game(saved, game.limits).is_same(game)
    ):
        raise GameError(
            f"{learned}, and its table files positions under other keys than {game.name} has; "
            "read both games with the same model, mapped and history, or use a network"
        )
    with reading(saved):
        learner.inherit(saved.learner)


def _mixture(arrays: Arrays, game: Game) -> Policy:
    # It may have trained under a higher limit. A graph has at most one node more than edges.
    graph = game.graph
    if graph is None and game.has_model:
        graph = enumerate_game(game.model, arrays["strategy"].size + 1)
    if graph is None:
        raise StorageError("it is damaged: its mixture does not fit its game")
    return StrategyPolicy.restored(arrays, graph)


def saved_player(saved: SavedAgent, game: Game, seed: int, learner: type | None) -> Player:
    """`game` is the agent's own."""
    policy: Policy
    if saved.mixture:
        with reading(saved):
            policy = _mixture(saved.mixture, game)
    elif saved.facts.frozen:
        thawing = _untrained(saved, game, Random(seed, "revive"), learner)
        with reading(saved):
            policy = thawing.thaw(saved.learner)
    else:
        policy = revive(saved, game, Random(seed, "revive"), learner).policy()
    return Player(saved.facts.name, policy, game, seed, saved.facts.seats)
