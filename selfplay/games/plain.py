"""An observation's enums, sets and records, as the numbers, text and containers behind them."""

import dataclasses
import datetime
from collections import deque
from collections.abc import Mapping, Set
from enum import Enum
from numbers import Number
from types import SimpleNamespace
from typing import Any

import numpy as np

from selfplay.errors import GameError


def plain_values(value: Any) -> Any:
    """Made only of arrays, numbers, text and None, in dicts, tuples and lists."""
    if isinstance(value, np.ndarray | np.generic):
        return plain_values(value.tolist()) if value.dtype.hasobject else value
    if isinstance(value, str):
        return str(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, int | float | str) else value.name
    if isinstance(value, Mapping):
        if _can_sort(value):
            return {_name(name): plain_values(item) for name, item in value.items()}
        return sorted(map(plain_values, value.items()), key=repr)
    if isinstance(value, tuple):
        return tuple(map(plain_values, value))
    if isinstance(value, list | deque | range | bytes | bytearray):
        return list(map(plain_values, value))
    if isinstance(value, Set):
        return sorted(map(plain_values, value), key=repr)
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: plain_values(getattr(value, name)) for name in names}
    if isinstance(value, SimpleNamespace):
        return plain_values(vars(value))
    if isinstance(value, Number | datetime.date | datetime.timedelta):
        return str(value)
    raise GameError(
        "an observation must be made of arrays, numbers, text and enums, in dicts, lists, sets or "
        f"dataclasses; this one holds a value of type {type(value).__name__}"
    )


def _name(name: Any) -> Any:
    """A name keeps its place in the order, which a text enum has by its value."""
    return name.value if isinstance(name, Enum) and isinstance(name, str) else plain_values(name)


def _can_sort(mapping: Mapping[Any, Any]) -> bool:
    try:
        sorted(mapping)
    except TypeError:
        return False
    return True
