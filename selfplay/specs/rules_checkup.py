"""What `selfplay check` adds for a game that is written as `Rules`."""

import copy

from selfplay.algorithms.search.information_sets import guesser_of
from selfplay.games.game import Game
from selfplay_envs.plain.loading import DIFFERS_COMPILED, require_honest_guess
from selfplay_envs.plain.model import RulesModel
from selfplay_envs.sampling import play_stubbornly, sample_games

_MOVES, _SLOW_MOVES = 60_000, 3000


def _differs_in_python(model: RulesModel) -> bool:
    """Play longer than the trial before any use does, and raise if a state loses a fraction."""
    plain = copy.copy(model)
    plain.entry, plain.is_strict = 0, True
    one, other = (sample_games(each, _SLOW_MOVES, seed=2) for each in (plain, model))
    return one.play_digest != other.play_digest


def _hides(game: Game, model: RulesModel) -> str:
    if model.perfect_information:
        if model.rules.perfect_information:
            return "nothing, as it declares"
        return "nothing, in all its states" if game.graph else "nothing, in sample games"
    return f"something. {game.why_hidden}" if game.why_hidden else "something, as it declares"


def _search(game: Game, model: RulesModel) -> str:
    if model.can_guess:
        require_honest_guess(model, _SLOW_MOVES if model.is_slow else _MOVES // 2)
        return "yes: its guess keeps what a seat sees, and gives nothing hidden away"
    if guesser_of(game):
        return "yes: it is small enough to need no guess"
    return "no: add guess(state, seat, random) for uct"


def check_rules(game: Game, model: RulesModel) -> tuple[dict[str, str], list[str]]:
    """Facts and problems. A breach of the contract raises, as it does in any run."""
    facts = {"compiled": f"no: {model.why_slow}" if model.why_slow else "yes"}
    if game.graph:
        facts["contract"] = f"holds in all {len(game.graph.movers):,} states"
    else:
        moves = _SLOW_MOVES if model.is_slow else _MOVES
        play_stubbornly(model, moves)
        games = sample_games(model, moves, seed=1).games
        facts["contract"] = f"holds in {len(games):,} random games"
    facts["hides"] = _hides(game, model)
    if not model.perfect_information:
        facts["search"] = _search(game, model)
    too_large = f"{game.too_large} (--limit states=N)"
    facts["exact best response"] = "yes" if game.graph else f"no: {game.why_no_graph or too_large}"
    return facts, [DIFFERS_COMPILED] if _differs_in_python(model) else []
