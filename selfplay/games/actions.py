"""A seat's actions as one range of numbers, and back in the environment's own form.

The parts of a composite action are the digits of its number, and the last part changes fastest.
Saved agents are filed under these numbers, so they never change.
"""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from selfplay.errors import GameError

MOST_ACTIONS = 100_000


class Numbering:
    """Of a `Discrete` space. What does not fit raises ValueError, as in every subclass."""

    def __init__(self, count: int, start: int = 0) -> None:
        self.count, self.start = count, start

    def form(self, number: int) -> Any:
        """The action, as the environment takes it."""
        return number + self.start

    def number(self, form: Any) -> int:
        value = np.asarray(form)
        if value.size != 1 or value.dtype.kind not in "iub":
            raise ValueError(f"{form!r} is no whole number")
        if not 0 <= (number := value.item() - self.start) < self.count:
            raise ValueError(f"{form} is not from {self.start} to {self.start + self.count - 1}")
        return int(number)

    def allowed(self, mask: Any) -> np.ndarray:
        """bool [count]."""
        entries = np.asarray(mask)
        if entries.size != self.count or entries.dtype.kind not in "iubf":
            raise ValueError(f"{mask!r:.100} is no mask of {self.count} entries")
        return entries.ravel() != 0


class Composite(Numbering):
    """Of a `Tuple` space."""

    def __init__(self, parts: Sequence[Numbering]) -> None:
        super().__init__(math.prod(part.count for part in parts))
        self.parts = parts
        self.end_to_end = sum(part.count for part in parts)  # the length of their masks, joined

    def _joined(self, values: list[Any]) -> Any:
        return tuple(values)

    def _split(self, whole: Any) -> list[Any]:
        """An action or a mask, by part."""
        if not isinstance(whole, tuple | list | np.ndarray):
            raise ValueError(f"{whole!r:.100} is no tuple")
        return list(np.atleast_1d(whole) if isinstance(whole, np.ndarray) else whole)

    def form(self, number: int) -> Any:
        values = []
        for part in reversed(self.parts):
            number, digit = divmod(number, part.count)
            values.append(part.form(digit))
        return self._joined(values[::-1])

    def number(self, form: Any) -> int:
        values, number = self._split(form), 0
        if len(values) != len(self.parts):
            raise ValueError(f"it has {len(values)} part(s), not {len(self.parts)}")
        for part, value in zip(self.parts, values, strict=True):
            number = number * part.count + part.number(value)
        return number

    def allowed(self, mask: Any) -> np.ndarray:
        """From an entry for each action, or a mask for each part: nested, or end to end."""
        if is_flat(mask) or (isinstance(mask, np.ndarray) and self._is_grid(mask)):
            if np.size(mask) == self.count:
                return super().allowed(mask)
            masks = self._cut(np.asarray(mask))
        else:
            masks = self._split_mask(mask)
        if len(masks) != len(self.parts):
            raise ValueError(f"it has masks for {len(masks)} part(s), not {len(self.parts)}")
        each = [
            np.ones(part.count, bool) if own is None else part.allowed(own)
            for part, own in zip(self.parts, masks, strict=True)
        ]
        if any(own.any() for own in each):
            # As in Gymnasium's `sample`, a part with nothing to choose takes its first value.
            each = [own if own.any() else np.arange(len(own)) == 0 for own in each]
        return reduce(lambda left, right: np.outer(left, right).ravel(), each)

    def _is_grid(self, mask: np.ndarray) -> bool:
        return mask.shape == tuple(part.count for part in self.parts)

    def _cut(self, mask: np.ndarray) -> list[Any]:
        if len(mask) != self.end_to_end:
            raise ValueError(f"it has {len(mask)} entries")
        return np.split(mask, np.cumsum([part.count for part in self.parts[:-1]], dtype=int))

    def _split_mask(self, mask: Any) -> list[Any]:
        return self._split(mask)


class _Named(Composite):
    """Of a `Dict` space."""

    def __init__(self, parts: Mapping[Any, Numbering]) -> None:
        super().__init__(list(parts.values()))
        self._names = list(parts)

    def _joined(self, values: list[Any]) -> Any:
        return dict(zip(self._names, values, strict=True))

    def _split(self, whole: Any) -> list[Any]:
        if not isinstance(whole, Mapping) or set(whole) != set(self._names):
            raise ValueError(f"{whole!r:.100} is no dict of {self._names}")
        return [whole[name] for name in self._names]


