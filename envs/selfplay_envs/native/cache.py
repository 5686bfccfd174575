"""A disk cache for kernels that goes stale when anything they import changes."""

import hashlib
import multiprocessing
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import config
from numba.core.caching import FunctionCache, IndexDataCacheFile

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


@cache
def _announce() -> None:
    if multiprocessing.parent_process() is None:
        print("Compiling selfplay's kernels. They are cached for next time.", file=sys.stderr)


class KernelCache(FunctionCache):
    """numba's own cache watches one file, but a kernel bakes in callees and layouts from others."""

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        super().__init__(function)
        # In the name too, or a process could read a new index beside code that is not yet replaced.
        name = f"{self._impl.filename_base}.{source[:12]}" + ".checked" * bool(config.BOUNDSCHECK)
        self._cache_file = IndexDataCacheFile(self._cache_path, name, source)

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _announce()
        return compiled
