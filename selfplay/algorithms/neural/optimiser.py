"""Adam, with its state as plain arrays."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from selfplay.algorithms.neural.device import seeded, using_threads, without_denormals
from selfplay.algorithms.neural.network import Network
from selfplay.arrays import Arrays, checked


class Optimiser:
    """It calls PyTorch's fused step itself: making a `torch.optim.Adam` takes over a second."""

    def __init__(self, network: Network, draws: bool) -> None:
        """`draws` if the network may draw random numbers as it trains."""
        self.network, self.draws = network, draws
        self.weights = {n: each for n, each in network.named_parameters() if each.requires_grad}
        self.means = [torch.zeros_like(each) for each in self.weights.values()]
        self.squares = [torch.zeros_like(each) for each in self.weights.values()]
        self.steps = [each.new_zeros(()) for each in self.weights.values()]

    @contextmanager
    def training(self, seed: int) -> Iterator[None]:
        """Losses are computed, and steps taken, inside this."""
        network = self.network
        drawing = seeded(seed, network.seat_codes.device) if self.draws else nullcontext()
        with using_threads(network.threads), without_denormals(), drawing, torch.enable_grad():
            network.body.train()
            try:
                yield
            finally:
                network.body.eval()

    def step(self, loss: Tensor, rate: float, decay: float = 0, longest: float = 0) -> None:
        """`decay` is AdamW's. A gradient is shortened to `longest`, unless that is 0."""
        weights = list(self.weights.values())
        found = torch.autograd.grad(loss, weights, materialize_grads=True)
        gradients = [each.contiguous() for each in found]  # the fused step ignores strides
        with torch.no_grad():
            excess = None
            if longest:
                excess = (torch.nn.utils.get_total_norm(gradients) / longest).clamp(min=1)
            adam(
                *(weights, gradients, self.means, self.squares, [], self.steps),
                fused=True,
                grad_scale=excess,
                decoupled_weight_decay=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=decay,
                eps=1e-8,
                maximize=False,
            )

    def _state(self) -> dict[str, Tensor]:
        parts = {"mean": self.means, "square": self.squares, "step": self.steps}
        return {
            f"{name}/{part}": tensor
            for part, tensors in parts.items()
            for name, tensor in zip(self.weights, tensors, strict=True)
        }

    def export(self) -> Arrays:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self._state().items()}

    def restore(self, arrays: Arrays) -> None:
        for name, tensor in self._state().items():
            low = -np.inf if name.endswith("/mean") else 0
            array = checked(arrays, name, np.float32, tuple(tensor.shape), low)
            tensor.copy_(torch.from_numpy(array))
