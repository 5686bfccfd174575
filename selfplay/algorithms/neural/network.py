"""The network that every neural learner trains, and its weights as plain arrays."""

import copy
from contextlib import nullcontext
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from selfplay.algorithms.neural.device import upload, using_threads
from selfplay.algorithms.neural.distributions import ActionDistribution
from selfplay.algorithms.neural.scaling import RangeScaler, Standardiser
from selfplay.algorithms.neural.trunks import Trunk, dense
from selfplay.arrays import Arrays, checked, require

_WIDE = 192  # narrower layers gain nothing by bfloat16
_FIRST_ROLE = "roles.0."


class Dimensions(NamedTuple):
    observation: tuple[int, ...]
    inputs: int  # the flat observation, then any history
    width: int  # the outputs for each part of an action
    continuous: np.ndarray  # bool [seat, part]
    roles: tuple[int, ...]  # [seat]
    values: int  # 1, or one for each seat
    by_seat: bool = False  # the first dense layer also gets the features, negated for seat 1
    pictures: bool = False
    standardised: bool = False


class Outputs(NamedTuple):
    policy: Tensor  # [row, part * width]: logits, with no regard to what is legal
    values: Tensor  # [row, k]: what the k-th seat after the mover has yet to be paid, scaled
    hidden: Tensor  # [row, unit]: the next recurrent state


class _Memory(nn.Module):
    """A GRU behind one dense layer."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.encoder, self.gru = nn.Linear(inputs, units), nn.GRU(units, units)
        with torch.no_grad():  # units start by keeping their state for 1 to about 50 steps
            self.gru.bias_hh_l0[units : 2 * units] = torch.linspace(0, 4, units)

    def forward(self, inputs: Tensor, hidden: Tensor, lengths: Tensor | None) -> Tensor:
        encoded = self.encoder(inputs).relu()
        if lengths is None:
            return torch.gru_cell(encoded, hidden, *self.gru.all_weights[0])
        first = hidden[: int(lengths[0])]
        return self.gru(PackedSequence(encoded, lengths), first[None])[0].data


class ActorCritic(nn.Module):
    """One role's policy and value. Both heads start at zero, so it first plays at random."""

    def __init__(self, dimensions: Dimensions, trunk: Trunk) -> None:
        super().__init__()
        self.dimensions, self._observed = dimensions, int(np.prod(dimensions.observation))
        seats, parts = dimensions.continuous.shape
        self.scales = (
            Standardiser(dimensions.inputs)
            if dimensions.standardised
            else RangeScaler(dimensions.inputs, 1 / 255 if dimensions.pictures else 1.0)
        )
        self.body = trunk.body
        self.register_buffer("seat_codes", torch.eye(seats), persistent=False)
        inputs = trunk.features * (1 + dimensions.by_seat)
        inputs += dimensions.inputs - self._observed + seats
        self.memory = _Memory(inputs, trunk.memory) if trunk.memory else None
        inputs += trunk.memory
        self.layers = dense(inputs, trunk)
        self.value_layers = None if trunk.shared else dense(inputs, trunk)
        self.width = (inputs, *trunk.hidden)[-1]
        self.policy_head = nn.Linear(self.width, parts * dimensions.width)
        self.value_head = nn.Linear(self.width, dimensions.values)
        for weights in (*self.policy_head.parameters(), *self.value_head.parameters()):
            nn.init.zeros_(weights)

    def forward(
        self, inputs: Tensor, seat: Tensor, hidden: Tensor, lengths: Tensor | None
    ) -> Outputs:
        inputs, observed = self.scales(inputs), self._observed
        features = self.body(inputs[:, :observed].reshape(-1, *self.dimensions.observation))
        signed = [features * (1.0 - 2.0 * seat[:, None])] if self.dimensions.by_seat else []
        joined = torch.cat([features, *signed, inputs[:, observed:], self.seat_codes[seat]], 1)
        if self.memory is not None:
            hidden = self.memory(joined, hidden, lengths)
            joined = torch.cat([joined, hidden], 1)
        joined = joined.to(self.policy_head.weight.dtype)
        for_policy = self.layers(joined)
        for_value = for_policy if self.value_layers is None else self.value_layers(joined)
        policy, values = self.policy_head(for_policy), self.value_head(for_value)
        return Outputs(policy.float(), values.float(), hidden)


