"""The options that neural learners share, and those of each kind of network."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from selfplay.errors import SpecError, unknown
from selfplay.notation import Spec, SpecOption
from selfplay.options import Count, Number, Options, Whole
from selfplay.players.batched import Lanes

Positive = Annotated[Number, Field(gt=0)]
Weight = Annotated[Number, Field(ge=0)]
Width = Annotated[Count, Field(le=4096)]
Layers = Annotated[tuple[Width, ...], Field(max_length=16)]


class MLPOptions(Options):
    hidden: Layers | None = None
    activation: Literal["relu", "tanh"] = "relu"
    shared: bool = True  # whether the policy and the value have their layers in common


class ResNetOptions(Options):
    channels: Annotated[Count, Field(le=512)] = 32
    blocks: Annotated[Whole, Field(le=40)] = 2
    planes: Literal["first", "last"] | None = None


TRUNKS: dict[str, type[Options]] = {"mlp": MLPOptions, "resnet": ResNetOptions}


def is_own(network: Spec) -> bool:
    """Whether it is the user's factory."""
    return network.target is not None or ":" in network.name


def _known(network: Spec) -> Spec:
    if not is_own(network):
        if network.name not in TRUNKS:
            raise SpecError(f"{unknown('network', network.name, TRUNKS)} (or module:factory)")
        TRUNKS[network.name].check(network.options)
    return network


NetworkOption = Annotated[SpecOption, AfterValidator(_known)]


class NeuralOptions(Options):
    """What is None is worked out from the game, and from `anneal_games` if there is one."""

    network: NetworkOption = Spec("mlp")
    learning_rate: Positive | None = None
    batch_size: Count | None = None
    lanes: Lanes | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: Annotated[Count, Field(le=1024)] = 1
    memory: Annotated[Count, Field(le=1024)] = 8  # with history = true, the earlier turns it sees
    deterministic: bool | None = None


class AnnealedOptions(NeuralOptions):
    anneal_games: Count | None = None  # a league writes the learner's own games here
