"""A seat's actions as one range of numbers or as a row of parts, and in the environment's own form.

The parts of a composite action are the digits of its number, and the last part changes fastest.
Saved agents are filed under these numbers, so they never change.

Continuous actions have no numbers, and a large composite space has too many. In such a game every
action is a tuple with an entry for each part: the index of a discrete choice, or a point from -1
to 1 across a continuous range.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from selfplay.errors import GameError

MOST_ACTIONS = 100_000
MOST_PARTS = 4096
CONTINUOUS = 0  # in place of the count of a part's choices


def action_mask(observation: Any, info: Any, name: str = "action_mask") -> Any:
    """The mask, wherever the environment keeps it, or None if every action is always legal."""
    for holder in (observation, info):
        if isinstance(holder, Mapping) and name in holder:
            return holder[name]
    return None


class Numbering:
    """Of a `Discrete` space. What does not fit raises ValueError, as in every subclass."""

    def __init__(self, count: int, start: int = 0) -> None:
        self.count, self.start = count, start
        self.sizes = [count]  # [part]: its choices, or CONTINUOUS
        self.ranges: list[tuple[float, float]] = [(start, start + count - 1)]  # [part]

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

    def from_parts(self, values: Iterator[float]) -> Any:
        """The action in the environment's form. It takes as many values as it has parts."""
        return self.form(int(next(values)))

    def to_parts(self, form: Any) -> list[float]:
        return [self.number(form)]

    def allowed_parts(self, mask: Any) -> list[np.ndarray]:
        """For each part, bool [its choices]. A continuous part counts as one choice."""
        return [self.allowed(mask)]

    def unmasked_parts(self) -> list[np.ndarray]:
        return [np.ones(max(size, 1), bool) for size in self.sizes]


class _Continuous(Numbering):
    """Of a `Box` of real numbers."""

    def __init__(self, low: Any, high: Any, dtype: str) -> None:
        super().__init__(0)
        self._low, self._high = np.array(low, dtype), np.array(high, dtype)
        self._middle = (self._high.astype(float) + self._low).ravel() / 2
        self._radius = (self._high.astype(float) - self._low).ravel() / 2
        self.sizes = [CONTINUOUS] * self._low.size
        self.ranges = list(
            zip(self._low.ravel().tolist(), self._high.ravel().tolist(), strict=True)
        )

    def from_parts(self, values: Iterator[float]) -> Any:
        low, points = self._low, list(islice(values, len(self.sizes)))
        action = (self._middle + self._radius * points).reshape(low.shape)
        return np.asarray(action.clip(low, self._high), low.dtype)

    def to_parts(self, form: Any) -> list[float]:
        action = np.asarray(form, float)
        if action.shape != self._low.shape:
            raise ValueError(f"its shape is {action.shape}, not {self._low.shape}")
        offsets = action.ravel() - self._middle
        if not (np.abs(offsets) <= self._radius + 1e-6 * (self._radius + abs(self._middle))).all():
            raise ValueError(f"it is not all from {self._low} to {self._high}")
        return (offsets / np.where(self._radius > 0, self._radius, 1)).tolist()

    def allowed_parts(self, mask: Any) -> list[np.ndarray]:
        return self.unmasked_parts()


class Composite(Numbering):
    """Of a `Tuple` space."""

    def __init__(self, parts: Sequence[Numbering]) -> None:
        super().__init__(math.prod(part.count for part in parts))
        self.parts = parts
        self.sizes = [size for part in parts for size in part.sizes]
        self.ranges = [limits for part in parts for limits in part.ranges]
        self.end_to_end = sum(part.count for part in parts)  # the length of their masks, joined

    def _joined(self, values: list[Any]) -> Any:
        return tuple(values)

    def _split(self, whole: Any) -> list[Any]:
        """An action or a mask, by part."""
        if not isinstance(whole, tuple | list | np.ndarray):
            raise ValueError(f"{whole!r:.100} is no tuple")
        return list(np.atleast_1d(whole) if isinstance(whole, np.ndarray) else whole)

    def form(self, number: int) -> Any:
        digits = []
        for size in reversed(self.sizes):
            number, digit = divmod(number, size)
            digits.append(digit)
        return self.from_parts(reversed(digits))

    def number(self, form: Any) -> int:
        number = 0
        for size, digit in zip(self.sizes, self.to_parts(form), strict=True):
            number = number * size + int(digit)
        return number

    def from_parts(self, values: Iterator[float]) -> Any:
        return self._joined([part.from_parts(values) for part in self.parts])

    def to_parts(self, form: Any) -> list[float]:
        values = self._split(form)
        if len(values) != len(self.parts):
            raise ValueError(f"it has {len(values)} part(s), not {len(self.parts)}")
        pairs = zip(self.parts, values, strict=True)
        return [entry for part, value in pairs for entry in part.to_parts(value)]

    def allowed(self, mask: Any) -> np.ndarray:
        """From an entry for each action, or a mask for each part: nested, or end to end."""
        is_whole = is_flat(mask) or (isinstance(mask, np.ndarray) and self._is_grid(mask))
        if is_whole and np.size(mask) == self.count:
            return super().allowed(mask)
        each = [
            np.ones(part.count, bool) if own is None else part.allowed(own)
            for part, own in self._with_masks(mask)
        ]
        return reduce(lambda left, right: np.outer(left, right).ravel(), _never_empty(each))

    def allowed_parts(self, mask: Any) -> list[np.ndarray]:
        return [
            allowed
            for part, own in self._with_masks(mask)
            for allowed in (part.unmasked_parts() if own is None else part.allowed_parts(own))
        ]

    def _with_masks(self, mask: Any) -> Iterable[tuple[Numbering, Any]]:
        masks = self._cut(np.asarray(mask)) if is_flat(mask) else self._split_mask(mask)
        if len(masks) != len(self.parts):
            raise ValueError(f"it has masks for {len(masks)} part(s), not {len(self.parts)}")
        return zip(self.parts, masks, strict=True)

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

    def _with_masks(self, mask: Any) -> Iterable[tuple[Numbering, Any]]:
        if np.shape(mask) != self._shape:
            return super()._with_masks(mask)
        return zip(self.parts, [(bit != 1, bit != 0) for bit in np.ravel(mask)], strict=True)


