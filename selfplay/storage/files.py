"""Writes that either happen whole or not at all."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selfplay.errors import SpecError, StorageError

PARTIAL = ".partial"


def as_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise SpecError(f"expected a path, not {given!r}")
    # Unlike Path.expanduser, this leaves an unknown ~name as it is.
    return Path(os.path.expanduser(given))  # noqa: PTH111


@contextmanager
def storage_errors(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot {verb} {path}: {error.strerror or error}") from None


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + PARTIAL)
    with storage_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_bytes(path: Path) -> bytes:
    with storage_errors("read", path):
        return path.read_bytes()
