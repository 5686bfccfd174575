"""Our own games, from the catalog."""

import inspect
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from selfplay.errors import SpecError, unknown
from selfplay.games.game import Game
from selfplay.options import Limits
from selfplay_envs.catalog import GAMES, make_env
from selfplay_envs.view import View


def default_options(name: str) -> dict[str, Any]:
    parameters = inspect.signature(resolve_name(GAMES[name].rules)).parameters
    return {option: parameter.default for option, parameter in parameters.items()}


class BuiltInGame(Game):
    def __init__(self, name: str, options: dict[str, Any], limits: Limits) -> None:
        defaults = default_options(name)
        for option in options.keys() - defaults.keys():
            raise SpecError(unknown("option", option, defaults))
        try:
            rules = resolve_name(GAMES[name].rules)(**options)
        except ValueError as error:
            raise SpecError(str(error)) from None
        description = {
            "kind": "built_in",
            "env": {"name": name, **defaults, **options},
            "actions": rules.actions,
            "observation": list(rules.observation_shape),
        }
        super().__init__(description, rules, partial(make_env, name, **options), limits)

    def is_same(self, other: Game) -> bool:
        # Options that leave the rules alone, and a second name for them, make no other game.
        return (
            type(other.rules) is type(self.rules)
            and other.rules.observation_shape == self.rules.observation_shape
            and np.array_equal(other.rules.lines, self.rules.lines)
        )

    @cached_property
    def view(self) -> View:
        return resolve_name(GAMES[self.name].view)(self.rules)
