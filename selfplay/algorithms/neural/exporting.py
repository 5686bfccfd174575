"""A network, as it plays, in the ONNX format."""

import copy
import io
import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from selfplay.algorithms.neural.pictures import PictureFlattener
from selfplay.algorithms.neural.policy import NetworkPolicy
from selfplay.errors import GameError
from selfplay.games.actions import Numbering

_TRIAL_ROWS = 64
_TOLERANCE = 1e-3  # far above rounding, even in a deep network


class _Exported(nn.Module):
    """It takes observations as the environment gives them. `selfplay.export` lists its arrays."""

    def __init__(self, policy: NetworkPolicy, numberings: Sequence[Numbering]) -> None:
        super().__init__()
        self.playing, self.layout = copy.deepcopy(policy.playing).cpu(), policy.batch.layout
        flattener, network = policy.batch.flattener, policy.network
        self.pictures = flattener if isinstance(flattener, PictureFlattener) else None
        self.shape = self.pictures.original if self.pictures else flattener.shape
        if policy.needs_past:
            self.shape, self.pictures = (network.dimensions.inputs,), None
        recurrent = network.memory > 0
        self.inputs = ["observation", "mask", "seat", *(["memory"] if recurrent else [])]
        self.outputs = ["probabilities", "value", *(["next_memory"] if recurrent else [])]
        if not self.layout.is_whole:
            self.outputs.append("action")
            ranges = np.zeros((*self.layout.sizes.shape, 2), np.float32)
            for seat, numbering in enumerate(numberings):
                ranges[seat, : len(numbering.ranges)] = numbering.ranges
            self.register_buffer("ranges", torch.from_numpy(ranges))

    def forward(
        self, observation: Tensor, mask: Tensor, seat: Tensor, memory: Tensor | None = None
    ) -> Any:
        inputs = (self._shrunk(observation) if self.pictures else observation).flatten(1)
        policy, values, hidden = self.playing(inputs, mask.flatten(1), seat, memory)
        outputs = [policy, values[:, 0], *([] if memory is None else [hidden])]
        return tuple(outputs if self.layout.is_whole else self._by_part(outputs, mask, seat))

    def _shrunk(self, picture: Tensor) -> Tensor:
        assert self.pictures is not None
        factor, planes_last = self.pictures.factor, self.pictures.axes == (0, 1)
        planes = picture[..., None] if picture.ndim == 3 else picture
        planes = planes.permute(0, 3, 1, 2) if planes_last else planes
        means = (nn.functional.avg_pool2d(planes, factor) + 0.5 / factor**2).floor()
        return means.permute(0, 2, 3, 1) if planes_last else means

    def _by_part(self, outputs: list[Tensor], mask: Tensor, seat: Tensor) -> list[Tensor]:
        """Continuous parts are given in the environment's units, and so is the likeliest action."""
        policy, continuous = outputs[0].reshape(mask.shape), self.playing.network.continuous[seat]
        low, high = self.ranges[seat].unbind(2)
        radius = (high - low) / 2
        mean = low + radius * (policy[:, :, 0] + 1)
        action = mean.maximum(low).minimum(high).where(continuous, low + policy.argmax(2))
        if self.playing.network.is_continuous:
            gaussians = torch.stack([mean, radius * policy[:, :, 1]], 2)
            gaussians = nn.functional.pad(gaussians, (0, self.layout.width - 2))
            policy = gaussians.where(continuous[:, :, None], policy)
        return [policy, *outputs[1:], action]

    def trial(self, rows: int) -> tuple[np.ndarray, ...]:
        """Random inputs."""
        random, layout = np.random.default_rng(rows), self.layout
        seats = random.integers(len(layout.sizes), size=rows)
        sizes = np.maximum(layout.sizes[seats], 1)[:, :, None]
        choices = np.arange(layout.width)
        mask = (random.random((rows, layout.parts, layout.width)) < 0.5) & (choices < sizes)
        mask |= choices == random.integers(sizes)
        seen = random.random((rows, *self.shape), np.float32)
        memory = random.random((rows, self.playing.network.memory), np.float32)
        seen = np.floor(256 * seen) if self.pictures else seen
        return (seen, mask[:, 0] if layout.is_whole else mask, seats, memory)[: len(self.inputs)]


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own workings, about which a user can do nothing."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _run(content: bytes, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the user's program has imported it already
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return session.run(None, inputs)


def as_onnx(
    policy: NetworkPolicy, numberings: Sequence[Numbering], facts: Mapping[str, str]
) -> bytes:
    """With `facts` as its metadata. ONNX Runtime must agree with it on a batch of another size."""
    # ONNX Runtime sends telemetry unless this is set before it loads, which the exporter may cause.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    module = _Exported(policy, numberings).eval()
    example, inputs = tuple(map(torch.from_numpy, module.trial(3))), module.trial(_TRIAL_ROWS)
    try:
        with _quietly():
            model = torch.onnx.export(
                module,
                example,
                input_names=module.inputs,
                output_names=module.outputs,
                dynamic_shapes=[{0: "batch"}] * len(example),
                dynamo=True,
                verbose=False,
            ).model_proto
        for node in model.graph.node:
            del node.metadata_props[:]  # stack traces, with this computer's paths
        for key, value in facts.items():
            model.metadata_props.add(key=key, value=value)
        content = model.SerializeToString()
        found = _run(content, dict(zip(module.inputs, inputs, strict=True)))
    except Exception as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise GameError(
            f"ONNX cannot express this network ({reason}); its module must not branch on its "
            "input, or leave PyTorch"
        ) from error
    with torch.inference_mode():
        wanted = module(*map(torch.from_numpy, inputs))
    for name, own, theirs in zip(module.outputs, wanted, found, strict=True):
        if not np.allclose(theirs, own, _TOLERANCE, _TOLERANCE * float(own.abs().max())):
            raise GameError(
                f"in ONNX this network gives other {name}; its module must draw no random numbers "
                "and keep no state"
            )
    return content
