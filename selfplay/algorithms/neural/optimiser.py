"""PyTorch's AdamW, with its state as plain arrays."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from selfplay.arrays import Arrays, checked

_STORED_NAMES = {"exp_avg": "mean", "exp_avg_sq": "square", "step": "step"}


class Optimiser:
    def __init__(self, weights: dict[str, Tensor], weight_decay: float = 0.0) -> None:
        self._weights = {name: each for name, each in weights.items() if each.requires_grad}
        self._weight_decay = weight_decay
        self._state = {
            name: {
                "step": each.new_zeros((), dtype=torch.float32),
                "exp_avg": torch.zeros_like(each),
                "exp_avg_sq": torch.zeros_like(each),
            }
            for name, each in self._weights.items()
        }

    @cached_property
    def _adam(self) -> torch.optim.AdamW:
        """Made at the first step: that takes a second, which an agent that only plays can save."""
        weights = list(self._weights.values())
        is_fused = weights[0].device.type in ("cpu", "cuda")
        adam = torch.optim.AdamW(weights, weight_decay=self._weight_decay, fused=is_fused)
        for each, state in zip(weights, self._state.values(), strict=True):
            adam.state[each] = state
            if not is_fused:  # the plain step counts on the CPU
                state["step"] = torch.zeros(()) if each.is_meta else state["step"].cpu()
        return adam

    def step(self, loss: Tensor, learning_rate: float, max_grad_norm: float | None = None) -> None:
        adam = self._adam
        adam.param_groups[0]["lr"] = learning_rate
        loss.backward()
        if max_grad_norm:
            torch.nn.utils.clip_grad_norm_(self._weights.values(), max_grad_norm)
        adam.step()
        for each in self._weights.values():
            each.grad = None

    def _tensors(self) -> dict[str, Tensor]:
        return {
            f"{name}/{stored}": state[part]
            for name, state in self._state.items()
            for part, stored in _STORED_NAMES.items()
        }

    def export(self) -> Arrays:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self._tensors().items()}

    def restore(self, arrays: Arrays) -> None:
        for name, tensor in self._tensors().items():
            low = -np.inf if name.endswith("/mean") else 0
            array = checked(arrays, name, np.float32, tuple(tensor.shape), low)
            tensor.copy_(torch.from_numpy(array))
