"""All the code and values that a game's methods reach, and a fingerprint of them.

The fingerprint is taken from the objects in memory, not from files, so it holds for a notebook,
a helper in another file, a global that was set at run time, and a file edited since its import.
"""

import dis
import enum
import hashlib
import inspect
import random
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from selfplay_envs.plain.attributes import stored_type, words_of
from selfplay_envs.plain.declared import Declared
from selfplay_envs.plain.lists import Listed

METHODS = ("start", "mover", "legal", "chances", "play", "score", "observe", "guess")
_SIZES = ("actions", "chance_outcomes", "observation_shape", "state_size")
_LIBRARIES = {"builtins", "cmath", "heapq", "_heapq", "math", "numba", "numpy", "operator"}
_LIBRARIES |= {"_operator", "random"}
_GENERATORS = random.Random, np.random.Generator, np.random.RandomState


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """With its comprehensions and inner functions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def names_in(function: FunctionType) -> list[str]:
    return sorted({name for code in codes_in(function.__code__) for name in code.co_names})


def globals_of(function: FunctionType) -> dict[str, Any]:
    steps = (step for code in codes_in(function.__code__) for step in dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    return {
        name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())
    }


def is_library(value: Any) -> bool:
    """Whether numba knows it as it is, if at all."""
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    is_code = isinstance(value, ModuleType | FunctionType | BuiltinFunctionType | type)
    return isinstance(value, np.ufunc) or (is_code and str(home).partition(".")[0] in _LIBRARIES)


def is_namespace(value: Any) -> bool:
    """A module, or a class that may hold constants and functions."""
    is_class = isinstance(value, type) and not issubclass(value, tuple | enum.Enum | BaseException)
    return is_class or isinstance(value, ModuleType)


def members(namespace: Any, name: str) -> list[Any]:
    """What it has under the name, and then what a class's bases have."""
    homes = namespace.__mro__ if isinstance(namespace, type) else [namespace]
    return [getattr(home, name) for home in homes if name in vars(home)]


def _has_instances(namespace: Any) -> bool:
    """Whether it is a class whose methods can reach code that no name here leads to."""
    is_other_class = isinstance(namespace, type) and not issubclass(namespace, Declared)
    return is_other_class and any(map(inspect.isfunction, vars(namespace).values()))


def _is_random(value: Any, names: list[str]) -> bool:
    if value is random or value is np.random or (value is np and "random" in names):
        return True
    return isinstance(getattr(value, "__self__", value), _GENERATORS)


def _can_guess(rules: Declared) -> bool:
    """A guessing game may have a helper of that name, with other arguments."""
    guess = getattr(rules, "guess", None)
    return inspect.ismethod(guess) and len(inspect.signature(guess).parameters) == 3


def simplified(value: Any) -> Any:
    """The nearest thing that numba can use: a list of numbers is an array, for one."""
    if isinstance(value, Dispatcher):  # compiled again, with its indices checked
        return value.py_func
    if type(value) is list and all(isinstance(item, str) for item in value):
        return tuple(value)
    if type(value) is tuple:
        return tuple(map(simplified, value))
    if type(value) in (list, range):
        try:
            array = np.array(value)
        except ValueError:  # its rows differ in length
            return tuple(map(simplified, value))
        return array.view(Listed) if array.dtype.kind in "biuf" else value
    return np.require(value, requirements="C") if type(value) is np.ndarray else value


