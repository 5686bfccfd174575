"""What lies between an observation and the heads: a body that reads it, then dense layers."""

import inspect
import math
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from selfplay.algorithms.neural.options import (
    CNNOptions,
    GRUOptions,
    MLPOptions,
    ResNetOptions,
    is_own,
)
from selfplay.algorithms.neural.pictures import has_planes_last
from selfplay.errors import SpecError
from selfplay.notation import Spec

_PROBE_ROWS = 3, 1  # a `squeeze` goes wrong only on one row
_HEAD_CHANNELS = 8


class Trunk(NamedTuple):
    summary: str  # saved agents are matched by it, so its wording never changes
    body: nn.Module  # [row, *shape] -> [row, features]
    features: int
    hidden: tuple[int, ...]  # the dense layers, which also see the seat and any history
    activation: str = "relu"
    shared: bool = True
    memory: int = 0  # the units of a GRU, whose state the dense layers also see


class _Tanh(nn.Module):
    """By way of the sigmoid, since PyTorch's own is four times as slow on some processors."""

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.mul_(2).sigmoid_().mul(2).sub_(1)


def dense(inputs: int, trunk: Trunk) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise((inputs, *trunk.hidden)):
        layer = nn.Linear(before, after)
        nn.init.orthogonal_(layer.weight, math.sqrt(2))
        nn.init.zeros_(layer.bias)
        layers += [layer, _Tanh() if trunk.activation == "tanh" else nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _mlp(options: MLPOptions, shape: tuple[int, ...], width: int) -> Trunk:
    hidden = (width,) * 2 if options.hidden is None else options.hidden
    summary = f"{options.activation} layers {list(hidden)}"
    summary += "" if options.shared else " for each head"
    return Trunk(
        summary, nn.Flatten(), math.prod(shape), hidden, options.activation, options.shared
    )


class _Block(nn.Module):
    """It starts as the identity, so a deep stack needs no normalisation (Zhang et al. 2019)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        nn.init.zeros_(self.second.weight)

    def forward(self, planes: Tensor) -> Tensor:
        return (planes + self.second(self.first(planes).relu())).relu()


class _Convolutions(nn.Module):
    """Gives its layers the planes first, wherever the observation has them."""

    def __init__(self, board: tuple[int, ...], planes_last: bool, layers: list[nn.Module]) -> None:
        super().__init__()
        self.board, self.planes_last = board, planes_last
        self.layers = nn.Sequential(*layers, nn.Flatten())

    def forward(self, observation: Tensor) -> Tensor:
        planes = observation.reshape(-1, *self.board)
        return self.layers(planes.permute(0, 3, 1, 2) if self.planes_last else planes)


def _board(name: str, shape: tuple[int, ...], planes: str | None) -> tuple[tuple[int, ...], bool]:
    """Its shape with an axis of planes, and whether that axis is the last."""
    if len(shape) not in (2, 3):
        raise SpecError(
            f"{name} needs observations of 2 or 3 dimensions, and these have the shape {shape}; "
            "use mlp"
        )
    if len(shape) == 2:
        return (*shape, 1), True
    return shape, planes == "last" if planes else has_planes_last(shape)


def _resnet(options: ResNetOptions, shape: tuple[int, ...], width: int) -> Trunk:
    board, planes_last = _board("resnet", shape, options.planes)
    cells = math.prod(board[:2] if planes_last else board[1:])
    summary = f"{options.blocks} residual blocks of {options.channels} channels, planes "
    summary += "last" if planes_last else "first"
    layers = [
        nn.Conv2d(board[-1 if planes_last else 0], options.channels, 3, padding=1),
        nn.ReLU(),
        *(_Block(options.channels) for _ in range(options.blocks)),
        nn.Conv2d(options.channels, _HEAD_CHANNELS, 1),
    ]
    body = _Convolutions(board, planes_last, layers)
    return Trunk(summary, body, _HEAD_CHANNELS * cells, (width,))


def _cnn(options: CNNOptions, shape: tuple[int, ...], width: int) -> Trunk:
    """Each layer halves the picture's sides."""
    board, planes_last = _board("cnn", shape, options.planes)
    layers: list[nn.Module] = []
    for before, after in pairwise((board[-1 if planes_last else 0], *options.channels)):
        layer = nn.Conv2d(before, after, 3, stride=2, padding=1)
        nn.init.orthogonal_(layer.weight, math.sqrt(2))
        nn.init.zeros_(layer.bias)
        layers += [layer, nn.ReLU()]
    body = _Convolutions(board, planes_last, layers)
    features = body(torch.zeros(1, *shape)).shape[1]
    return Trunk(f"convolutions {list(options.channels)} of {shape}", body, features, (width,))


def _gru(options: GRUOptions, under: Trunk) -> Trunk:
    summary = f"a GRU of {options.hidden} units and {under.summary}"
    return under._replace(summary=summary, memory=options.hidden)


def _own(network: Spec, shape: tuple[int, ...], width: int) -> Trunk:
    name, factory = network.name, network.target
    try:
        inspect.signature(factory).bind(shape, **network.options)
    except (TypeError, ValueError) as error:
        raise SpecError(f"cannot call {name}(observation_shape, **options): {error}") from None
    body = factory(shape, **network.options)
    if not isinstance(body, nn.Module):
        raise SpecError(f"{name} must return a torch.nn.Module, not {type(body).__name__}")
    contract = f"the module of {name} must map float32 [rows, {', '.join(map(str, shape))}] "
    contract += "to [rows, features]"
    for rows in _PROBE_ROWS:
        try:
            with torch.no_grad():
                features = body.eval()(torch.zeros(rows, *shape))
        except Exception as error:
            raise SpecError(f"{contract}, but it raised {type(error).__name__}: {error}") from None
        if not isinstance(features, Tensor):
            raise SpecError(f"{contract}, but it gave a {type(features).__name__}")
        if features.ndim != 2 or len(features) != rows:
            raise SpecError(f"{contract}, but for a batch of {rows} it gave {list(features.shape)}")
    summary = f"your module of {sum(each.numel() for each in body.parameters()):,} weights"
    return Trunk(summary, body, features.shape[1], (width,))


def make_trunk(network: Spec, shape: tuple[int, ...], width: int, pictures: bool = False) -> Trunk:
    """`width` is that of the dense layers, unless the spec says."""
    if is_own(network):
        return _own(network, shape, width)
    match network.name:
        case "mlp":
            return _mlp(MLPOptions.check(network.options), shape, width)
        case "resnet":
            return _resnet(ResNetOptions.check(network.options), shape, width)
        case "cnn":
            return _cnn(CNNOptions.check(network.options), shape, width)
    towers = MLPOptions(hidden=(width,), activation="tanh", shared=False)
    under = _cnn(CNNOptions(), shape, width) if pictures else _mlp(towers, shape, width)
    return _gru(GRUOptions.check(network.options), under)
