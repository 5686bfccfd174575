"""Compiled classes: plain annotated Python that numba turns into structs and method tables.

docs/architecture.md says why, and lists the rules for writing a kernel.
"""

import selfplay_envs.native.lowering  # noqa: F401  (teaches numba our types)
from selfplay_envs.native.annotations import (
    ByteGrid,
    Bytes,
    FloatGrid,
    Floats,
    IntGrid,
    Ints,
    SingleGrid,
    Singles,
    SmallInts,
)
from selfplay_envs.native.kernels import inline, interpreted, kernel, virtual
from selfplay_envs.native.objects import Native

__all__ = [
    "ByteGrid",
    "Bytes",
    "FloatGrid",
    "Floats",
    "IntGrid",
    "Ints",
    "Native",
    "SingleGrid",
    "Singles",
    "SmallInts",
    "inline",
    "interpreted",
    "kernel",
    "virtual",
]
