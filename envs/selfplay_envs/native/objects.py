"""Objects whose annotated fields live in one block of memory that Python and kernels share.

word 0   the Python object that owns the block
word 1   the method table of its class
word 2+  the fields, a base class's first: a number or an object takes one word, an array its
         address and its shape, a tuple of objects its address and its length
"""

import copy
import ctypes
import inspect
from functools import cache
from typing import Any, ClassVar, Self, get_origin, get_type_hints

import numpy as np
from numba import types

from selfplay_envs.native.annotations import ObjectsType, ObjectType, Span, numba_type
from selfplay_envs.native.kernels import Kernel

OWNER_WORD = 0
METHODS_WORD = 1


class _Field:
    words = 1

    def __init__(self, name: str, kind: Any, offset: int) -> None:
        self.name = name
        self.kind = kind
        self.offset = offset


class _Number(_Field):
    def __init__(self, name: str, kind: Any, offset: int) -> None:
        super().__init__(name, kind, offset)
        self.view = "_floats" if kind == types.float64 else "_ints"

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self
        value = instance.__dict__[self.view][self.offset]
        return bool(value) if self.kind is types.boolean else value

    def __set__(self, instance: Any, value: Any) -> None:
        instance.__dict__[self.view][self.offset] = value


# With no __get__, reading one of these finds the object that __set__ keeps alive in __dict__.
class _Array(_Field):
    def __init__(self, name: str, kind: Any, offset: int) -> None:
        super().__init__(name, kind, offset)
        self.words = 1 + kind.ndim
        self.dtype = np.dtype(kind.dtype.name)

    def __set__(self, instance: Any, array: np.ndarray) -> None:
        if (array.dtype, array.ndim) != (self.dtype, self.kind.ndim) or not array.flags.carray:
            raise TypeError(f"{self.name} must be a writable, contiguous {self.kind}")
        instance.__dict__[self.name] = array
        for word, value in enumerate((array.ctypes.data, *array.shape), self.offset):
            instance._ints[word] = value


class _Object(_Field):
    def __set__(self, instance: Any, value: "Native") -> None:
        if not isinstance(value, self.kind.cls):
            raise TypeError(f"{self.name} must be a {self.kind}")
        instance.__dict__[self.name] = value
        instance._ints[self.offset] = value._address


class _Objects(_Field):
    words = 2

    def __set__(self, instance: Any, values: tuple["Native", ...]) -> None:
        values = tuple(values)
        if not all(isinstance(value, self.kind.item.cls) for value in values):
            raise TypeError(f"each of {self.name} must be a {self.kind.item}")
        addresses = np.array([value._address for value in values], np.int64)
        instance.__dict__[self.name] = values
        instance._pinned[self.name] = addresses
        instance._ints[self.offset] = addresses.ctypes.data
        instance._ints[self.offset + 1] = len(addresses)


_FIELD_CLASSES = {Span: _Array, ObjectType: _Object, ObjectsType: _Objects}
_BOOKKEEPING = {"_ints", "_floats", "_address", "_pinned"}


def _narrows(kind: Any, inherited: Any) -> bool:
    if isinstance(kind, ObjectsType) and isinstance(inherited, ObjectsType):
        kind, inherited = kind.item, inherited.item
    if isinstance(kind, ObjectType) and isinstance(inherited, ObjectType):
        return issubclass(kind.cls, inherited.cls)
    return bool(kind == inherited)


@cache
def _method_table(kind: ObjectType) -> ctypes.Array[ctypes.c_int64]:
    for name in kind.cls._virtuals:
        _check_override(kind.cls, name)
    addresses = [getattr(kind.cls, name).address for name in kind.cls._virtuals]
    return (ctypes.c_int64 * len(addresses))(*addresses)


