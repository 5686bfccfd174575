"""JSON and arrays in one `.npz` file, which is checked before any memory is taken for it."""

import io
import json
import math
import tokenize
import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.lib import format as npy

from selfplay.arrays import Arrays
from selfplay.errors import LimitError, StorageError
from selfplay.runtime.storage.migrations import migrated

FORMAT = 3
_META = "meta"
_GREATEST_DEFLATE_RATIO = 1032
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
    *(EOFError, LookupError, OSError, RuntimeError, SyntaxError, TypeError, ValueError),
)


def check_format(meta: Any, kind: str, label: str) -> None:
    if (
        not isinstance(meta, dict)
        or meta.get("kind") != kind
        or type(meta.get("format")) is not int
    ):
        raise StorageError(f"{label} is not a selfplay {kind}")
    if meta["format"] > FORMAT:
        raise StorageError(
            f"{label} has format {meta['format']}, and this release reads up to {FORMAT}; "
            "upgrade selfplay-league"
        )


def pack(kind: str, meta: dict[str, Any], arrays: Arrays) -> bytes:
    text = json.dumps({"format": FORMAT, "kind": kind, **meta})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in {_META: np.frombuffer(text.encode(), np.uint8), **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array, order="C"), allow_pickle=False)
    return buffer.getvalue()


def unpack(
    content: bytes, kind: str, label: str, limit_mb: float = math.inf, with_arrays: bool = True
) -> tuple[dict[str, Any], Arrays]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_total(archive, len(content), label, limit_mb)
            meta = json.loads(_read(archive, f"{_META}.npy").tobytes())
            check_format(meta, kind, label)
            if not with_arrays and meta["format"] == FORMAT:  # a migration may need them
                return meta, {}
            names = [name for name in archive.namelist() if name != f"{_META}.npy"]
            arrays = {name.removesuffix(".npy"): _read(archive, name) for name in names}
            return migrated(meta, arrays)
    except _DAMAGE:
        raise StorageError(
            f"{label} is not a selfplay {kind}, or is cut short or damaged"
        ) from None


def _check_total(archive: zipfile.ZipFile, size: int, label: str, limit_mb: float) -> None:
    claimed = sum(member.file_size for member in archive.infolist())
    if claimed > size * _GREATEST_DEFLATE_RATIO:
        raise StorageError(f"{label} is damaged: it claims {claimed:,} bytes, and has {size:,}")
    if claimed > limit_mb * 2**20:
        raise LimitError(
            f"{label} would take {claimed >> 20:,} MB, over the limit of {limit_mb:,}; "
            "raise limits.table_mb"
        )


def _read(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        if npy.read_magic(member) != (1, 0):
            raise ValueError("not an array as `pack` writes it")
        shape, _, dtype = npy.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise ValueError("an array claims more than its member holds")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
