"""One module with a policy head and a value head, and its weights as plain arrays."""

import copy
from contextlib import nullcontext
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from selfplay.algorithms.neural.device import using_threads
from selfplay.algorithms.neural.trunks import Trunk, dense
from selfplay.arrays import Arrays, checked, require

ILLEGAL = -1e9  # a logit; unlike minus infinity, it can be multiplied by its probability of 0
_WIDE = 192
_VECTOR = 16  # PyTorch's softmax is several times slower along rows that are shorter


class Dimensions(NamedTuple):
    observation: tuple[int, ...]
    inputs: int  # the flat observation, then any history
    actions: int
    seats: int
    values: int  # 1, or one for each seat
    by_seat: bool = False  # the first dense layer also gets the features, negated for seat 1


class _Scales(nn.Module):
    """Brings inputs and rewards to about 1, by what has been seen in play."""

    low: Tensor
    high: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.register_buffer("factor", torch.ones(inputs))
        self.register_buffer("shift", torch.zeros(inputs))
        self.register_buffer("low", torch.ones(inputs))  # above `high` until something is seen
        self.register_buffer("high", torch.zeros(inputs))
        self.register_buffer("reward", torch.ones(()))
        self.register_buffer("adapts", torch.ones((), dtype=torch.bool))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addcmul(self.shift, inputs, self.factor)

    def cover(self, inputs: Tensor) -> None:
        """An input that is about 1 already is left alone. Any other's range becomes -1 to 1."""
        low, high = inputs.amin(0), inputs.amax(0)
        if self.low[0] <= self.high[0]:
            low, high = low.minimum(self.low), high.maximum(self.high)
        if low.equal(self.low) and high.equal(self.high):
            return
        self.low, self.high = low, high
        span, size = high - low, high.maximum(-low)
        kept = (span == 0) | ((span >= 0.5) & (size <= 1))
        self.factor = torch.where(kept, 1 / size.clamp(min=1), 2 / span)
        self.shift = torch.where(kept, 0, -(low + high) / span)


class Network(nn.Module):
    """Value k is what the k-th seat after the mover has yet to be paid, in `scales.reward`s.

    Both heads start at zero, so it first plays at random however its inputs are scaled.
    """

    trains_roughly = False  # its dense layers and heads compute in bfloat16, from float32 weights

    def __init__(self, dimensions: Dimensions, trunk: Trunk, threads: int) -> None:
        super().__init__()
        self.dimensions, self.threads = dimensions, threads
        self._observed = int(np.prod(dimensions.observation))
        self.scales, self.body = _Scales(dimensions.inputs), trunk.body
        self.register_buffer("seat_codes", torch.eye(dimensions.seats), persistent=False)
        inputs = trunk.features * (1 + dimensions.by_seat)
        inputs += dimensions.inputs - self._observed + dimensions.seats
        self.layers = dense(inputs, trunk)
        self.value_layers = None if trunk.shared else dense(inputs, trunk)
        self.width = (inputs, *trunk.hidden)[-1]
        self.policy_head = nn.Linear(self.width, dimensions.actions)
        self.value_head = nn.Linear(self.width, dimensions.values)
        for weights in (*self.policy_head.parameters(), *self.value_head.parameters()):
            nn.init.zeros_(weights)
        self.eval()

    def forward(self, inputs: Tensor, seat: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [row, action], with no regard to what is legal, and values [row, k]."""
        inputs, observed = self.scales(inputs), self._observed
        features = self.body(inputs[:, :observed].reshape(-1, *self.dimensions.observation))
        signed = [features * (1.0 - 2.0 * seat[:, None])] if self.dimensions.by_seat else []
        joined = torch.cat([features, *signed, inputs[:, observed:], self.seat_codes[seat]], 1)
        joined = joined.to(self.policy_head.weight.dtype)
        with torch.autocast("cpu", torch.bfloat16) if self.trains_roughly else nullcontext():
            hidden = self.layers(joined)
            for_value = hidden if self.value_layers is None else self.value_layers(joined)
            return self.policy_head(hidden).float(), self.value_head(for_value).float()

    @property
    def gains_by_bfloat16(self) -> bool:
        """Whether its layers are wide and the processor is made for it."""
        can_tell = hasattr(torch.cpu, "get_capabilities")  # from PyTorch 2.11
        is_able = can_tell and torch.cpu.get_capabilities().get("avx512_bf16", False)
        return is_able and self.width >= _WIDE and self.seat_codes.is_cpu

    def roughen(self) -> None:
        """Round the dense layers and the heads to bfloat16, for a copy that is never saved."""
        self.trains_roughly = False
        for part in (self.layers, self.value_layers, self.policy_head, self.value_head):
            if part is not None:
                part.bfloat16()

    def log_policy(self, inputs: Tensor, mask: Tensor, seat: Tensor) -> tuple[Tensor, Tensor]:
        """As `forward`, with the log probability of each action in place of its logit."""
        logits, values = self(inputs, seat)
        logits = logits.where(mask, ILLEGAL)
        if self.dimensions.actions < _VECTOR:
            return logits.T.log_softmax(0).T, values
        return logits.log_softmax(1), values

    def tensor(self, array: np.ndarray) -> Tensor:
        """On its device. On a CPU it shares the array's memory."""
        return torch.as_tensor(array, device=self.seat_codes.device)

    def infer(self, inputs: np.ndarray, seat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`forward` from arrays to arrays, with the values in the game's own rewards."""
        with using_threads(self.threads), torch.inference_mode():
            logits, values = self(self.tensor(inputs), self.tensor(seat))
            return logits.cpu().numpy(), (values * self.scales.reward).cpu().numpy()

    def frozen(self) -> Self:
        """A copy that takes no gradients."""
        return copy.deepcopy(self).requires_grad_(False).eval()

    def follow(self, leader: "Network", rate: float) -> None:
        """Move each weight that share of the way to the leader's."""
        with torch.no_grad():
            for own, other in zip(self.parameters(), leader.parameters(), strict=True):
                own.lerp_(other, rate)
            for own, other in zip(self.buffers(), leader.buffers(), strict=True):
                own.copy_(other)

    def export(self) -> Arrays:
        return {name: each.cpu().numpy().copy() for name, each in self.state_dict().items()}

    def restore(self, arrays: Arrays) -> None:
        own = self.export()
        require(arrays.keys() <= own.keys(), "it has weights that its network lacks")
        sound = {name: checked(arrays, name, each.dtype, each.shape) for name, each in own.items()}
        require(sound["scales.reward"] > 0, "its scale of rewards is not above zero")
        self.load_state_dict({name: torch.from_numpy(each) for name, each in sound.items()})


class Playing(nn.Module):
    """A network as it plays: probabilities [row, action], and values [row, k] as rewards."""

    def __init__(self, network: Network, deterministic: bool) -> None:
        super().__init__()
        self.network, self.deterministic = network, deterministic

    def forward(self, inputs: Tensor, mask: Tensor, seat: Tensor) -> tuple[Tensor, Tensor]:
        network = self.network
        logits, values = network(inputs, seat)
        logits = logits.where(mask, -torch.inf)
        top = logits.amax(1, keepdim=True)
        odds = (logits == top).float() if self.deterministic else (logits - top).exp()
        return odds / odds.sum(1, keepdim=True), values * network.scales.reward

    def infer(self, *arrays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`forward` from arrays to arrays."""
        with using_threads(self.network.threads), torch.inference_mode():
            probabilities, values = self(*map(self.network.tensor, arrays))
            return probabilities.cpu().numpy(), values.cpu().numpy()
