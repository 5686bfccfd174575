"""What `self` is in a user's compiled methods: the address of a block of words.

A number takes one word, an array its address and shape, and a tuple its items in turn. Only their
types are compiled in, so one compilation serves a board of any size.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.core.typing import templates
from numba.extending import intrinsic, models, register_model

from selfplay_envs.native.spans import WORD
from selfplay_envs.plain.lists import Listed


def stored_type(value: Any) -> Any:
    """The type that an attribute has in the block, or None if it cannot go there."""
    if isinstance(value, bool | np.bool_):
        return types.boolean
    if isinstance(value, np.uint64):
        return types.uint64
    if isinstance(value, int | np.integer):
        return types.int64 if -(2**63) <= value < 2**63 else None
    if isinstance(value, float | np.floating):
        return types.float64
    if type(value) is Listed:
        return numba.typeof(value)
    if type(value) is np.ndarray and value.ndim and value.dtype.kind in "biuf":
        return types.Array(numba.from_dtype(value.dtype), value.ndim, "C", readonly=True)
    if isinstance(value, tuple):
        items = [stored_type(item) for item in value]
        return None if None in items else types.BaseTuple.from_types(items, type(value))
    return None


def words_of(value: Any) -> Iterator[int]:
    """The caller keeps any array alive."""
    if isinstance(value, tuple):
        for item in value:
            yield from words_of(item)
    elif isinstance(value, np.ndarray):
        yield from (value.ctypes.data, *value.shape)
    elif isinstance(value, float | np.floating):
        yield int(np.float64(value).view(np.int64))
    else:
        yield int(np.array(value).astype(np.int64))


class SelfType(types.Type):
    def __init__(
        self,
        name: str,
        stored: dict[str, tuple[Any, int]],  # the type and the first word
        constants: dict[str, Any],
        methods: dict[str, Any],
    ) -> None:
        self.stored, self.constants, self.methods = stored, constants, methods
        self.unfinished: list[str] = []  # the methods that are being compiled, outermost first
        super().__init__(name)

    @property
    def key(self) -> Any:
        return id(self)


register_model(SelfType)(models.OpaqueModel)


def object_at(kind: types.Type) -> Any:
    """A function for compiled code, from a block's address to the object of this type."""

    @intrinsic
    def convert(typing: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], cgutils.voidptr_t)

        return kind(types.int64), generate

    return convert


@cache
def _method_template(kind: SelfType, name: str) -> type:
    method = types.Dispatcher(kind.methods[name])

    class Call(templates.AbstractTemplate):
        key = kind, name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            if name in kind.unfinished:
                raise numba.TypingError(f"{name} calls itself; use a loop with a list")
            kind.unfinished.append(name)
            try:
                return method.get_call_type(self.context, (kind, *arguments), keywords).as_method()
            finally:
                kind.unfinished.pop()

    @imputils.lower_builtin(Call.key, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        function = context.get_function(method, call)
        context.add_linking_libs(getattr(function, "libs", ()))
        return function(builder, arguments)

    return Call


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = SelfType

    def generic_resolve(self, kind: SelfType, name: str) -> Any:
        if name in kind.stored:
            return kind.stored[name][0]
        if name in kind.methods:
            return types.BoundFunction(_method_template(kind, name), kind)
        if name not in kind.constants:
            return None
        try:
            return self.context.resolve_value_type(kind.constants[name])
        except ValueError:
            held = type(kind.constants[name]).__name__
            raise numba.TypingError(f"self.{name} is a {held}, not a number or an array") from None


def _load(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [_load(context, builder, item, words) for item in kind]
        return context.make_tuple(builder, kind, items)
    word = next(words)
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder)
        shape = [next(words) for _ in range(kind.ndim)]
        strides = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
        for side in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], side))
        data = builder.inttoptr(word, array.data.type)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()
    if kind == types.float64:
        return builder.bitcast(word, ir.DoubleType())
    return builder.trunc(word, ir.IntType(1)) if kind == types.boolean else word


@imputils.lower_getattr_generic(SelfType)
def _read(context: Any, builder: Any, kind: SelfType, block: Any, name: str) -> Any:
    if name in kind.constants:
        value = kind.constants[name]
        held = context.typing_context.resolve_value_type(value)
        return context.get_constant_generic(builder, held, value)
    held, first = kind.stored[name]
    words = builder.bitcast(block, WORD.as_pointer())
    loads = (builder.load(builder.gep(words, [WORD(word)])) for word in range(first, 2**31))
    return _load(context, builder, held, loads)
