"""Functions and methods compiled for the one signature that their annotations give."""

import functools
import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any, TypeVar, cast, get_type_hints

import numba

from selfplay_envs.native.annotations import ObjectType, numba_type
from selfplay_envs.native.cache import KernelCache, fingerprint
from selfplay_envs.native.pipeline import KernelCompiler

F = TypeVar("F", bound=Callable[..., Any])


class Kernel:
    """Callable from Python and from other kernels. Compiles, or loads from disk, on first use."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        is_virtual: bool = False,
        is_interpreted: bool = False,
        is_inline: bool = False,
    ) -> None:
        self.function = function
        self.name = function.__name__
        self.owner: Any = None
        self.is_virtual = is_virtual
        self.is_interpreted = is_interpreted
        self.is_inline = is_inline
        # Read now, since the files may be edited before first use. A script cannot be cached.
        module = function.__module__
        self._source = None if module == "__main__" else fingerprint(module)
        functools.update_wrapper(self, function)

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner = owner

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else MethodType(self._entry, instance)

    def __call__(self, *arguments: Any) -> Any:
        return self._entry(*arguments)

    @functools.cached_property
    def signature(self) -> Any:
        scope = {self.owner.__name__: self.owner} if self.owner else None
        hints = get_type_hints(self.function, localns=scope, include_extras=True)
        arguments = [
            ObjectType(self.owner) if name == "self" else numba_type(hints[name])
            for name in inspect.signature(self.function).parameters
        ]
        return numba.core.typing.signature(numba_type(hints["return"]), *arguments)

    def _compile(self, for_python: bool) -> Any:
        """Most are only called by other kernels, and a way in from Python is slow to compile."""
        # Kernels borrow all their memory from Python, so reference counts would only cost time.
        dispatcher = numba.njit(
            _nrt=False,
            error_model="numpy",
            no_cfunc_wrapper=True,
            no_cpython_wrapper=not for_python,
            forceinline=self.is_inline,
            pipeline_class=KernelCompiler,
        )(self.function)
        if self._source:
            dispatcher._cache = KernelCache(self.function, f"{self._source} {for_python}")
        dispatcher.compile(self.signature)
        dispatcher.disable_compile()
        return dispatcher

    @functools.cached_property
    def compiled(self) -> Any:
        return self._compile(for_python=False).overloads[self.signature.args]

    @functools.cached_property
    def address(self) -> int:
        compiled = self.compiled
        return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))

    @functools.cached_property
    def _entry(self) -> Callable[..., Any]:
        if self.is_interpreted:
            return self.function
        dispatcher = self._compile(for_python=True)
        # The dispatcher checks the dtype and layout of arrays; without any, skip its cost.
        if any(isinstance(argument, numba.types.Array) for argument in self.signature.args):
            return dispatcher
        return dispatcher.overloads[self.signature.args].entry_point


def kernel(function: F) -> F:
    """Compile a function or method. On a subclass it overrides a `virtual` method."""
    return cast(F, Kernel(function))


def inline(function: F) -> F:
    """A small, hot kernel whose body is always copied into its callers."""
    return cast(F, Kernel(function, is_inline=True))


def virtual(function: F) -> F:
    """A method called through the object's method table: it can be overridden, and can recurse."""
    return cast(F, Kernel(function, is_virtual=True))


def interpreted(function: F) -> F:
    """A plain Python method that kernels may call. It takes and returns no arrays."""
    return cast(F, Kernel(function, is_interpreted=True))
