"""What a benchmark reports, and how it times things."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    target: str = ""


def print_figure(figure: Figure) -> None:
    value = f"{figure.value:,.0f}" if figure.value >= 1000 else f"{figure.value:.3g}"
    target = f"  (target: {figure.target})" if figure.target else ""
    print(f"  {figure.name}: {value} {figure.unit}{target}", flush=True)


def rates(*contenders: Callable[[], float], rounds: int = 5) -> list[float]:
    """Each contender's median work per processor second. A call does some work and says how much.

    Contenders take turns, so that a slow spell of the machine falls on all alike. A first call of
    each, which may compile, is not timed.
    """
    samples: list[list[float]] = [[] for _ in contenders]
    for _ in range(1 + rounds):
        for contender, timings in zip(contenders, samples, strict=True):
            started = time.process_time()
            work = contender()
            timings.append(work / (time.process_time() - started))
    return [statistics.median(timings[1:]) for timings in samples]
