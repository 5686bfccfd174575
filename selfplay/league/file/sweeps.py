"""Expands an agent's `sweep` into one agent for each point of its grid."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from selfplay.errors import LimitError, SpecError
from selfplay.league.file.names import UNSAFE_CHARACTER
from selfplay.league.file.schema import Agent, as_list
from selfplay.notation import parse_spec, plain
from selfplay.options import Limits, located


def _axes(grid: Any, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """An unquoted dotted key reaches us as nested tables."""
    if not isinstance(grid, Mapping) or not grid:
        where = prefix.rstrip(".")
        raise SpecError(
            f"{where}: should be a list of the values to try, not {grid!r}"
            if where
            else 'should be a table such as { "learner.alpha" = [0.1, 0.5] }'
        )
    for key, values in grid.items():
        values = values.tolist() if hasattr(values, "tolist") else values
        if isinstance(values, list | tuple | range) and values:
            yield f"{prefix}{key}", list(values)
        else:
            yield from _axes(values, f"{prefix}{key}.")


def _replaced(holder: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    key, rest = path[0], path[1:]
    if key.isdecimal():
        items = list(as_list(holder))
        if int(key) >= len(items):
            raise SpecError(f"there is no item {key}; they are numbered 0 to {len(items) - 1}")
        items[int(key)] = _replaced(items[int(key)], rest, value)
        return items
    if isinstance(holder, list | tuple):
        raise SpecError(f"a list comes before {key!r}; put the item's number first, from 0")
    if holder is None:
        holder = {}
    elif not isinstance(holder, Mapping) or "name" in holder:
        spec = parse_spec(holder)
        holder = {"name": spec.without(*spec.options), **spec.options}
    return {**holder, key: _replaced(holder.get(key), rest, value)}


def _short_keys(keys: list[str]) -> list[str]:
    endings = Counter(key.rpartition(".")[2] for key in keys)
    return [key if endings[(last := key.rpartition(".")[2])] > 1 else last for key in keys]


def _word(value: Any) -> str:
    """A value as part of an agent's name."""
    if isinstance(value, list | tuple):
        return "+".join(map(_word, value))
    if isinstance(value, Mapping) and "name" not in value:
        return ",".join(f"{key}={_word(item)}" for key, item in value.items())
    literal = plain(value)
    text = str(parse_spec(value)) if isinstance(literal, str | dict) else str(literal).lower()
    return UNSAFE_CHARACTER.sub("_", text.replace("'", "").replace(" ", "")).strip("_")


def varies_budget(agent: Mapping[str, Any]) -> bool:
    keys = dict(_axes(agent["sweep"])) if "sweep" in agent else {}
    return any(re.fullmatch(r"(stages\.\d+\.)?(games|steps|minutes)", key) for key in keys)


def expand(name: str, agent: Mapping[str, Any], limits: Limits) -> list[tuple[str, Any]]:
    if "sweep" not in agent:
        return [(name, agent)]
    axes = dict(_axes(agent["sweep"]))
    size = math.prod(map(len, axes.values()))
    if size > limits.sweep:
        raise LimitError(f"makes {size:,} agents, over {limits.sweep:,}; raise limits.sweep")
    base = {"learner": Agent.model_fields["learner"].default, **agent}
    del base["sweep"]
    variants = []
    for point in itertools.product(*axes.values()):
        variant = base
        # A whole is replaced before its parts, or it would undo them.
        for key, value in sorted(zip(axes, point, strict=True), key=lambda x: x[0].count(".")):
            with located(key):
                variant = _replaced(variant, key.split("."), value)
        words = zip(_short_keys(list(axes)), map(_word, point), strict=True)
        variants.append((f"{name}[{','.join(map('='.join, words))}]", variant))
    if len(dict(variants)) < size:
        raise SpecError("lists a value twice")
    return variants
