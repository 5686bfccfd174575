"""What `selfplay check` adds for a game that is written as `Rules`."""

import copy

import numpy as np

from selfplay.games.game import Game
from selfplay.games.knowledge import forgetting, hiding
from selfplay_envs.plain.loading import DIFFERS_COMPILED
from selfplay_envs.plain.model import RulesModel
from selfplay_envs.plain.survey import find_hiding, follow, play_stubbornly, survey

_MOVES, _SLOW_MOVES = 60_000, 3000


def _find_forgetting(model: RulesModel, games: list[list[int]]) -> str | None:
    """A seat that observes the same after two different last decisions of its own."""
    before: dict[int, tuple[int, int] | None] = {}
    for moves in games:
        last: list[tuple[int, int] | None] = [None] * model.seats
        for ply, position in enumerate(follow(model, moves[:-1])):
            if (seat := position.mover) >= 0:
                if before.setdefault(position.key, last[seat]) != last[seat]:
                    return forgetting(seat, moves[:ply])
                last[seat] = position.key, moves[ply]
    return None


def _sampled_flaw(model: RulesModel, games: list[list[int]]) -> str | None:
    if not model.perfect_information:
        return _find_forgetting(model, games)
    found = find_hiding(model, games)
    return hiding(*found) if found else None


def _differs_compiled(model: RulesModel) -> bool:
    """The trial that comes before any use is too short to meet what few games reach."""
    plain = copy.copy(model)
    plain.entry = 0
    return survey(plain, _SLOW_MOVES, seed=2).course != survey(model, _SLOW_MOVES, seed=2).course


def check_rules(game: Game, model: RulesModel) -> tuple[dict[str, str], list[str]]:
    """Facts and problems. A breach of the contract raises, as it does in any run."""
    graph, flaw = game.graph, game.flaw
    facts = {"compiled": f"no: {model.why_slow}" if model.why_slow else "yes"}
    if graph:
        facts["contract"] = f"holds in all {len(graph.movers):,} states"
    else:
        moves = _SLOW_MOVES if model.is_slow else _MOVES
        play_stubbornly(model, moves)
        games = survey(model, moves, seed=1).games
        flaw = flaw or _sampled_flaw(model, games)
        facts["contract"] = "broken" if flaw else f"holds in {len(games):,} random games"
    facts["hides"] = "nothing, it declares" if model.perfect_information else "something"
    if graph and not model.perfect_information and np.diff(graph.first_node).max() == 1:
        facts["hides"] = "nothing from a mover; declare perfect_information=True to allow search"
    too_large = f"it has over {game.limits.states:,} states (--limit states=N)"
    reason = "see its problem" if flaw else game.why_no_graph or too_large
    facts["exact best response"] = "yes" if graph else f"no: {reason}"
    problems = [flaw] if flaw else []
    if model.entry and _differs_compiled(model):
        problems.append(DIFFERS_COMPILED)
    return facts, problems
