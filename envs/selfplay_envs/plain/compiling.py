"""Compiles a `Program` into one function that kernels call by its address."""

import linecache
import math
import re
import uuid
import warnings
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaWarning

import selfplay_envs.plain.idioms  # noqa: F401
from selfplay_envs.native.annotations import ObjectType
from selfplay_envs.native.cache import KernelCache, fingerprint
from selfplay_envs.plain.attributes import SelfType, object_at
from selfplay_envs.plain.lists import RulesCompiler
from selfplay_envs.plain.luck import Luck
from selfplay_envs.plain.memory import ENTRY, address_of, cleared, copy_bytes, differ, pointer
from selfplay_envs.plain.program import (
    Program,
    globals_of,
    is_library,
    is_namespace,
    members,
    names_in,
    simplified,
)

START, MOVER, LEGAL, CHANCES, PLAY, SCORE, OBSERVE, GUESS = range(8)

_SOURCE = fingerprint(__name__)
_UNCHECKED = {"flat", "ctypes", "as_strided", "carray", "farray"}  # numba checks no index of these
_PLACE = re.compile(r'File "(.+?)", line (\d+)|\((?P<file>.+?):(?P<line>\d+)\)|at (\S+) \((\d+)\)')
_PREAMBLES = "Failed in", "- Resolution failure"
_REWORDINGS = {
    r"No implementation of function Function\(<[\w -]*?'?(\w+)(?:'| at .*)?>\) found.*": (
        r"numba has no \1 for these types"
    ),
    r".*yield in a closure.*": "numba has no generator expressions; write [...] or a loop",
    r".*(?:class '|reflected )(dict|set)\b.*": r"numba has no constant \1s; use tuples or arrays",
}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")

_luck_at, _LUCK_WORDS = object_at(ObjectType(Luck)), Luck._size
# Each game's copy of `_entry` has its own of these.
_self_at: Any = None
_state_dtype: Any = None
_can_guess = False


def _entry(block: int, method: int, address: int, argument: int, out: int) -> float:
    """Call one method. For `guess`, the array at `out` arrives with a seed as its first word."""
    rules = _self_at(block)
    # A copy, so that no method can damage the caller's state.
    size = rules.state_size
    own = address_of(cleared(size, np.int64))
    copy_bytes(address, own, 8 * size)
    state = numba.carray(pointer(own), size, _state_dtype)
    result = 0.0
    if method == MOVER:
        result = rules.mover(state) + 0.0
    elif method == SCORE:
        result = rules.score(state, argument) + 0.0
    elif method == LEGAL:
        rules.legal(state, numba.carray(pointer(out), rules.actions, np.bool_))
    elif method == CHANCES:
        rules.chances(state, numba.carray(pointer(out), rules.chance_outcomes, np.float64))
    elif method == OBSERVE:
        planes = numba.carray(pointer(out), rules.observation_shape, np.float32)
        rules.observe(state, argument, planes)
    else:
        if method == START:
            rules.start(state)
        elif method == PLAY:
            rules.play(state, argument)
        elif _can_guess:
            random = _luck_at(address_of(cleared(_LUCK_WORDS, np.int64)))
            random.word = numba.carray(pointer(out), 1, np.int64)[0]
            rules.guess(state, argument, random)
        copy_bytes(own, out, 8 * size)
        return 0.0
    return math.nan if differ(address, own, 8 * size) else result


def place(file: str, line: int) -> str:
    source = linecache.getline(file, line).strip()
    return f"{file}, line {line}" + (f" ({source})" if source else "")


def place_of(function: Any) -> str:
    return place(function.__code__.co_filename, function.__code__.co_firstlineno)


class Uncompilable(Exception):
    """It says where and why."""


