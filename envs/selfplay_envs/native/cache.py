"""A disk cache for kernels that goes stale when anything they import changes."""

import hashlib
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import config
from numba.core import caching
from numba.core.runtime import rtsys

from selfplay_envs.errors import say_once

_OWN_IMPORT = re.compile(r"^(?:from|import) (selfplay[\w.]*)", re.MULTILINE)


@cache
def _source(module: str) -> str:
    return Path(sys.modules[module].__file__ or "").read_text(encoding="utf-8")


@cache
def fingerprint(module: str) -> str:
    """A hash of the module's source, and of all of ours that it imports, however indirectly."""
    reached = {module}
    pending = [module]
    while pending:
        named = set(_OWN_IMPORT.findall(_source(pending.pop())))
        imported = (named & sys.modules.keys()) - reached
        reached |= imported
        pending += imported
    return hashlib.sha256("".join(map(_source, sorted(reached))).encode()).hexdigest()


class _CheckedFile(caching.IndexDataCacheFile):
    """One file for a kernel, compressed for the checksum: damaged machine code would crash."""

    def _path(self, key: Any) -> Path:
        identity = repr((key, self._source_stamp, self._version, bool(config.BOUNDSCHECK)))
        digest = hashlib.sha256(identity.encode()).hexdigest()
        return Path(self._data_path(f"{Path(self._index_name).stem}.{digest[:16]}.nbc"))

    def load(self, key: Any) -> Any:
        try:
            return pickle.loads(zlib.decompress(self._path(key).read_bytes()))
        except OSError:
            say_once("Compiling selfplay's kernels, to cache them for next time.")
        except zlib.error:
            say_once("Compiling some of selfplay's kernels again, since their cache was damaged.")
        return None

    def save(self, key: Any, compiled: Any) -> None:
        with self._open_for_write(self._path(key)) as file:
            file.write(zlib.compress(self._dump(compiled), level=1))


class _ReadOnlyLocator(caching.InTreeCacheLocator):
    """Where nothing can be written, what was cached beside the source can still be read."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_ReadOnlyLocator":
        return cls(function, file)


class _Places(caching.CompileResultCacheImpl):
    _locator_classes = (
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        caching.UserWideCacheLocator,
        _ReadOnlyLocator,
    )


class KernelCache(caching.FunctionCache):
    """numba's own cache watches one file, but a kernel bakes in callees and layouts from others."""

    _impl_class = _Places

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFile(self._cache_path, self._impl.filename_base, source)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without numba's first step, a third of a second's imports that only compiling needs."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError as error:
            say_once(
                f"The kernels cannot be cached ({error.strerror}), so every process will compile "
                "them. Set NUMBA_CACHE_DIR to a writable folder with free space."
            )
