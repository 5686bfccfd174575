"""Where PyTorch computes, and its global state, which is always left as it was found."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from selfplay.algorithms.neural.placement import JOB
from selfplay.errors import SpecError

_GLOBAL_RANDOM = threading.RLock()
_ALIGNMENT = 16


def find_device(name: str) -> torch.device:
    """`name` is "auto", or anything that `torch.device` takes."""
    try:
        device = torch.device("cuda" if name == "auto" else name)
    except RuntimeError:
        raise SpecError(
            f'device: PyTorch knows no {name!r}; use "auto", or a name such as "cpu" or "cuda:1"'
        ) from None
    job = JOB.get()
    if job is None or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if device.type == "cuda" and device.index is None and torch.cuda.is_available():
        device = torch.device("cuda", job % torch.cuda.device_count())
    try:
        torch.empty(0, device=device)
    except (AssertionError, ImportError, RuntimeError):
        raise SpecError(f'device: PyTorch finds no {name} here; use "auto" or "cpu"') from None
    return device


def upload(arrays: Sequence[np.ndarray], device: torch.device) -> list[torch.Tensor]:
    """All in one transfer. On the CPU, the tensors share the arrays' memory."""
    tensors = [torch.from_numpy(np.ascontiguousarray(array)) for array in arrays]
    return tensors if device.type == "cpu" else _sent_together(tensors, device)


def _sent_together(tensors: list[torch.Tensor], device: torch.device) -> list[torch.Tensor]:
    parts = [tensor.numpy().reshape(-1).view(np.uint8) for tensor in tensors]
    # Padding keeps each part aligned for its type.
    padded = [np.pad(part, (0, -len(part) % _ALIGNMENT)) for part in parts]
    sent = torch.from_numpy(np.concatenate(padded)).to(device).split(list(map(len, padded)))
    return [
        piece[: like.nbytes].view(like.dtype).reshape(like.shape)
        for piece, like in zip(sent, tensors, strict=True)
    ]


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
    gpus = [device] if device.type == "cuda" else []
    with _GLOBAL_RANDOM, torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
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
