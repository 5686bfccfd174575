"""A trained agent as a file."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from selfplay.errors import StorageError
from selfplay.options import Limits
from selfplay.storage.archive import nested, pack, unpack, within
from selfplay.values.store import Arrays

_KIND = "agent"
_PARTS = ("learner", "game", "mixture")


class AgentFacts(BaseModel):
    name: str
    seed: int
    games: int
    seats: tuple[Literal[0, 1], ...]
    game: dict[str, Any]
    learner: str | dict[str, Any]
    layout: str


@dataclass(frozen=True)
class SavedAgent:
    facts: AgentFacts
    learner: Arrays
    game: Arrays
    mixture: Arrays  # if any, the agent plays this and not its learner's last policy

    def pack(self) -> bytes:
        arrays: Arrays = {}
        for part in _PARTS:
            arrays |= nested(part, getattr(self, part))
        return pack(_KIND, self.facts.model_dump(), arrays)

    @classmethod
    def unpack(cls, content: bytes, label: str, limits: Limits) -> Self:
        meta, arrays = unpack(content, _KIND, label, limits.table_mb)
        try:
            facts = AgentFacts.model_validate(meta)
        except ValidationError as error:
            fact = error.errors()[0]["loc"][0]
            raise StorageError(f"{label} is damaged: its {fact} is missing or wrong") from None
        return cls(facts, *(within(part, arrays) for part in _PARTS))
