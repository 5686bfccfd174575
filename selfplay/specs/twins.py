"""Our own game in place of a PettingZoo game that has the same rules, observations and actions."""

from selfplay.errors import GameError, SpecError
from selfplay.games.built_in import built_in_game
from selfplay.games.game import Game
from selfplay.games.live.episode import without_guards
from selfplay_envs.catalog import GAMES

_CLASSICS = "pettingzoo.classic."


def ours(game: Game) -> Game | None:
    """The game itself if it is ours, or the one of ours whose twin it is."""
    if game.display:
        return game
    twin = game.description.get("twin")
    return built_in_game(twin, {}, game.limits) if twin and _is_unaltered(game, twin) else None


def _is_unaltered(game: Game, twin: str) -> bool:
    """A subclass or wrapper inherits the twin's name, and may have other rules."""
    if game.name == GAMES[twin].twin or game.name.startswith(_CLASSICS):
        return True
    try:
        return type(without_guards(game.env)).__module__.startswith(_CLASSICS)
    except SpecError:  # it is a saved agent's game, whose code is never imported
        return False


def require_ours(game: Game, user: str) -> Game:
    if found := ours(game):
        return found
    twin = game.description.get("twin")
    hint = f", which may have changed the rules; if it has not, give {twin} as env" if twin else ""
    raise GameError(f"{user} needs one of our games ({', '.join(GAMES)}), not {game.name}{hint}")