def _check_override(cls: type, name: str) -> None:
    """Not when the class is defined, since annotations may name classes that come later."""
    versions = [vars(base)[name] for base in cls.__mro__ if name in vars(base)]
    own, declared = versions[0].signature, versions[-1].signature
    if (own.args[1:], own.return_type) != (declared.args[1:], declared.return_type):
        raise TypeError(
            f"{cls.__name__}.{name} must take and return the same types as "
            f"{versions[-1].__qualname__}: {declared.args[1:]} -> {declared.return_type}"
        )


class _View:
    """Copies and pickles as a view of its base's copy. NumPy would give it memory of its own."""

    def __init__(self, view: Any) -> None:
        offset = view.ctypes.data - view.base.ctypes.data
        self._arguments = view.shape, view.dtype, view.base, offset, view.strides

    def __reduce__(self) -> tuple[Any, ...]:
        return np.ndarray, self._arguments


def _keeping_views(value: Any) -> Any:
    if type(value) is not np.ndarray or type(value.base) is not np.ndarray:
        return value
    is_plain = value.base.flags.carray and not value.dtype.hasobject
    return _View(value) if value.size and is_plain else value


class Native:
    """Base of every compiled class. Attributes with no class-level annotation are Python's alone.

    Numbers start at zero. Kernels may assign to numbers and into arrays; only Python may replace
    an array or an object. In a deep copy or a pickle, an attribute that is a view of another array
    still shares its memory.
    """

    _fields: ClassVar[dict[str, _Field]] = {}
    _virtuals: ClassVar[tuple[str, ...]] = ()
    _size: ClassVar[int] = 2
    _numba_type_: ClassVar[ObjectType]
    _address: int

    def __init_subclass__(cls) -> None:
        cls._numba_type_ = ObjectType(cls)
        cls._fields = dict(cls._fields)
        hints = get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
        for name in inspect.get_annotations(cls):
            if get_origin(hints[name]) is not ClassVar:
                cls._add_field(name, numba_type(hints[name]))
        for name, member in list(vars(cls).items()):
            if name in cls._virtuals:
                if not isinstance(member, Kernel) or member.is_interpreted:
                    raise TypeError(f"{cls.__name__}.{name} overrides a virtual: make it a kernel")
            elif isinstance(member, Kernel) and member.is_virtual:
                cls._virtuals += (name,)

    @classmethod
    def _add_field(cls, name: str, kind: Any) -> None:
        # Annotating an inherited object field again narrows its class.
        inherited = cls._fields.get(name)
        if inherited and not _narrows(kind, inherited.kind):
            raise TypeError(f"{cls.__name__}.{name} must be a {inherited.kind}, as in its base")
        offset = inherited.offset if inherited else cls._size
        field = _FIELD_CLASSES.get(type(kind), _Number)(name, kind, offset)
        cls._fields[name] = field
        cls._size = max(cls._size, offset + field.words)
        setattr(cls, name, field)

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        self = super().__new__(cls)
        memory, methods = bytearray(8 * cls._size), _method_table(cls._numba_type_)
        ints = memoryview(memory).cast("q")
        ints[OWNER_WORD], ints[METHODS_WORD] = id(self), ctypes.addressof(methods)
        self.__dict__.update(
            _ints=ints,
            _floats=memoryview(memory).cast("d"),
            _address=ctypes.addressof(ctypes.c_char.from_buffer(memory)),
            _pinned={"_methods": methods},  # threads that race may each have made a table
        )
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle's oldest protocols would otherwise skip __new__.
        return _blank, (type(self),), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        numbers = [name for name, field in self._fields.items() if isinstance(field, _Number)]
        names = [*numbers, *(name for name in self.__dict__ if name not in _BOOKKEEPING)]
        return {name: _keeping_views(getattr(self, name)) for name in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            # A shallow copy is handed the state as it is.
            setattr(self, name, copy.copy(value) if isinstance(value, _View) else value)


def _blank(cls: type[Native]) -> Native:
    return cls.__new__(cls)
