"""Puts our games in PettingZoo's registry without importing it, which takes 0.4 s."""

import sys
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from selfplay_envs.catalog import GAMES, make_env


def _register(pettingzoo: ModuleType) -> None:
    for game in GAMES:
        pettingzoo.register("aec", game, entry_point=partial(make_env, game))


class _AfterImport:
    """An import hook that registers the games as soon as someone else imports PettingZoo."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "pettingzoo":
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
        _register(module)


def register_games() -> None:
    if "pettingzoo" in sys.modules:
        _register(sys.modules["pettingzoo"])
    else:
        sys.meta_path.insert(0, _AfterImport())
