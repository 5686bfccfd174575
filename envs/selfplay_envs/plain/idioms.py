"""Teaches numba some everyday Python, for want of which a whole game would run uncompiled."""

from typing import Any

from numba import types
from numba.extending import overload


@overload(float)
def _float_of_bool(value: Any) -> Any:
    def convert(value: Any) -> float:
        return 1.0 if value else 0.0

    return convert if isinstance(value, types.Boolean) else None


@overload(any)
def _any(items: Any) -> Any:
    def find(items: Any) -> bool:
        for item in items:  # noqa: SIM110
            if item:
                return True
        return False

    return find


@overload(all)
def _all(items: Any) -> Any:
    def find(items: Any) -> bool:
        for item in items:  # noqa: SIM110
            if not item:
                return False
        return True

    return find
