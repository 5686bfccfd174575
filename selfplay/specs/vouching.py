"""Learners and networks that the user has named for a whole command, as `--learner` does."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from selfplay.errors import SpecError
from selfplay.notation import parse_spec
from selfplay.specs.imports import load_code, names_code


def load_named(given: Any) -> Any:
    """The learner's class or network's factory that the user gives for a saved agent."""
    spec = parse_spec(given)
    if not names_code(spec) or spec.options:
        raise SpecError(
            f"name a saved agent's code as module:name, with no options, which it has saved; "
            f"not {str(spec)!r}"
        )
    return load_code(spec)


def _last_part(name: str) -> str:
    return re.split("[:.]", name)[-1]


class _Vouched:
    def __init__(self, names: Sequence[str]) -> None:
        self._code = {name: load_named(name) for name in names}
        self._stands_for: dict[str, str] = {}

    def find(self, recorded: str) -> Any:
        """Code may have moved, but it never stands in for two different things."""
        alike = [name for name in self._code if _last_part(name) == _last_part(recorded)]
        names = [recorded] if recorded in self._code else alike or list(self._code)
        if len(names) == 1 and self._stands_for.setdefault(names[0], recorded) == recorded:
            return self._code[names[0]]
        return None


_VOUCHED: ContextVar[_Vouched | None] = ContextVar("vouched", default=None)


@contextmanager
def vouching_for(names: Sequence[str]) -> Iterator[None]:
    token = _VOUCHED.set(_Vouched(names))
    try:
        yield
    finally:
        _VOUCHED.reset(token)


def vouched(recorded: str) -> Any:
    """The code for what a file calls this, or None. The file's own name is never imported."""
    current = _VOUCHED.get()
    return current and current.find(recorded)
