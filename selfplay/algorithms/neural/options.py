"""The options that neural learners share, and those of each kind of network."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from selfplay.errors import SpecError, unknown
from selfplay.notation import Spec, SpecOption
from selfplay.options import Count, Number, Options, Share, Whole
from selfplay.players.batched import Lanes

Positive = Annotated[Number, Field(gt=0)]
Weight = Annotated[Number, Field(ge=0)]
Width = Annotated[Count, Field(le=4096)]
Channels = Annotated[Count, Field(le=512)]
Layers = Annotated[tuple[Width, ...], Field(max_length=16)]


class MLPOptions(Options):
    hidden: Layers | None = None
    activation: Literal["relu", "tanh"] = "relu"
    shared: bool = True  # whether the policy and the value have their layers in common


class ResNetOptions(Options):
    channels: Channels = 32
    blocks: Annotated[Whole, Field(le=40)] = 2
    planes: Literal["first", "last"] | None = None


class CNNOptions(Options):
    channels: Annotated[tuple[Channels, ...], Field(min_length=1, max_length=8)] = (16, 32, 32)
    size: Count = 64  # a picture is shrunk until no side has more pixels
    planes: Literal["first", "last"] | None = None


class GRUOptions(Options):
    hidden: Width = 128


TRUNKS: dict[str, type[Options]] = {
    "mlp": MLPOptions,
    "resnet": ResNetOptions,
    "cnn": CNNOptions,
    "gru": GRUOptions,
}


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
    """An option that is None is worked out from the game and the budget."""

    network: NetworkOption | None = None
    learning_rate: Positive | None = None
    batch_size: Count | None = None
    lanes: Lanes | None = None
    device: str = "auto"
    threads: Annotated[Count, Field(le=1024)] = 1
    memory: Annotated[Whole, Field(le=1024)] | None = None  # the earlier turns that history shows
    deterministic: bool | None = None
    threshold: Share | None = None  # a move is dropped below this ratio to the likeliest
    normalize_observation: bool | None = None
    share_parameters: bool | None = None  # whether unlike roles use one set of weights

    def with_defaults(self, **defaults: Any) -> Self:
        """A copy in which these values replace any that are None."""
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update=unset)


# What an agent's weights mean depends on these.
LAYOUT_OPTIONS = {"network", "memory", "share_parameters", "by_parts", "normalize_observation"}


class AnnealedOptions(NeuralOptions):
    anneal_games: Count | None = None  # left out, schedules follow the learner's budget
