"""The annotations that compiled code may use, and the numba type of each."""

from typing import Annotated, Any, get_args, get_origin

import numpy as np
from numba import types
from numba.core.typeconv import Conversion
from numpy.typing import NDArray

Bytes = Annotated[NDArray[np.int8], types.int8[::1]]
SmallInts = Annotated[NDArray[np.int32], types.int32[::1]]
Ints = Annotated[NDArray[np.int64], types.int64[::1]]
IntGrid = Annotated[NDArray[np.int64], types.int64[:, ::1]]
Singles = Annotated[NDArray[np.float32], types.float32[::1]]
Floats = Annotated[NDArray[np.float64], types.float64[::1]]
FloatGrid = Annotated[NDArray[np.float64], types.float64[:, ::1]]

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