class Network(nn.Module):
    """An actor-critic for each role. Its values are in units of `reward_scale`."""

    mixed_precision = False  # whether it computes in bfloat16, from float32 weights

    def __init__(self, dimensions: Dimensions, trunks: list[Trunk], threads: int) -> None:
        super().__init__()
        self.dimensions, self.threads = dimensions, threads
        self.reward_scale, self.adapts = 1.0, True  # whether the scales follow what is seen
        self.roles = nn.ModuleList(ActorCritic(dimensions, trunk) for trunk in trunks)
        self.width, self.memory = self.roles[0].width, trunks[0].memory
        self.is_continuous = bool(dimensions.continuous.any())
        self.register_buffer("role_of", torch.tensor(dimensions.roles), persistent=False)
        self.register_buffer("continuous", torch.tensor(dimensions.continuous), persistent=False)
        self.eval()

    @property
    def device(self) -> torch.device:
        return self.role_of.device

    def forward(
        self,
        inputs: Tensor,
        seat: Tensor,
        hidden: Tensor | None = None,
        lengths: Tensor | None = None,
    ) -> Outputs:
        """With `lengths`, the rows are sequences, packed as in PyTorch's `batch_sizes`."""
        hidden = inputs[:, :0] if hidden is None else hidden
        with torch.autocast("cpu", torch.bfloat16) if self.mixed_precision else nullcontext():
            outputs, *others = (role(inputs, seat, hidden, lengths) for role in self.roles)
        # Every role reads every row. Sorting the rows by role would stall a GPU.
        for role, other in enumerate(others, 1):
            is_own = (self.role_of[seat] == role)[:, None]
            outputs = Outputs(
                *(new.where(is_own, old) for new, old in zip(other, outputs, strict=True))
            )
        return outputs

    def distribution(self, outputs: Outputs, mask: Tensor, seat: Tensor) -> ActionDistribution:
        continuous = self.continuous[seat] if self.is_continuous else None
        return ActionDistribution(outputs.policy, mask, self.dimensions.width, continuous)

    def fit_scales(self, inputs: Tensor, seat: Tensor) -> None:
        """Fit each role's scales to these rows."""
        if not self.adapts or self.dimensions.pictures:
            return
        for role, module in enumerate(self.roles):
            is_own = (self.role_of[seat] == role)[:, None] if len(self.roles) > 1 else None
            module.scales.fit(inputs, is_own)

    @property
    def gains_by_bfloat16(self) -> bool:
        """Whether it is wide dense layers, on a processor that is made for that type."""
        can_tell = hasattr(torch.cpu, "get_capabilities")  # from PyTorch 2.11
        is_able = can_tell and torch.cpu.get_capabilities().get("avx512_bf16", False)
        is_dense = isinstance(self.roles[0].body, nn.Flatten)
        return is_able and is_dense and self.width >= _WIDE and self.device.type == "cpu"

    def frozen(self) -> Self:
        """A copy that takes no gradients."""
        return copy.deepcopy(self).requires_grad_(False).eval()

    def follow(self, leader: "Network", rate: float) -> None:
        """Polyak averaging: move each weight that share of the way to the leader's."""
        with torch.no_grad():
            for own, other in zip(self.parameters(), leader.parameters(), strict=True):
                own.lerp_(other, rate)
            for own, other in zip(self.buffers(), leader.buffers(), strict=True):
                own.copy_(other)
        self.reward_scale = leader.reward_scale

    def export(self) -> Arrays:
        scales = {"scales.reward": np.float32(self.reward_scale), "scales.adapts": self.adapts}
        return export_weights(self) | {name: np.array(each) for name, each in scales.items()}

    def restore(self, arrays: Arrays) -> None:
        reward_scale = float(checked(arrays, "scales.reward", np.float32, ()))
        require(reward_scale > 0, "its scale of rewards is not above zero")
        adapts = bool(checked(arrays, "scales.adapts", bool, ()))
        scales = "scales.reward", "scales.adapts"
        restore_weights(self, {name: each for name, each in arrays.items() if name not in scales})
        self.reward_scale, self.adapts = reward_scale, adapts


def stored_name(name: str) -> str:
    """Most networks have one role, whose weights are stored with no prefix."""
    return name.removeprefix(_FIRST_ROLE)


def export_weights(module: nn.Module) -> Arrays:
    weights = module.state_dict().items()
    return {stored_name(name): each.cpu().numpy().copy() for name, each in weights}


def restore_weights(module: nn.Module, arrays: Arrays) -> None:
    own, names = export_weights(module), module.state_dict()
    require(arrays.keys() <= own.keys(), "it has weights that its network lacks")
    sound = [checked(arrays, name, each.dtype, each.shape) for name, each in own.items()]
    module.load_state_dict(dict(zip(names, map(torch.from_numpy, sound), strict=True)))


class Playing(nn.Module):
    """A network as it plays. It gives the policy, values in rewards, and the recurrent state."""

    def __init__(self, network: Network, deterministic: bool, threshold: float = 0) -> None:
        super().__init__()
        self.network, self.deterministic, self.threshold = network, deterministic, threshold

    def forward(self, inputs: Tensor, mask: Tensor, seat: Tensor, hidden: Tensor | None) -> Outputs:
        outputs = self.network(inputs, seat, hidden)
        distribution = self.network.distribution(outputs, mask, seat)
        policy = distribution.policy(self.deterministic, self.threshold)
        return Outputs(policy, outputs.values * self.network.reward_scale, outputs.hidden)

    def infer(self, *arrays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`forward` from arrays to arrays, with the recurrent state joined to the policy."""
        with using_threads(self.network.threads), torch.inference_mode():
            policy, values, hidden = self(*upload(arrays, self.network.device))
            answers = torch.cat([policy, hidden], 1) if self.network.memory else policy
            return answers.cpu().numpy(), values.cpu().numpy()


class CentralCritic(nn.Module):
    """A value of the mover's observation together with a `CentralView`. It is used in training."""

    def __init__(self, inputs: int, seats: int, width: int) -> None:
        super().__init__()
        self.scales = Standardiser(inputs)
        self.register_buffer("seat_codes", torch.eye(seats), persistent=False)
        self.layers = dense(inputs + seats, Trunk("", nn.Identity(), inputs, (width, width)))
        self.head = nn.Linear(width, 1)
        nn.init.zeros_(self.head.weight)

    @staticmethod
    def joined(observation: Tensor, central: Tensor) -> Tensor:
        return torch.cat([observation.float(), central], 1)

    def forward(self, observation: Tensor, central: Tensor, seat: Tensor) -> Tensor:
        inputs = self.scales(self.joined(observation, central))
        return self.head(self.layers(torch.cat([inputs, self.seat_codes[seat]], 1)))[:, 0]

    def infer(self, *arrays: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return self(*upload(arrays, self.seat_codes.device)).cpu().numpy()

    def export(self) -> Arrays:
        return export_weights(self)

    def restore(self, arrays: Arrays) -> None:
        restore_weights(self, arrays)
