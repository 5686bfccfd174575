"""Our own games, from the catalog."""

import inspect
from functools import partial
from pkgutil import resolve_name
from typing import Any

from selfplay.errors import SpecError, unknown
from selfplay.games.game import Game
from selfplay.games.own_rules import rules_game
from selfplay.options import Limits
from selfplay_envs.catalog import GAMES, make_env
from selfplay_envs.plain.loading import model_of


def default_options(name: str) -> dict[str, Any]:
    parameters = inspect.signature(resolve_name(GAMES[name].model)).parameters
    return {option: parameter.default for option, parameter in parameters.items()}


def built_in_game(name: str, options: dict[str, Any], limits: Limits) -> Game:
    defaults, entry = default_options(name), GAMES[name]
    for option in options.keys() - defaults.keys():
        raise SpecError(unknown("option", option, defaults))
    try:
        model = resolve_name(entry.model)(**options)
    except ValueError as error:
        raise SpecError(str(error)) from None
    model = model if entry.display else model_of(model)
    description = {
        "kind": "built_in",
        "env": {"name": name, **defaults, **options},
        "seats": model.seats,
        "actions": model.actions,
        "observation": list(model.observation_shape),
    }
    if entry.display is None:
        return rules_game(model, description, limits)
    display = resolve_name(entry.display)(model)
    return Game(description, partial(make_env, name, **options), limits, model, display=display)
