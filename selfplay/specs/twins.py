"""Our own game in place of a PettingZoo game that has the same observations and actions."""

from selfplay.errors import GameError
from selfplay.games.built_in import BuiltInGame
from selfplay.games.game import Game
from selfplay_envs.catalog import GAMES


def ours(game: Game) -> BuiltInGame | None:
    """The game itself if it is ours, or the one of ours whose twin it is."""
    if isinstance(game, BuiltInGame):
        return game
    twin = game.description.get("twin")
    return BuiltInGame(twin, {}, game.limits) if twin else None


def require_ours(game: Game, user: str) -> BuiltInGame:
    if found := ours(game):
        return found
    raise GameError(f"{user} needs one of our games ({', '.join(GAMES)}), not {game.name}")
