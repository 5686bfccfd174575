"""A league that suits a game, as a commented file to start from."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import tomli_w

from selfplay.algorithms.neural.defaults import is_fast, is_real_time, shows_pictures
from selfplay.errors import SelfplayError
from selfplay.games.checks.speed import time_moves
from selfplay.games.checks.variety import suits_a_table
from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.notation import Spec
from selfplay.specs.players import PlayerFactory
from selfplay.specs.suiting import NEURAL_EXTRA, has_torch

_SEARCHER = Spec("uct", {"simulations": 100})
# The budget of one agent and seed: moves where curricula are compared, and otherwise steps.
_COMPILED_MOVES, _LIVE_MOVES = 2_000_000, 300_000
_COMPILED_STEPS, _LIVE_STEPS, _MOST_SECONDS = 10_000_000, 300_000, 600
_EVALUATIONS, _MOST_GAMES, _FEWEST_GAMES = 10, 200, 8
# Roughly what a learner spends on a move, in seconds.
_TABLE, _NETWORK, _NETWORK_AN_INPUT, _NETWORK_ON_PICTURES = 1e-6, 10e-6, 0.1e-6, 3e-3

_TEMPLATE = """\
# A league for this game. Pass this file to `selfplay run`.
# `selfplay list` names the learners, players and opponents, with their options.
# {why}
# Each curriculum takes roughly {duration} of one core for each seed.

{settings}{seeds}

[evaluation]
every = {every:_}  # {unit}
games = {games}  # against each opponent, where results are not exact
opponents = {opponents}
"""
_AGENT = """
[agents.{name}]
learner = "{learner}"
{unit} = {amount:_}{remark}
{company}
"""
_SEEDS = 5
_MANY_SEEDS = f"seeds = {_SEEDS}  # the fewest with which these agents can differ clearly"
_ONE_SEED = "seeds = 1  # comparing agents takes five or more"
_RANDOM, _SELF, _POOL = (f'opponents = "{name}"' for name in ("random", "self", "past"))
_MIXTURE = """\
opponents = "past(keep=50)"
mixture = "average"  # it plays as a mixture of its snapshots, which lets a table bluff"""
_CO_PLAY = 'partners = "past(of=partners)"  # to suit strangers, who have other conventions'
_PARTNERS = 'opponents = "self"\nrestart = {{ games = {:_} }}  # each time with new conventions'
_CONVENTIONS = 7  # that the partners invent


class Starter(NamedTuple):
    text: str
    duration: str  # of all its jobs, on one core


def _learner(game: Game) -> tuple[str, str]:
    """Its spec, and the reason for it."""
    if suits_a_table(game):
        if game.has_afterstates and not game.model.has_chance:
            return "afterstate_q", "The game is small and hides nothing, so a table can solve it."
        return (
            "q(alpha=0.05)",
            "The game is small enough for a table. If it takes bluffing, use mmd.",
        )
    if game.has_afterstates and is_fast(game) and len(game.model.observation_shape) == 3:
        symmetry = str(game.has_symmetries and game.model.has_lines).lower()
        learner = f"td(value=ntuple, symmetry={symmetry}, trace_decay=0.7)"
        return learner, "The game is too big for a table; n-tuples generalise over its board."
    needs = "" if has_torch() else f" It needs PyTorch: {NEURAL_EXTRA}."
    return "mmd", f"The game is too big for a table, so a network learns it.{needs}"


def _curricula(game: Game, is_neural: bool, games: int) -> dict[str, tuple[int, str]]:
    """Each agent's games and whom it plays, as in the manual's table of which opponents to use."""
    if not game.sides.is_cooperative:
        can_mix = not (is_neural or game.has_afterstates or game.graph is None or game.flaw)
        pool = _MIXTURE if can_mix else _POOL
        return {"vs_random": (games, _RANDOM), "vs_self": (games, _SELF), "vs_pool": (games, pool)}
    own = games // 4  # it shares one budget with its partners
    return {
        "with_random": (games, _RANDOM),
        "with_self": (games, _SELF),
        "with_partners": (own, _CO_PLAY),
        "partners": (games - own, _PARTNERS.format(math.ceil((games - own) / _CONVENTIONS))),
    }