class Program:
    def __init__(self, rules: Declared) -> None:
        self.state_dtype, self.can_guess = rules.state_dtype, _can_guess(rules)
        self.methods: dict[str, FunctionType] = {}
        self.stored: dict[str, tuple[Any, int]] = {}  # attributes in the block: type, first word
        self.constants: dict[str, Any] = {}  # the other attributes
        self.values: dict[str, Any] = {}  # of the stored ones
        self.is_cacheable = True  # unless it reaches a value whose changes cannot be seen
        self.draws: list[str] = []  # what reaches a generator of random numbers
        self.imports: list[ModuleSpec | None] = []  # of the modules that it reaches
        self._rules, self._hash = rules, hashlib.sha256(sys.version.encode())
        self._functions: list[FunctionType] = []
        methods = [name for name in METHODS if name != "guess" or self.can_guess]
        self._wanted, self._words = [*methods, *_SIZES], list[int]()
        self._record(self.state_dtype.__name__, self.can_guess)
        taken = set()
        for name in self._wanted:  # which grows
            if name not in taken and inspect.getattr_static(rules, name, self) is not self:
                self._take_attribute(name)
            taken.add(name)
        self.block = np.array(self._words, np.int64)
        self.fingerprint = self._hash.hexdigest()[:24]

    def _record(self, *facts: Any) -> None:
        self._hash.update(repr(facts).encode())

    def _take_attribute(self, name: str) -> None:
        value = simplified(getattr(self._rules, name))
        self._record("attribute", name)
        if _is_random(value, []):
            self.draws.append(f"self.{name}")
        if inspect.ismethod(value) and value.__self__ is self._rules:
            self.methods[name] = simplified(value.__func__)
            self._take(self.methods[name], [])
        elif (kind := stored_type(value)) is not None:
            self.stored[name], self.values[name] = (kind, len(self._words)), value
            self._words += words_of(value)
            self._record(str(kind), getattr(value, "_fields", ()))
        else:
            self.constants[name] = value
            self._take(value, [])
            self.is_cacheable &= is_library(value) or not is_namespace(value)

    def _take(self, value: Any, names: list[str]) -> None:
        """Of a namespace, only the `names` that its user mentions are followed."""
        value = simplified(value)
        self._record(type(value).__name__)
        if is_library(value):
            self._record(getattr(value, "__module__", None), value.__name__)
        elif isinstance(value, FunctionType):
            self._take_function(value)
        elif is_namespace(value):
            self.is_cacheable &= not _has_instances(value)
            self.imports.append(vars(value).get("__spec__"))
            for name in names:
                for member in members(value, name):
                    self._record(name)
                    self._take(member, [other for other in names if other != name])
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self._record(value.dtype, value.shape)
            self._hash.update(value.tobytes())
        elif isinstance(value, tuple | list | set | frozenset | dict):
            self._record(len(value), getattr(value, "_fields", ()))
            for item in value.items() if isinstance(value, dict) else value:
                self._take(item, names)
        elif isinstance(value, enum.Enum | enum.EnumType):
            kind: Any = value if isinstance(value, enum.EnumType) else type(value)
            self._record(value, [(name, each.value) for name, each in kind.__members__.items()])
        elif isinstance(value, type):  # of exceptions or named tuples
            self._record(value.__name__, getattr(value, "_fields", ()))
            self._take(getattr(value, "_field_defaults", None), names)
        elif isinstance(value, slice | np.dtype):
            self._record(value)
        elif value is None or isinstance(value, int | float | complex | str | bytes | np.generic):
            self._record(value.item() if isinstance(value, np.generic) else value)
        else:
            self.is_cacheable = False

    def _take_function(self, function: FunctionType) -> None:
        if function in self._functions:
            self._record(self._functions.index(function))
            return
        self._functions.append(function)
        self.imports.append(function.__globals__.get("__spec__"))
        names = names_in(function)
        self._wanted += names
        for code in codes_in(function.__code__):
            self.is_cacheable &= dis.opmap["IMPORT_NAME"] not in code.co_code[::2]
            constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
            self._record(code.co_code, code.co_exceptiontable, constants, code.co_names)
            self._record(code.co_varnames, code.co_argcount, code.co_kwonlyargcount, code.co_flags)
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).items()]
        for name, value in (*globals_of(function).items(), *enumerate([*cells, *defaults])):
            self._record(name)
            self._take(value, names)
            if _is_random(value, names):
                self.draws.append(function.__qualname__)
