"""A trained agent as a file."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from selfplay.arrays import Arrays, nested, within
from selfplay.errors import StorageError
from selfplay.games.actions import numberings
from selfplay.games.game import MOST_SEATS
from selfplay.options import Count, Limits, Whole
from selfplay.runtime.storage.archive import pack, unpack
from selfplay.runtime.storage.files import digest

_KIND = "agent"
_PARTS = ("learner", "game", "mixture")

Costs = dict[str, tuple[int, float]]  # the games and steps of training, by a key for each agent


class _GameFacts(BaseModel):
    """What is relied on in any game's description."""

    kind: str
    env: dict[str, Any]
    seats: int = Field(strict=True, ge=1, le=MOST_SEATS)
    actions: Count = Field(strict=True, lt=2**31)
    observation: Any
    action_ranges: list[tuple[int, int]] = []


class AgentFacts(BaseModel):
    name: str
    seed: Whole
    games: Whole
    seats: tuple[Whole, ...]
    game: dict[str, Any]
    learner: str | dict[str, Any]
    layout: str
    frozen: bool = False  # its learner's arrays are only those that play needs
    cost: tuple[Whole, float] | None = None  # its games and steps, with those of its exploiters
    ancestors: Costs = {}  # of all that it started from or trained with

    def costs(self, key: str) -> Costs:
        """Its ancestors', and under this key its own."""
        return self.ancestors | {key: self.cost or (self.games, math.nan)}

    @property
    def version(self) -> tuple[str, int, int]:
        """What tells it from every other agent of its run."""
        return self.name, self.seed, self.games

    @field_validator("seats")
    @classmethod
    def _distinct(cls, seats: tuple[int, ...]) -> tuple[int, ...]:
        if not 0 < len(seats) == len(set(seats)):
            raise ValueError("there is no seat, or one is there twice")
        return seats

    @field_validator("game")
    @classmethod
    def _described(cls, game: dict[str, Any]) -> dict[str, Any]:
        _GameFacts.model_validate(game)
        try:
            counts = [each.count for each in numberings(game)]
        except TypeError as error:
            raise ValueError(error) from None
        if len(counts) != game["seats"] or not 0 < min(counts) <= max(counts) <= game["actions"]:
            raise ValueError("its seats' actions do not fit its game")
        return game

    @model_validator(mode="after")
    def _seats_fit(self) -> Self:
        if max(self.seats) >= self.game["seats"]:
            raise ValueError("its game has no such seat")
        return self


@dataclass(frozen=True)
class SavedAgent:
    facts: AgentFacts
    learner: Arrays
    game: Arrays
    mixture: Arrays  # if any, the agent plays this and not its learner's last policy

    @property
    def arrays(self) -> Arrays:
        arrays: Arrays = {}
        for part in _PARTS:
            arrays |= nested(part, getattr(self, part))
        return arrays

    def named(self, name: str) -> Self:
        return replace(self, facts=self.facts.model_copy(update={"name": name}))

    def pack(self) -> bytes:
        return pack(_KIND, self.facts.model_dump(), self.arrays)

    @classmethod
    def unpack(cls, content: bytes, label: str, limits: Limits) -> Self:
        return cls.of(*unpack(content, _KIND, label, limits.table_mb), label)

    @classmethod
    def of(cls, meta: dict[str, Any], arrays: Arrays, label: str) -> Self:
        try:
            facts = AgentFacts.model_validate(meta)
        except ValidationError as error:
            fact = next(iter(error.errors()[0]["loc"]), "seats")
            raise StorageError(f"{label} is damaged: its {fact} is missing or wrong") from None
        return cls(facts, *(within(part, arrays) for part in _PARTS))


def facts_of(content: bytes, label: str) -> AgentFacts:
    return SavedAgent.of(unpack(content, _KIND, label, with_arrays=False)[0], {}, label).facts


def costs_of(content: bytes, label: str) -> Costs:
    """Of a finished agent's file. Its key is a digest, so that it is never counted twice."""
    return facts_of(content, label).costs(digest(content)[:16])