def _yardsticks(game: Game, games: int) -> list[str]:
    if game.graph or game.sides.is_cooperative or is_real_time(game):
        return ["random"]
    opponents = ["random"]
    if is_fast(game):  # in Python, its games would take longer than the training
        with suppress(SelfplayError):  # only some games can be searched
            PlayerFactory(game).policy(_SEARCHER)
            opponents.append(str(_SEARCHER))
    return [*opponents, f"exploiter(games={max(1, games // 2):_})"]


def _seconds_a_move(game: Game, is_neural: bool) -> float:
    """In training."""
    playing = 0.0 if is_fast(game) else time_moves(game).seconds_a_move
    if not is_neural:
        return playing + _TABLE
    if shows_pictures(game):
        return playing + _NETWORK_ON_PICTURES
    return playing + _NETWORK + _NETWORK_AN_INPUT * (Flattener(game).size + game.actions)


def _rounded(number: float) -> int:
    return max(1, int(float(f"{number:.1g}")))


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{_rounded(max(seconds, 2))} seconds"
    return f"{_rounded(seconds / 60)} minutes" if seconds < 5400 else f"{seconds / 3600:.0f} hours"


def starter_league(game: Game, settings: Mapping[str, Any]) -> Starter:
    """`settings` are the top-level keys that name the game and say how to read it.

    Where training is quick, it compares three curricula. Otherwise it trains one by self-play.
    """
    (learner, why), moves_a_game = _learner(game), max(1, game.findings.moves)
    is_neural, steps_a_game = learner == "mmd", max(1, game.findings.steps)
    seconds_a_game = _seconds_a_move(game, is_neural) * moves_a_game
    compares = game.seats > 1 and (not is_neural or (is_fast(game) and not is_real_time(game)))
    if compares:
        moves = _COMPILED_MOVES if is_fast(game) else _LIVE_MOVES
        games = amount = max(100, _rounded(moves / max(moves_a_game, 4)))
        unit, remark, curricula = "games", "", _curricula(game, is_neural, games)
    else:
        steps = _COMPILED_STEPS if is_fast(game) else _LIVE_STEPS
        amount = _rounded(min(steps, _MOST_SECONDS / seconds_a_game * steps_a_game))
        name = "with_self" if game.sides.is_cooperative else "vs_self"
        games, curricula = round(amount / steps_a_game), {name: (amount, _SELF)}
        unit, remark = "steps", f"  # about {_rounded(games):,} games; or give minutes instead"
    spare = _EVALUATIONS * _MOST_GAMES if compares else games / 10  # the games of all evaluations
    evaluations = min(max(int(spare / _FEWEST_GAMES), 1), _EVALUATIONS)
    limits = "".join(
        f"limits.{name} = {getattr(game.limits, name):_}\n" for name in settings.get("limits", ())
    )
    plain = tomli_w.dumps({key: value for key, value in settings.items() if key != "limits"})
    text = _TEMPLATE.format(
        why=why,
        duration=_duration(games * seconds_a_game),
        settings=plain + limits,
        seeds=_MANY_SEEDS if compares else _ONE_SEED,
        every=max(1, amount // evaluations),
        unit=unit,
        games=min(max(_rounded(spare / evaluations), _FEWEST_GAMES), _MOST_GAMES),
        opponents=json.dumps(_yardsticks(game, games)),
    )
    shared = {"learner": learner, "unit": unit, "remark": remark}
    for name, (budget, company) in curricula.items():
        text += _AGENT.format(name=name, amount=budget, company=company, **shared)
    budgets = sum(budget for budget, _ in curricula.values()) / amount * (_SEEDS if compares else 1)
    return Starter(text, _duration(budgets * games * seconds_a_game))
