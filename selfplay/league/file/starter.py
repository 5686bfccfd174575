"""A league that suits a game, as a commented file to start from."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomli_w

from selfplay.errors import SelfplayError
from selfplay.games.checks.variety import suits_a_table
from selfplay.games.game import Game
from selfplay.notation import Spec
from selfplay.specs.players import Cast
from selfplay.specs.suiting import NEURAL_EXTRA, has_torch

# For one agent and seed. Either takes about half a minute with a network, in a quick game.
_MODEL_MOVES, _LIVE_MOVES = 2_000_000, 300_000
_SEARCHER = Spec("uct", {"simulations": 100})

_TEMPLATE = """\
# Curricula to compare on this game. Pass this file to `selfplay run`.
# `selfplay list` names the learners, players and opponents, with their options.
# {why}

{settings}seeds = 5  # the fewest with which three agents can differ clearly

[evaluation]
every = {every:_}
games = 200  # against each opponent, where results are not exact
opponents = {opponents}
"""
_AGENT = """
[agents.{name}]
learner = "{learner}"
games = {games:_}
opponents = {opponents}
"""
_CURRICULA = {"random": '"random"', "self": '"self"', "pool": '["self", "past"]'}


def _learner(game: Game) -> tuple[str, str]:
    """Its spec, and the reason for it."""
    if suits_a_table(game):
        if game.has_afterstates and not game.model.has_chance:
            return "afterstate_q", "The game is small and hides nothing, so a table can solve it."
        return (
            "q(alpha=0.05)",
            "The game is small enough for a table. If it takes bluffing, use mmd.",
        )
    if game.has_afterstates and _is_compiled(game) and len(game.model.observation_shape) == 3:
        symmetry = str(game.has_symmetries and game.model.has_lines).lower()
        learner = f"td(value=ntuple, symmetry={symmetry}, trace_decay=0.7)"
        return learner, "The game is too big for a table; n-tuples generalise over its board."
    needs = "" if has_torch() else f" It needs PyTorch: {NEURAL_EXTRA}."
    return "mmd", f"The game is too big for a table, so a network learns it.{needs}"


def _is_compiled(game: Game) -> bool:
    return game.has_model and not (game.graph or game.model).is_slow


def _yardsticks(game: Game, games: int) -> list[str]:
    if game.graph or game.paid_alike:
        return ["random"]
    opponents = ["random"]
    if _is_compiled(game):  # in Python, its games would take longer than the training
        with suppress(SelfplayError):  # only some games can be searched
            Cast(game).policy(_SEARCHER)
            opponents.append(str(_SEARCHER))
    return [*opponents, f"exploiter(games={games // 2:_})"]


def starter_league(game: Game, settings: Mapping[str, Any]) -> str:
    """`settings` are the top-level keys that name the game and say how to read it."""
    learner, why = _learner(game)
    moves = _MODEL_MOVES if _is_compiled(game) else _LIVE_MOVES
    games = max(100, int(float(f"{moves / max(game.findings.moves, 4):.1g}")))
    limits = "".join(
        f"limits.{name} = {getattr(game.limits, name):_}\n" for name in settings.get("limits", ())
    )
    plain = tomli_w.dumps({key: value for key, value in settings.items() if key != "limits"})
    text = _TEMPLATE.format(
        why=why,
        settings=plain + limits,
        every=games // 10,
        opponents=json.dumps(_yardsticks(game, games)),
    )
    prefix = "with" if game.paid_alike else "vs"
    return text + "".join(
        _AGENT.format(name=f"{prefix}_{name}", learner=learner, games=games, opponents=opponents)
        for name, opponents in _CURRICULA.items()
    )
