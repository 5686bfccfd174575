"""Where PyTorch computes, and its global state, which is always left as it was found."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from selfplay.errors import SpecError

_GLOBAL_RANDOM = threading.RLock()


def find_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if name == "cuda" and not torch.cuda.is_available():
        raise SpecError('device: PyTorch finds no CUDA GPU here; use "auto" or "cpu"')
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Sums, and so results, depend on the count, so it is never left to the machine."""
    before = torch.get_num_threads()
    if before != count:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        if before != count:
            torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """For new layers and dropout, which draw from global random state."""
    on_gpu = device.type == "cuda"
    with _GLOBAL_RANDOM, torch.random.fork_rng(devices=[device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        yield


@contextmanager
def without_denormals() -> Iterator[None]:
    """The moments of an idle unit decay into them, and they are many times slower."""
    before = sys.float_info.min / 2 == 0  # PyTorch has no way to ask
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)
