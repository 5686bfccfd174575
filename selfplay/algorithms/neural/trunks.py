"""What lies between an observation and the heads: a body that reads it, then dense layers."""

import inspect
import math
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from selfplay.algorithms.neural.options import MLPOptions, ResNetOptions, is_own
from selfplay.errors import SpecError
from selfplay.notation import Spec

_PROBE_ROWS = 3, 1  # a `squeeze` goes wrong only on one row
_HEAD_CHANNELS = 8


class Trunk(NamedTuple):
    summary: str  # it says what saved weights mean, so its wording never changes
    body: nn.Module  # [row, *shape] -> [row, features]
    features: int
    hidden: tuple[int, ...]  # the dense layers, which also see the seat and any history
    activation: str = "relu"
    shared: bool = True


def dense(inputs: int, trunk: Trunk) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise((inputs, *trunk.hidden)):
        layer = nn.Linear(before, after)
        nn.init.orthogonal_(layer.weight, math.sqrt(2))
        nn.init.zeros_(layer.bias)
        layers += [layer, nn.Tanh() if trunk.activation == "tanh" else nn.ReLU(inplace=True)]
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


class _ResNet(nn.Module):
    def __init__(self, board: tuple[int, ...], planes_last: bool, options: ResNetOptions) -> None:
        super().__init__()
        self.board, self.planes_last = board, planes_last
        self.layers = nn.Sequential(
            nn.Conv2d(board[-1 if planes_last else 0], options.channels, 3, padding=1),
            nn.ReLU(),
            *(_Block(options.channels) for _ in range(options.blocks)),
            nn.Conv2d(options.channels, _HEAD_CHANNELS, 1),
            nn.Flatten(),
        )

    def forward(self, observation: Tensor) -> Tensor:
        planes = observation.reshape(-1, *self.board)
        return self.layers(planes.permute(0, 3, 1, 2) if self.planes_last else planes)


def has_planes_last(shape: tuple[int, ...]) -> bool:
    """Two equal sides are the board's. Failing that, the planes are at the shorter end."""
    first, middle, last = shape
    return first == middle or (middle != last and last <= first)


def _resnet(options: ResNetOptions, shape: tuple[int, ...], width: int) -> Trunk:
    if len(shape) not in (2, 3):
        raise SpecError(
            f"resnet needs a board of 2 or 3 dimensions, and observations have the shape {shape}; "
            "use mlp"
        )
    board, planes_last = (*shape, 1), True
    if len(shape) == 3:
        board = shape
        planes_last = options.planes == "last" if options.planes else has_planes_last(shape)
    cells = math.prod(board[:2] if planes_last else board[1:])
    summary = f"{options.blocks} residual blocks of {options.channels} channels, planes "
    summary += "last" if planes_last else "first"
    body = _ResNet(board, planes_last, options)
    return Trunk(summary, body, _HEAD_CHANNELS * cells, (width,))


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


def make_trunk(network: Spec, shape: tuple[int, ...], width: int) -> Trunk:
    """`width` is that of the dense layers, unless the spec says."""
    if is_own(network):
        return _own(network, shape, width)
    if network.name == "mlp":
        return _mlp(MLPOptions.check(network.options), shape, width)
    return _resnet(ResNetOptions.check(network.options), shape, width)
