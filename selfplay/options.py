"""Validated settings: the base of every learner's, player's and league's options."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from selfplay.errors import SelfplayError, SpecError, unknown
from selfplay.numerals import unambiguous


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


Number = Annotated[float, BeforeValidator(_no_truth_value)]
Share = Annotated[Number, Field(ge=0, le=1)]
Whole = Annotated[
    int, BeforeValidator(_no_truth_value), BeforeValidator(unambiguous), Field(ge=0, le=2**62)
]
Count = Annotated[Whole, Field(ge=1)]

# Marks an option whose value is a player's spec. The player receives it built, as a `Policy`.
NESTED_PLAYER = "nested player"
PlayerOption = Annotated[Any, NESTED_PLAYER]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return given

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise SpecError("\n".join(map(_describe, error.errors()))) from None


def _describe(fault: Any) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "is required"
    elif fault["type"] in ("model_type", "dict_type"):
        cause = f"should be a table of keys and values, not {fault['input']!r}"
    else:
        cause = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r}"
    return f"{key}: {cause}" if key else cause


@contextmanager
def located(key: str) -> Iterator[None]:
    """Put the key that is being worked on in front of a user's error."""
    try:
        yield
    except SelfplayError as error:
        error.args = (f"{key}: {error}",)
        raise


DEFAULT_STATES = 1_000_000


class Limits(Options):
    """A league's `[limits]` table."""

    states: Count | None = None  # DEFAULT_STATES, or fewer where states are slow or large
    table_mb: Count = 4096
    sweep: Count = 1000
    nesting: Annotated[Count, Field(le=50)] = 8
