"""Makes someone else's environment from its spec, and says why if it cannot."""

import importlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import pettingzoo
from pettingzoo.env_registry.exceptions import PettingZooRegistryError

from selfplay.errors import GameError, SelfplayError, SpecError, unknown
from selfplay.games.live.advice import traceback_of
from selfplay.games.live.rounds import in_turns
from selfplay.notation import Spec
from selfplay.specs.imports import load_code, names_code
from selfplay_envs.openspiel import PREFIX
from selfplay_envs.rules import Rules

# A game that is registered in both forms is played in the first.
_REGISTRIES: dict[Any, Any] = {
    "aec": pettingzoo.aec_registry,
    "parallel": pettingzoo.parallel_registry,
}


def registrations(name: str) -> dict[str, Any]:
    """The registries' entries for an id, which another process may lack."""
    return {kind: registry[name] for kind, registry in _REGISTRIES.items() if name in registry}


def register(entries: dict[str, Any]) -> None:
    for kind, entry in entries.items():
        _REGISTRIES[kind].setdefault(entry.id, entry)


def _import_family(name: str) -> None:
    """The particle games are a package of their own, whose ids are registered as it is imported."""
    if name.startswith("mpe/") and not registrations(name):
        try:
            importlib.import_module("mpe2")
        except ModuleNotFoundError:
            raise SpecError(f"{name} needs the package mpe2; pip install mpe2") from None


def as_registered(spec: Spec) -> Spec:
    """`pettingzoo.make` also takes `name_v3` for `name-v3`, and `name` for its latest version."""
    if names_code(spec):
        return spec
    _import_family(spec.name)
    for kind in _REGISTRIES:
        with suppress(PettingZooRegistryError):
            return Spec(pettingzoo.spec(kind, spec.name).id, spec.options)
    return spec


class EnvFactory:
    """It imports nothing until called. A spec from a saved file is not `trusted` to name code."""

    def __init__(self, spec: Spec, trusted: bool = True) -> None:
        self.spec = spec
        self._trusted = trusted

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"registrations": registrations(self.spec.name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        register(state.pop("registrations"))
        vars(self).update(state)

    def source(self) -> Any:
        """The function, class or entry point behind the spec."""
        name = self.spec.name
        if self._trusted and names_code(self.spec):
            return load_code(self.spec)
        _import_family(name)
        for registry in _REGISTRIES.values():
            if name in registry:
                return registry[name].entry_point
        if self._trusted:
            known = set().union(*_REGISTRIES.values())
            known = {each for each in known if not each.startswith(PREFIX)} | {PREFIX + "NAME"}
            raise SpecError(unknown("environment", name, known))
        raise SpecError(f"a saved agent never imports its game, {name}; name it with env (--env)")

    def is_pettingzoos(self) -> bool:
        """Whether it is one of the games that come with PettingZoo."""
        return not names_code(self.spec) and str(self.source()).startswith("pettingzoo.")

    def __call__(self, **more: Any) -> pettingzoo.AECEnv:
        try:
            env = self._creator()(**self.spec.options | more)
            env = env.env() if isinstance(env, Rules) else env
        except SelfplayError:
            raise
        except Exception as error:
            raise self._explain(error) from error
        if isinstance(env, pettingzoo.AECEnv):
            return env
        if isinstance(env, pettingzoo.ParallelEnv):
            return in_turns(env)
        raise GameError(
            f"{self.spec.name} must give a PettingZoo AECEnv or ParallelEnv, "
            f"not {type(env).__name__}"
        )

    def _creator(self) -> Callable[..., Any]:
        source = self.source()
        if not (self._trusted and names_code(self.spec)):
            kind = next(kind for kind, known in _REGISTRIES.items() if self.spec.name in known)
            return partial(pettingzoo.make, kind, self.spec.name)
        try:
            inspect.signature(source).bind(**self.spec.options)
        except TypeError as error:
            raise SpecError(f"cannot call {self.spec} for an environment: {error}") from None
        return source

    def _explain(self, error: Exception) -> SelfplayError:
        spec = self.spec
        for cause in (error, error.__cause__):
            if isinstance(cause, ModuleNotFoundError):
                family = spec.name.partition("/")[0]
                extra = f"pip install 'pettingzoo[{family}]'"
                fix = extra if self.is_pettingzoos() else "install it"
                return SpecError(f"{spec.name} needs the missing module {cause.name}; {fix}")
        refused = isinstance(error, TypeError | ValueError | AssertionError)
        if refused and spec.options and not names_code(spec):
            return SpecError(f"cannot make {spec}: {error}; check its options")
        return GameError(f"making {spec} failed:\n{traceback_of(error)}")
