"""Digests of the user's own code that a league runs, so that a resume can tell that it changed.

A module counts whole, with the user's modules that it imports. What a script or a notebook defines
counts by definition, because the same script also holds the seeds and budgets that a resume raises.
"""

import ast
import inspect
import site
import sys
import sysconfig
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import pettingzoo

from selfplay.league.file.league import League
from selfplay.notation import import_name, unused_name
from selfplay.runtime.storage.files import digest, read_bytes

_OUR_PACKAGES = ("selfplay", "selfplay_envs")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
# The source of each module when this process first read it. A reload makes a new spec.
_FIRST_SEEN: dict[Path, tuple[ModuleSpec | None, bytes]] = {}


class Source(NamedTuple):
    place: str  # a file, or a definition and its file, as a message names it
    digest: str


def user_code(league: League, agents: Collection[str] | None = None) -> dict[str, Source]:
    """Of some agents or all, by a name that does not depend on where the project's folder is."""
    found = _Sources()
    for spec in league.code_specs(agents):
        found.add(spec.name if spec.target is None else spec.target)
    for registry in pettingzoo.aec_registry, pettingzoo.parallel_registry:
        if registered := registry.get(league.settings.env.name):
            found.add(registered.entry_point)
    return found.sources


def _find_module(name: str) -> ModuleSpec | None:
    """Imports nothing."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if "." not in name:
        return find_spec(name)
    package = _find_module(name.rpartition(".")[0])
    with suppress(KeyError):  # raised for a folder inside a package that is not imported yet
        if package and package.submodule_search_locations:
            return PathFinder.find_spec(name, package.submodule_search_locations)
    return None


def _users_file(module: str) -> Path | None:
    spec = None if module.partition(".")[0] in _OUR_PACKAGES else _find_module(module)
    if spec is None or not spec.has_location or spec.origin is None:
        return None
    path = Path(spec.origin).resolve()
    is_installed = any(path.is_relative_to(Path(each).resolve()) for each in _INSTALLED)
    return path if path.is_file() and not is_installed else None


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """Also those inside functions. A name that is imported from a package may be a module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _without_comments(tree: ast.AST) -> str:
    """Comments, docstrings and layout cannot change a result."""
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)


def _with_running_version(module: str, path: Path, source: bytes) -> bytes:
    """A module that was edited but not reloaded still runs its old code, so both versions count."""
    spec = getattr(sys.modules.get(module), "__spec__", None)
    earlier, running = _FIRST_SEEN.get(path, (None, source))
    if spec is None or (earlier is not None and earlier is not spec):
        running = source
    _FIRST_SEEN[path] = spec, running
    return source if source == running else running + source


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


class _Sources:
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self._seen: set[Any] = set()

    def add(self, code: Any) -> None:
        """`code` is a `module:name`, or a Python object."""
        if isinstance(code, str):
            self._add_module(code.partition(":")[0])
        elif inspect.ismodule(code):
            self._add_module(code.__name__)
        elif isinstance(code, partial):
            for part in code.func, *code.args, *code.keywords.values():
                self._describe(part)
        elif inspect.ismethod(code):
            self.add(code.__self__)
        elif not (inspect.isfunction(code) or inspect.isclass(code)):
            self.add(type(code))
            for inner in "env", "__wrapped__":  # what a wrapper or a decorator holds
                if inner in getattr(code, "__dict__", ()):
                    self.add(vars(code)[inner])
        elif code.__module__ == "__main__" or not import_name(code):
            self._add_definition(code)
        else:
            self._add_module(code.__module__)

    def _add_module(self, name: str) -> None:
        if not name or name == "__main__" or name in self._seen:
            return
        self._seen.add(name)
        parent = name.rpartition(".")[0]
        self._add_module(parent)
        if (path := _users_file(name)) is None:
            return
        content = read_bytes(path)
        with suppress(SyntaxError, ValueError):  # a compiled module counts by its bytes
            tree = ast.parse(content)
            for imported in _imports(tree, name if path.stem == "__init__" else parent):
                self._add_module(imported)
            content = _without_comments(tree).encode()
        self.sources[name] = Source(str(path), digest(_with_running_version(name, path, content)))

    def _add_definition(self, code: Any) -> None:
        module = code.__module__ or ""
        if code in self._seen or not (module == "__main__" or (module and _users_file(module))):
            return
        self._seen.add(code)
        parts = self._class_parts(code) if inspect.isclass(code) else self._function_parts(code)
        text, name = repr(list(parts)), f"{module}:{code.__qualname__}"
        file = getattr(sys.modules.get(module), "__file__", "this session")
        source = Source(f"{code.__qualname__} in {file}", digest(text.encode()))
        self.sources[unused_name(name, self.sources)] = source  # all lambdas have one name

    def _class_parts(self, kind: type) -> Iterator[Any]:
        yield [self._describe(base) for base in kind.__bases__]
        for name, value in vars(kind).items():
            if isinstance(value, staticmethod | classmethod):
                value = value.__func__
            elif isinstance(value, property):
                value = value.fget
            elif isinstance(value, cached_property):
                value = value.func
            if callable(value) or not name.startswith("__"):
                yield name, self._describe(value, name.isupper())

    def _function_parts(self, function: Any) -> Iterator[Any]:
        yield self._describe((function.__defaults__, function.__kwdefaults__), is_constant=True)
        for code in _code_objects(function.__code__):
            yield code.co_code, code.co_names, self._describe(code.co_consts)
            for name in code.co_names:
                if name in function.__globals__:
                    yield self._describe(function.__globals__[name], name.isupper())
                elif name.isidentifier():  # it may be a module that the function imports
                    self._add_module(name)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # the cell is empty
                yield self._describe(cell.cell_contents)

    def _describe(self, value: Any, is_constant: bool = False) -> Any:
        """A value that a definition uses. A list, dict or array counts only if it is a constant,
        since any other may be a cache or a counter that changes as the program runs.
        """
        if value is None or isinstance(value, str | bytes | int | float):
            return value
        if isinstance(value, frozenset) or (is_constant and isinstance(value, set)):
            return sorted(repr(self._describe(item, is_constant)) for item in value)
        if isinstance(value, tuple) or (is_constant and isinstance(value, list)):
            return [self._describe(item, is_constant) for item in value]
        if is_constant and isinstance(value, dict):
            return self._describe(list(value.items()), is_constant)
        if is_constant and type(value).__module__ == "numpy":
            return value.tolist()
        self.add(value)
        return None
