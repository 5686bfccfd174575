"""Specs: a name with options, as `"uct(simulations=9)"` or `{name = "uct", simulations = 9}`."""

import ast
import itertools
import os
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from selfplay.errors import SpecError
from selfplay.numerals import read_float

MAX_LENGTH = 100_000
_WORDS = {"true": True, "false": False}
_QUOTED = r""""(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?"""
# Text in quotes, which is left alone, or an option's bare value: PATH.npz or module:name.
_BARE_NAME = re.compile(_QUOTED + r"|(?<==)\s*([\w./-]+\.npz\b|[\w.]+:[\w.]+)")


@dataclass(frozen=True)
class Spec:
    """`target` is the Python object that was given in place of a name, if one was."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    target: Any = None

    def __str__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        return f"{self.name}({options})" if options else self.name

    def __repr__(self) -> str:
        return repr(str(self))

    def plain(self) -> str | dict[str, Any]:
        """The spec as TOML or JSON can hold it, with any Python object recorded by name."""
        options = {name: plain(value) for name, value in self.options.items()}
        return {"name": self.name, **options} if options else self.name

    def without(self, *names: str) -> "Spec":
        options = {name: value for name, value in self.options.items() if name not in names}
        return Spec(self.name, options, self.target)


def plain(value: Any) -> Any:
    if isinstance(value, Spec):
        return value.plain()
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    return parse_spec(value).plain()


def import_name(target: Any) -> str | None:
    """The `module:name` by which another process can import an object, if there is one."""
    if not hasattr(target, "__qualname__"):
        return None
    name = f"{getattr(target, '__module__', '')}:{target.__qualname__}"
    try:
        return name if not name.startswith("__main__:") and resolve_name(name) is target else None
    except (ImportError, AttributeError, ValueError):
        return None


def parse_spec(given: Any) -> Spec:
    """Option values are literals or further specs. Nothing is evaluated."""
    if isinstance(given, Spec):
        return given
    if isinstance(given, os.PathLike):
        return Spec(os.fspath(given))
    if isinstance(given, str):
        return _parse_text(given.strip())
    if isinstance(given, Mapping):
        if "name" not in given:
            raise SpecError(f"a spec needs a name, as in {{name = ...}}; got {dict(given)!r}")
        named = parse_spec(given["name"])
        options = {name: value for name, value in given.items() if name != "name"}
        return Spec(named.name, named.options | options, named.target)
    if callable(given) or hasattr(given, "act"):
        label = getattr(given, "__name__", None) or getattr(given, "name", type(given).__name__)
        return Spec(import_name(given) or str(label), target=given)
    raise SpecError(f"expected a name such as 'random' or a table with a name, not {given!r}")


def _parse_text(text: str) -> Spec:
    if len(text) > MAX_LENGTH:
        raise SpecError(f"a spec has at most {MAX_LENGTH:,} characters; write it as a table")
    name, bracket, rest = text.partition("(")
    if not bracket or Path(text).suffix == ".npz":
        return Spec(text)
    rest = _BARE_NAME.sub(lambda found: repr(found[1]) if found[1] else found[0], rest)
    try:
        return Spec(name.strip(), _keywords(_expression(f"_({rest}")))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise SpecError(
            f"cannot read {text[:200]!r}; write name(option=value, ...) with literal values, "
            "and put quotes round a path"
        ) from None


def _expression(source: str) -> ast.expr:
    """Its floats are read again from the text, which alone tells 50.000 from 50.0."""
    tree, lines = ast.parse(source, mode="eval").body, source.encode().splitlines()
    # `literal_eval` puts a sign before nothing but a plain float.
    signed = {node.operand for node in ast.walk(tree) if isinstance(node, ast.UnaryOp)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, float) and node not in signed:
            typed = lines[node.lineno - 1][node.col_offset : node.end_col_offset]
            node.value = read_float(typed.decode())
    return tree


def _keywords(call: ast.expr) -> dict[str, Any]:
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.args:
        raise ValueError("not name(option=value)")
    options = {keyword.arg: _literal(keyword.value) for keyword in call.keywords if keyword.arg}
    if len(options) < len(call.keywords):
        raise ValueError("an option is repeated or has no name")
    return options


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id, node.id)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return Spec(node.func.id, _keywords(node))
    if isinstance(node, ast.List):
        return list(map(_literal, node.elts))
    return ast.literal_eval(node)


def unused_name(name: str, taken: Container[str]) -> str:
    """The name, numbered if another player has it."""
    choices = itertools.chain([name], (f"{name} #{number}" for number in itertools.count(2)))
    return next(choice for choice in choices if choice not in taken)


# An option whose value is itself a spec.
SpecOption = Annotated[Spec, PlainValidator(parse_spec), PlainSerializer(plain)]
