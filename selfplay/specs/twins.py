"""Our own game in place of a PettingZoo game that has the same rules, observations and actions."""

from selfplay.errors import GameError, SpecError
from selfplay.games.built_in import BuiltInGame
from selfplay.games.episode import without_guards
from selfplay.games.game import Game
from selfplay_envs.catalog import GAMES

_CLASSICS = "pettingzoo.classic."


def ours(game: Game) -> BuiltInGame | None:
    """The game itself if it is ours, or the one of ours whose twin it is."""
    if isinstance(game, BuiltInGame):
        return game
    twin = game.description.get("twin")
    return BuiltInGame(twin, {}, game.limits) if twin and _is_unaltered(game, twin) else None


def _is_unaltered(game: Game, twin: str) -> bool:
    """A subclass or wrapper inherits the twin's name, and may have other rules."""
    if game.name == GAMES[twin].twin or game.name.startswith(_CLASSICS):
        return True
    try:
        return type(without_guards(game.env)).__module__.startswith(_CLASSICS)
    except SpecError:  # it is a saved agent's game, whose code is never imported
        return False


def require_ours(game: Game, user: str) -> BuiltInGame:
    if found := ours(game):
        return found
    twin = game.description.get("twin")
    hint = f", which may have changed the rules; if it has not, give {twin} as env" if twin else ""
    raise GameError(f"{user} needs one of our games ({', '.join(GAMES)}), not {game.name}{hint}")
