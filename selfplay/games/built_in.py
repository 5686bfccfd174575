"""The games that a name alone gives with their model: the catalog's and OpenSpiel's."""

import inspect
from functools import partial
from pkgutil import resolve_name
from typing import Any

from selfplay.errors import SpecError, unknown
from selfplay.games.actions import MOST_ACTIONS
from selfplay.games.game import MOST_SEATS, Game
from selfplay.games.own_rules import model_behind, rules_game
from selfplay.options import Limits
from selfplay_envs import catalog, openspiel
from selfplay_envs.catalog import GAMES


def is_built_in(name: str) -> bool:
    return name in GAMES or name.startswith(openspiel.PREFIX)


def default_options(name: str) -> dict[str, Any]:
    parameters = inspect.signature(resolve_name(GAMES[name].model)).parameters
    return {option: parameter.default for option, parameter in parameters.items()}


def built_in_game(name: str, options: dict[str, Any], limits: Limits) -> Game:
    if name in GAMES:
        defaults = default_options(name)
        if wrong := sorted(options.keys() - defaults.keys()):
            raise SpecError(unknown("option", wrong[0], defaults))
        make_env, options = partial(catalog.make_env, name, **options), defaults | options
    else:
        make_env = partial(openspiel.make_env, name, **options)
    try:
        env = make_env()
    except ValueError as error:
        raise SpecError(str(error)) from None
    model = env.model
    if model.seats > MOST_SEATS or model.actions > MOST_ACTIONS:
        raise SpecError(
            f"a league takes up to {MOST_SEATS} players and {MOST_ACTIONS:,} actions, and {name} "
            f"has {model.seats} and {model.actions:,}; change its options"
        )
    description = {
        "kind": "built_in",
        "env": {"name": name, **options},
        "seats": model.seats,
        "actions": model.actions,
        "observation": list(model.observation_shape),
    }
    if model_behind(env):
        return rules_game(model, description, limits)
    return Game(description, make_env, limits, model, display=env.display)
