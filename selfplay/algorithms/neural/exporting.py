"""A network, as it plays, in the ONNX format."""

import copy
import io
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr

import numpy as np
import torch
from torch import Tensor, nn

from selfplay.algorithms.neural.network import Dimensions, Playing
from selfplay.errors import GameError

INPUTS, OUTPUTS = ("observation", "mask", "seat"), ("probabilities", "value")
_TRIAL_ROWS = 64
_TOLERANCE = 1e-3  # far above rounding, even in a deep network


class _Exported(nn.Module):
    def __init__(self, playing: Playing) -> None:
        super().__init__()
        self.playing = playing

    def forward(self, observation: Tensor, mask: Tensor, seat: Tensor) -> tuple[Tensor, Tensor]:
        probabilities, values = self.playing(observation.flatten(1), mask, seat)
        return probabilities, values[:, 0]


def _trial(dimensions: Dimensions, rows: int) -> tuple[np.ndarray, ...]:
    random = np.random.default_rng(rows)
    has_history = dimensions.inputs > np.prod(dimensions.observation)
    shape = (dimensions.inputs,) if has_history else dimensions.observation
    mask = random.random((rows, dimensions.actions)) < 0.5
    mask[np.arange(rows), random.integers(dimensions.actions, size=rows)] = True
    seats = random.integers(dimensions.seats, size=rows)
    return random.random((rows, *shape), np.float32), mask, seats


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own workings, about which a user can do nothing."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _run(content: bytes, inputs: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the user's program has imported it already
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return session.run(None, dict(zip(INPUTS, inputs, strict=True)))


def as_onnx(playing: Playing, facts: Mapping[str, str]) -> bytes:
    """With `facts` as its metadata. ONNX Runtime must agree with it on a batch of another size."""
    # ONNX Runtime sends telemetry unless this is set before it loads, which the exporter may cause.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    module, dimensions = _Exported(copy.deepcopy(playing)).cpu().eval(), playing.network.dimensions
    example = tuple(map(torch.from_numpy, _trial(dimensions, 3)))
    inputs = _trial(dimensions, _TRIAL_ROWS)
    try:
        with _quietly():
            model = torch.onnx.export(
                module,
                example,
                input_names=INPUTS,
                output_names=OUTPUTS,
                dynamic_shapes=[{0: "batch"}] * len(INPUTS),
                dynamo=True,
                verbose=False,
            ).model_proto
        for node in model.graph.node:
            del node.metadata_props[:]  # stack traces, with this computer's paths
        for key, value in facts.items():
            model.metadata_props.add(key=key, value=value)
        content = model.SerializeToString()
        found = _run(content, inputs)
    except Exception as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise GameError(
            f"ONNX cannot express this network ({reason}); its module must not branch on its "
            "input, or leave PyTorch"
        ) from error
    with torch.inference_mode():
        wanted = module(*map(torch.from_numpy, inputs))
    for name, own, theirs in zip(OUTPUTS, wanted, found, strict=True):
        if not np.allclose(theirs, own, _TOLERANCE, _TOLERANCE * float(own.abs().max())):
            raise GameError(
                f"in ONNX this network gives other {name}; its module must draw no random numbers "
                "and keep no state"
            )
    return content
