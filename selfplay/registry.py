"""Names for the interchangeable parts of the framework, imported only when asked for."""

from collections.abc import Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

from selfplay.errors import SpecError, unknown

_resolved = cache(resolve_name)


class Registry(Mapping[str, Any]):
    def __init__(self, kind: str, package: str, /, **entries: str) -> None:
        """Each entry is `module:attribute`, with the module inside `package`."""
        self.kind = kind
        self._paths = {name: f"{package}.{entry}" for name, entry in entries.items()}

    def __getitem__(self, name: str) -> Any:
        return _resolved(self._paths[name])

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def find(self, name: str) -> Any:
        if name not in self:
            raise SpecError(unknown(self.kind, name, self))
        return self[name]
