"""Stored arrays. Kernels follow their numbers unchecked, so each `restore` checks them here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from numpy.typing import DTypeLike

from selfplay.errors import SelfplayError, StorageError

Arrays = dict[str, np.ndarray]

_ROUNDING = 1e-8


def nested(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def require(sound: object, fault: str) -> None:
    if not sound:
        raise StorageError(f"it is damaged: {fault}")


def checked(
    arrays: Mapping[str, np.ndarray],
    name: str,
    dtype: DTypeLike,
    shape: tuple[int | None, ...],
    low: float = -np.inf,
    high: float = np.inf,
) -> np.ndarray:
    """The array as a kernel takes it, if it is finite and from `low` to `high`.

    None in `shape` is any length.
    """
    require(name in arrays, f"{name} is missing")
    array = np.asarray(arrays[name])
    require(
        np.can_cast(array.dtype, dtype, "equiv"),
        f"{name} holds {array.dtype}, not {np.dtype(dtype)}",
    )
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has the shape {array.shape}, not {str(shape).replace('None', 'any')}")
    if array.size:
        least, most = array.min(), array.max()
        if not (np.isfinite(least) and np.isfinite(most)):
            raise StorageError(
                f"{name} holds NaN or infinity: its learner diverged, or it is damaged"
            )
        require(low <= least and most <= high, f"{name} is not all from {low} to {high}")
    return np.require(array, dtype, ["C", "A", "W"])


def require_distributions(shares: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> None:
    """Each run of `counts` shares from `starts` lies inside the array, and sums to 1."""
    inside = (starts >= 0) & (starts <= len(shares) - counts)
    require(inside.all(), "some of its probabilities are missing")
    running = np.concatenate([[0], np.cumsum(shares)])
    sums = running[starts + counts] - running[starts]
    require((abs(sums - 1) < _ROUNDING).all(), "its probabilities do not sum to 1")


@contextmanager
def damage_errors() -> Iterator[None]:
    """Report stored parts that do not fit together as damage."""
    try:
        yield
    except SelfplayError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise StorageError(f"it is damaged ({type(error).__name__}: {error})") from error