class Unnumbered(Numbering):
    """Of any space, in a game whose actions are tuples of parts. It counts as one legal action."""

    def __init__(self, whole: Numbering, mask_name: str | None) -> None:
        super().__init__(1)
        self.whole, self.sizes, self.ranges = whole, whole.sizes, whole.ranges
        self._mask_name, self._unmasked = mask_name or "action_mask", whole.unmasked_parts()

    def form(self, parts: Any) -> Any:
        return self.whole.from_parts(iter(parts))

    def legal_parts(self, observation: Any, info: Any) -> list[np.ndarray]:
        """For each part, bool [its choices]."""
        mask = action_mask(observation, info, self._mask_name)
        if mask is None:
            return self._unmasked
        try:
            each = _never_empty(self.whole.allowed_parts(mask))
        except ValueError as error:
            raise GameError(
                f"the action mask does not fit the action space: {error}; give a mask for each "
                "part, as the space's sample takes"
            ) from None
        if not each[0].any():
            raise GameError("the player to move has no legal action: its action mask is all zero")
        return each

    def sample(
        self, observation: Any, info: Any, uniform: Callable[[], float]
    ) -> tuple[float, ...]:
        """The parts of a legal action, drawn evenly."""
        parts = []
        for size, allowed in zip(self.sizes, self.legal_parts(observation, info), strict=True):
            choices = allowed.nonzero()[0]
            point = uniform()
            parts.append(choices.item(int(point * len(choices))) if size else 2 * point - 1)
        return tuple(parts)


def _never_empty(masks: list[np.ndarray]) -> list[np.ndarray]:
    """As in Gymnasium's `sample`, a part with nothing to choose takes its first value."""
    if not any(mask.any() for mask in masks):
        return masks
    return [mask if mask.any() else np.arange(len(mask)) == 0 for mask in masks]


def is_flat(mask: Any) -> bool:
    """Whether it is one row of numbers."""
    if isinstance(mask, np.ndarray):
        return mask.ndim == 1 and not mask.dtype.hasobject
    return isinstance(mask, tuple | list) and all(map(np.isscalar, mask))


def describe_actions(space: Space) -> list[Any]:
    """JSON from which `numbering` needs no environment. A space that has none is refused."""
    if _count_parts(space) > MOST_PARTS:
        raise GameError(
            f"an action may have at most {MOST_PARTS:,} parts, and {space!s:.200} has more; "
            "let a player choose them in turns of their own"
        )
    described = _describe(space)
    if max(numbering(described).sizes) > MOST_ACTIONS:
        raise GameError(
            f"an action, or a part of one, may have at most {MOST_ACTIONS:,} choices, and "
            f"{space!s:.200} has more; split it into parts, as a MultiDiscrete does"
        )
    return described


def _count_parts(space: Space) -> int:
    match space:
        case spaces.Box() if not space.is_bounded():
            raise GameError(
                f"a Box of actions needs finite bounds, and {space!s:.200} lacks some; give it "
                "the range in which actions make sense"
            )
        case spaces.Discrete() | spaces.MultiDiscrete() | spaces.MultiBinary() | spaces.Box():
            return math.prod(space.shape or ())
        case spaces.Tuple():
            return sum(map(_count_parts, space.spaces))
        case spaces.Dict():
            return sum(map(_count_parts, space.values()))
    raise GameError(
        "a league needs Discrete, MultiDiscrete, MultiBinary or Box actions, or a Tuple or Dict of "
        f"them, and {space!s:.200} is not among them; wrap the game to offer one of those"
    )


def _describe(space: Any) -> list[Any]:
    match space:
        case spaces.Discrete():
            return ["discrete", int(space.n), int(space.start)]
        case spaces.MultiDiscrete():
            return ["array", space.nvec.tolist(), space.start.tolist(), str(space.dtype)]
        case spaces.MultiBinary():
            return ["bits", list(map(int, space.shape))]
        case spaces.Box() if space.dtype is not None and space.dtype.kind == "f":
            return ["box", space.low.tolist(), space.high.tolist(), str(space.dtype)]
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
        case ["bits", list(shape)] if math.prod(shape) <= MOST_PARTS:
            return _Bits(shape)
        case ["box", low, high, str(dtype)]:
            return _Continuous(low, high, dtype)
        case ["tuple", list(parts)]:
            return Composite(list(map(numbering, parts)))
        case ["dict", list(parts)]:
            return _Named({name: numbering(part) for name, part in parts})
    raise ValueError("it describes no action space")


def numberings(description: Mapping[str, Any]) -> list[Numbering]:
    """Each seat's, from a game's description."""
    if "action_spaces" in description:
        each = list(map(numbering, description["action_spaces"]))
        if all(0 < own.count <= MOST_ACTIONS for own in each):
            return each
        return [Unnumbered(own, description.get("mask")) for own in each]
    usual = [(0, description["actions"])] * description["seats"]
    return [
        Numbering(stop - start, start) for start, stop in description.get("action_ranges", usual)
    ]
