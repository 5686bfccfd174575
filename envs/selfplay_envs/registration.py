"""Puts our games in PettingZoo's registry without importing it, which takes 0.4 s."""

import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from selfplay_envs import openspiel
from selfplay_envs.catalog import GAMES, make_env


def _register(pettingzoo: ModuleType) -> None:
    for game in GAMES:
        pettingzoo.register("aec", game, entry_point=partial(make_env, game))
    for name in openspiel.NAMES:
        game = openspiel.PREFIX + name
        pettingzoo.register("aec", game, entry_point=partial(openspiel.make_env, game))


class _AfterImport:
    """An import hook that acts as soon as someone else imports a package."""

    def __init__(self, package: str, action: Callable[[ModuleType], None]) -> None:
        self.package, self.action = package, action

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != self.package:
            return None
        specs = (
            other.find_spec(name, path, target) for other in sys.meta_path if other is not self
        )
        spec: Any = next(filter(None, specs), None)
        if spec:
            spec.loader.exec_module = partial(self._load, spec.loader.exec_module)
        return spec

    def _load(self, execute: Any, module: ModuleType) -> None:
        execute(module)
        sys.meta_path.remove(self)
        self.action(module)


def after_import(package: str, action: Callable[[ModuleType], None]) -> None:
    if package in sys.modules:
        action(sys.modules[package])
    else:
        sys.meta_path.insert(0, _AfterImport(package, action))


def register_games() -> None:
    after_import("pettingzoo", _register)