class _Translator:
    """Copies functions, so that their helpers are compiled too and the user's stay as they are."""

    def __init__(self, label: str) -> None:
        self.label, self.files = label, set[str]()
        self._done: dict[FunctionType, Any] = {}

    def value(self, value: Any, names: list[str]) -> Any:
        value = simplified(value)
        if is_library(value):
            return value
        if isinstance(value, FunctionType):
            return self._function(value)
        if type(value) is tuple:
            return tuple(self.value(item, names) for item in value)
        if not is_namespace(value):
            return value
        module = ModuleType(value.__name__)
        for name in (name for name in names if members(value, name)):
            member, others = members(value, name)[0], [other for other in names if other != name]
            # The name may be meant of another class, as where an override calls `Base.play`.
            if not self._is_unfinished(member):
                setattr(module, name, self.value(member, others))
        return module

    def _is_unfinished(self, value: Any) -> bool:
        return isinstance(value, FunctionType) and self._done.get(value, value) is None

    def _function(self, function: FunctionType) -> Any:
        if self._is_unfinished(function):  # compiled, a runaway would overflow the stack
            raise Uncompilable(f"{place_of(function)}: it calls itself; use a loop with a list")
        if function in self._done:
            return self._done[function]
        self._done[function], names, number = None, names_in(function), len(self._done)
        self.files.add(function.__code__.co_filename)
        if unchecked := _UNCHECKED.intersection(names):
            raise Uncompilable(f"{place_of(function)}: numba checks no index of .{min(unchecked)}")
        if "super" in names:
            raise Uncompilable(
                f"{place_of(function)}: numba has no super(); write Base.method(self, ...)"
            )
        scope = {name: self.value(value, names) for name, value in globals_of(function).items()}
        cells = [self.value(cell.cell_contents, names) for cell in function.__closure__ or ()]
        copy = self.copy(function, scope, number, tuple(map(CellType, cells)))
        copy.__defaults__ = self.value(function.__defaults__, names)
        copy.__kwdefaults__ = function.__kwdefaults__
        self._done[function] = _jit(copy)
        return self._done[function]

    def copy(self, function: Any, scope: dict[str, Any], number: int, cells: Any = None) -> Any:
        """In this module, so that loading it imports no other, under a name that no other has."""
        copy = FunctionType(function.__code__, scope | {"__name__": __name__}, closure=cells)
        copy.__qualname__ = f"{function.__name__}_{number}_{self.label}"
        return copy


def _jit(function: FunctionType) -> Any:
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(boundscheck=True, pipeline_class=RulesCompiler, **bare)(function)


def _explain(error: Exception, files: set[str]) -> str:
    """The innermost line of the user's in numba's long report, and its first complaint."""
    text = _COLOUR.sub("", str(error))
    found = ([part for part in match.groups() if part] for match in _PLACE.finditer(text))
    own = (
        (file, line) for named, line in found for file in files if file.endswith(named.lstrip("./"))
    )
    lines = (line.strip() for line in text.splitlines())
    cause = next((line for line in lines if line and not line.startswith(_PREAMBLES)), "")
    for pattern, plainly in _REWORDINGS.items():
        cause = re.sub(pattern, plainly, cause)
    file, line = next(own, (None, 0))
    return f"{place(file, int(line))}: {cause}" if file else cause or type(error).__name__


def _compile(program: Program) -> Any:
    label = program.fingerprint if program.is_cacheable else uuid.uuid4().hex
    translator = _Translator(label)
    methods = {name: translator.value(method, []) for name, method in program.methods.items()}
    constants = {name: translator.value(value, []) for name, value in program.constants.items()}
    kind = SelfType(f"Rules_{label}", program.stored, constants, methods)
    scope = globals() | {"_self_at": object_at(kind), "_state_dtype": program.state_dtype}
    scope["_can_guess"] = program.can_guess
    entry = translator.copy(_entry, scope, -1)
    dispatcher = _jit(entry)
    if program.is_cacheable:
        dispatcher._cache = KernelCache(entry, _SOURCE + np.__version__)
    try:
        with warnings.catch_warnings(action="ignore", category=NumbaWarning):
            dispatcher.compile(ENTRY)
    except Exception as error:  # numba fails with errors of many classes
        raise Uncompilable(_explain(error, translator.files)) from None
    return dispatcher.overloads[ENTRY.args]


_COMPILED: dict[str, Any] = {}  # kept for good, since models hold their addresses


def entry_address(program: Program) -> int:
    """From memory, the disk or the compiler. It may raise `Uncompilable`."""
    name = program.fingerprint if program.is_cacheable else uuid.uuid4().hex
    if name not in _COMPILED:
        _COMPILED[name] = _compile(program)
    compiled = _COMPILED[name]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
