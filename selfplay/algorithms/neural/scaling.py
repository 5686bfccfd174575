"""Two ways to bring a network's inputs to about 1, from what it has seen in play.

`fit` takes in the rows of an update. `counted` is [row, 1], and is 0 for rows of other roles.
"""

import torch
from torch import Tensor, nn

_MOST_DEVIATIONS = 10
_LEAST_DEVIATION = 1e-4  # of an input's size, or rounding would be taken for a signal


class RangeScaler(nn.Module):
    """By each input's range. It leaves a board's or a hand's bits as they are."""

    low: Tensor
    high: Tensor

    def __init__(self, inputs: int, factor: float = 1.0) -> None:
        super().__init__()
        self.register_buffer("factor", torch.full((inputs,), factor))
        self.register_buffer("shift", torch.zeros(inputs))
        self.register_buffer("low", torch.ones(inputs))  # above `high` until something is seen
        self.register_buffer("high", torch.zeros(inputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addcmul(self.shift, inputs.float(), self.factor)

    def fit(self, inputs: Tensor, counted: Tensor | None = None) -> None:
        """An input that is about 1 already is left alone. Any other's range becomes -1 to 1."""
        inputs = inputs if counted is None else inputs * counted
        low, high, is_new = inputs.amin(0), inputs.amax(0), self.low > self.high
        self.low = low = low.where(is_new, low.minimum(self.low))
        self.high = high = high.where(is_new, high.maximum(self.high))
        span, size = high - low, high.maximum(-low)
        kept = (span == 0) | ((span >= 0.5) & (size <= 1))
        self.factor = torch.where(kept, 1 / size.clamp(min=1), 2 / span)
        self.shift = torch.where(kept, 0, -(low + high) / span)


class Standardiser(nn.Module):
    """By each input's running mean and deviation, which suits positions and speeds."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.register_buffer("factor", torch.ones(inputs))
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("variance", torch.zeros(inputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean).mul_(self.factor).clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)

    def fit(self, inputs: Tensor, counted: Tensor | None = None) -> None:
        """Welford's update, for many rows at once."""
        counted = torch.ones_like(inputs[:, :1]) if counted is None else counted
        squares, self.count = self.variance * self.count, self.count + counted.sum()
        count, offsets = self.count.clamp(min=1), (inputs - self.mean) * counted
        self.mean = self.mean + offsets.sum(0) / count
        self.variance = (squares + (offsets * (inputs - self.mean)).sum(0)).clamp(min=0) / count
        self.factor = 1 / (self.variance.sqrt() + _LEAST_DEVIATION * (1 + self.mean.abs()))
