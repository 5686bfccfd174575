"""The annotations that compiled code may use, and the numba type of each."""

from typing import Annotated, Any, get_args, get_origin

import numpy as np
from numba import types
from numba.core.typeconv import Conversion
from numpy.typing import NDArray


class Span(types.Array):
    """A contiguous array, indexed as in C: an integer index never counts from the end."""

    def __init__(self, dtype: Any, ndim: int = 1) -> None:
        super().__init__(dtype, ndim, "C", name=f"span({dtype}, {ndim}d)")

    @property
    def key(self) -> Any:
        return "span", self.dtype, self.ndim

    def copy(self, *arguments: Any, **changes: Any) -> Any:
        array = super().copy(*arguments, **changes)
        return Span(array.dtype, array.ndim) if array.layout == "C" else array

    def unify(self, context: Any, other: Any) -> Any:
        return self if self.can_convert_from(context, other) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == types.Array(self.dtype, self.ndim, "C") else None


Bytes = Annotated[NDArray[np.int8], Span(types.int8)]
ByteGrid = Annotated[NDArray[np.int8], Span(types.int8, 2)]
SmallInts = Annotated[NDArray[np.int32], Span(types.int32)]
Ints = Annotated[NDArray[np.int64], Span(types.int64)]
IntGrid = Annotated[NDArray[np.int64], Span(types.int64, 2)]
Singles = Annotated[NDArray[np.float32], Span(types.float32)]
SingleGrid = Annotated[NDArray[np.float32], Span(types.float32, 2)]
Floats = Annotated[NDArray[np.float64], Span(types.float64)]
FloatGrid = Annotated[NDArray[np.float64], Span(types.float64, 2)]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, type(None): types.none}


class ObjectType(types.Type):
    """A borrowed pointer to the memory of a `Native` object."""

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        super().__init__(f"{cls.__module__}.{cls.__qualname__}")

    def can_convert_to(self, context: Any, other: Any) -> Any:
        if isinstance(other, ObjectType) and issubclass(self.cls, other.cls):
            return Conversion.safe
        return None


class ObjectsType(types.Type):
    """A borrowed run of such pointers, from a field annotated `tuple[Class, ...]`."""

    def __init__(self, item: ObjectType) -> None:
        self.item = item
        super().__init__(f"{item.name}[]")


def numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    arguments = get_args(annotation)
    if get_origin(annotation) is Annotated:
        return arguments[1]
    if get_origin(annotation) is tuple:
        if arguments[-1] is Ellipsis:
            return ObjectsType(ObjectType(arguments[0]))
        return types.Tuple([numba_type(argument) for argument in arguments])
    if hasattr(annotation, "_fields"):
        return ObjectType(annotation)
    raise TypeError(f"compiled code cannot hold a {annotation!r}")
