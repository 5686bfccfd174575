"""The games that a name alone gives with their model: the catalog's and OpenSpiel's."""

import inspect
from functools import partial
from pkgutil import resolve_name
from typing import Any

from selfplay.errors import SpecError, unknown
from selfplay.games.game import MOST_ACTIONS, MOST_SEATS, Description, Game
from selfplay.games.own_rules import rules_game
from selfplay.options import Limits
from selfplay_envs import openspiel
from selfplay_envs.catalog import GAMES, make_env
from selfplay_envs.model import Model
from selfplay_envs.plain.loading import model_of


def is_built_in(name: str) -> bool:
    return name in GAMES or name.startswith(openspiel.PREFIX)


def default_options(name: str) -> dict[str, Any]:
    parameters = inspect.signature(resolve_name(GAMES[name].model)).parameters
    return {option: parameter.default for option, parameter in parameters.items()}


def built_in_game(name: str, options: dict[str, Any], limits: Limits) -> Game:
    if name.startswith(openspiel.PREFIX):
        return _openspiel_game(name, options, limits)
    defaults, entry = default_options(name), GAMES[name]
    for option in options.keys() - defaults.keys():
        raise SpecError(unknown("option", option, defaults))
    try:
        model = resolve_name(entry.model)(**options)
    except ValueError as error:
        raise SpecError(str(error)) from None
    model = model if entry.display else model_of(model)
    description = _described(name, defaults | options, model)
    if entry.display is None:
        return rules_game(model, description, limits)
    display = resolve_name(entry.display)(model)
    return Game(description, partial(make_env, name, **options), limits, model, display=display)


def _openspiel_game(name: str, options: dict[str, Any], limits: Limits) -> Game:
    try:
        model = openspiel.load_model(name, options)
    except ValueError as error:
        raise SpecError(str(error)) from None
    if model.seats > MOST_SEATS or model.actions > MOST_ACTIONS:
        raise SpecError(
            f"a league takes up to {MOST_SEATS} players and {MOST_ACTIONS:,} actions, and {name} "
            f"has {model.seats} and {model.actions:,}; change its options"
        )
    make, display = partial(openspiel.make_env, name, **options), openspiel.display_of(model)
    return Game(_described(name, options, model), make, limits, model, display=display)


def _described(name: str, options: dict[str, Any], model: Model) -> Description:
    return {
        "kind": "built_in",
        "env": {"name": name, **options},
        "seats": model.seats,
        "actions": model.actions,
        "observation": list(model.observation_shape),
    }
