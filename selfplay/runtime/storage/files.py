"""Writes that either happen whole or not at all."""

import glob
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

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


@contextmanager
def atomic_file(path: Path, shared: bool = False) -> Iterator[BinaryIO]:
    """`shared` is for a file that another process may be writing at the same time."""
    partial = path.with_name(f"{path.name}{f'.{uuid.uuid4().hex}' if shared else ''}{PARTIAL}")
    with storage_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, shared: bool = False) -> None:
    with atomic_file(path, shared) as file:
        file.write(content)


def remove(path: Path) -> None:
    """A file or a folder, if it is there."""
    with storage_errors("remove", path):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_bytes(path: Path) -> bytes:
    with storage_errors("read", path):
        return path.read_bytes()


def read_if_there(path: Path) -> bytes | None:
    """In one step, since a run that is under way may add or remove the file between two."""
    with storage_errors("read", path):
        try:
            return path.read_bytes()
        except FileNotFoundError:
            return None


def matching(folder: Path, pattern: str) -> list[Path]:
    # Path.glob fails if a folder is removed while it looks.
    return sorted(folder / name for name in glob.glob(pattern, root_dir=folder))  # noqa: PTH207