class _Array(Composite):
    """Of a `MultiDiscrete` space, or a `Box` of whole numbers."""

    def __init__(self, counts: Any, starts: Any, dtype: str) -> None:
        limits = zip(np.ravel(counts).tolist(), np.ravel(starts).tolist(), strict=True)
        super().__init__([Numbering(*each) for each in limits])
        self._shape, self._dtype = np.shape(counts), np.dtype(dtype)

    def _joined(self, values: list[Any]) -> Any:
        return np.array(values, self._dtype).reshape(self._shape)

    def _split(self, whole: Any) -> list[Any]:
        if np.shape(whole) != self._shape:
            raise ValueError(f"its shape is {np.shape(whole)}, not {self._shape}")
        return list(np.ravel(whole))

    def _split_mask(self, mask: Any) -> list[Any]:
        masks = [mask]
        for _ in self._shape:
            masks = [inner for outer in masks for inner in Composite._split(self, outer)]
        return masks


class _Bits(_Array):
    """Of a `MultiBinary` space, whose mask has for each bit 0, 1, or 2 for either."""

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__(np.full(shape, 2), np.zeros(shape, int), "int8")

    def allowed(self, mask: Any) -> np.ndarray:
        if np.shape(mask) == self._shape:
            mask = tuple((bit != 1, bit != 0) for bit in np.ravel(mask))
            return Composite(self.parts).allowed(mask)
        return super().allowed(mask)


def is_flat(mask: Any) -> bool:
    """Whether it is one row of numbers."""
    if isinstance(mask, np.ndarray):
        return mask.ndim == 1 and not mask.dtype.hasobject
    return isinstance(mask, tuple | list) and all(map(np.isscalar, mask))


def describe_actions(space: Space) -> list[Any]:
    """JSON from which `numbering` needs no environment. A space that has none is refused."""
    if _count(space) > MOST_ACTIONS:
        raise GameError(
            f"a league takes at most {MOST_ACTIONS:,} actions, and {space!s:.200} has more; "
            "let a player choose the parts of an action in turns of their own"
        )
    return _describe(space)


def _count(space: Space) -> float:
    """As a float, which overflows to infinity where an integer would take long."""
    match space:
        case spaces.Discrete():
            return float(space.n)
        case spaces.MultiDiscrete():
            return math.prod(space.nvec.astype(float).ravel().tolist())
        case spaces.MultiBinary():
            return 2.0 ** min(math.prod(space.shape), 1000)
        case spaces.Box() if space.dtype is not None and space.dtype.kind in "iub":
            return math.prod((space.high.astype(float) - space.low + 1).ravel().tolist())
        case spaces.Tuple():
            return math.prod(map(_count, space.spaces))
        case spaces.Dict():
            return math.prod(map(_count, space.values()))
    kind = "continuous" if isinstance(space, spaces.Box) else "not among them"
    raise GameError(
        "a league needs Discrete actions, or MultiDiscrete, MultiBinary, Tuple or Dict ones, and "
        f"{space!s:.200} is {kind}; use the game's discrete form, or wrap it to offer a few choices"
    )


def _describe(space: Any) -> list[Any]:
    match space:
        case spaces.Discrete():
            return ["discrete", int(space.n), int(space.start)]
        case spaces.MultiDiscrete():
            return ["array", space.nvec.tolist(), space.start.tolist(), str(space.dtype)]
        case spaces.MultiBinary():
            return ["bits", list(map(int, space.shape))]
        case spaces.Box():
            low = space.low.astype(int)
            return ["array", (space.high - low + 1).tolist(), low.tolist(), str(space.dtype)]
        case spaces.Tuple():
            return ["tuple", list(map(_describe, space.spaces))]
    return ["dict", [[name, _describe(part)] for name, part in space.items()]]


def numbering(described: Any) -> Numbering:
    match described:
        case ["discrete", int(count), int(start)]:
            return Numbering(count, start)
        case ["array", counts, starts, str(dtype)]:
            return _Array(counts, starts, dtype)
        case ["bits", list(shape)] if math.prod(shape) <= MOST_ACTIONS.bit_length():
            return _Bits(shape)
        case ["tuple", list(parts)]:
            return Composite(list(map(numbering, parts)))
        case ["dict", list(parts)]:
            return _Named({name: numbering(part) for name, part in parts})
    raise ValueError("it describes no action space")


def numberings(description: Mapping[str, Any]) -> list[Numbering]:
    """Each seat's, from a game's description."""
    if "action_spaces" in description:
        return list(map(numbering, description["action_spaces"]))
    usual = [(0, description["actions"])] * description["seats"]
    return [
        Numbering(stop - start, start) for start, stop in description.get("action_ranges", usual)
    ]
