"""A job's whole state. What it shares with the job's agents is stored once, as theirs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from selfplay.arrays import Arrays, damage_errors, nested, within
from selfplay.options import located
from selfplay.runtime.storage.agents import SavedAgent
from selfplay.runtime.storage.archive import pack, unpack

CHECKPOINT = "checkpoint"
_AGENTS = "agents"


def _is_same(first: np.ndarray, second: np.ndarray) -> bool:
    return first.dtype == second.dtype and np.array_equal(first, second)


@dataclass(frozen=True)
class Checkpoint:
    facts: dict[str, Any]
    arrays: Arrays
    agents: Mapping[str, SavedAgent] = field(default_factory=dict)  # as they stand, by name

    def unfinished(self, name: str) -> SavedAgent:
        """One of its agents, under a name that says what it is."""
        agent = self.agents[name]
        return agent.named(f"{name} (unfinished, {agent.facts.games:,} games)")

    def pack(self, with_agents: bool = True) -> bytes:
        """Without its agents, it must be unpacked with them."""
        borrowed = {
            key: [name, own_key]
            for name, agent in self.agents.items()
            for own_key, own in agent.learner.items()
            for key, array in self.arrays.items()
            if key.endswith(f"/{own_key}") and _is_same(array, own)
        }
        arrays = {key: array for key, array in self.arrays.items() if key not in borrowed}
        agents = list(self.agents.values()) if with_agents else []
        for place, agent in enumerate(agents):
            arrays |= nested(f"{_AGENTS}/{place}", agent.arrays)
        held = [agent.facts.model_dump() for agent in agents]
        return pack(CHECKPOINT, self.facts | {"borrowed": borrowed, _AGENTS: held}, arrays)

    @classmethod
    def unpack(
        cls,
        content: bytes,
        label: str,
        agents: Mapping[str, SavedAgent] | None = None,
        limit_mb: float = math.inf,
    ) -> Self:
        facts, arrays = unpack(content, CHECKPOINT, f"{label},", limit_mb)
        del facts["format"], facts["kind"]  # it has been migrated, and may be packed again
        agents = dict(agents or {})
        with located(label), damage_errors():
            for place, meta in enumerate(facts.pop(_AGENTS, [])):
                held = within(f"{_AGENTS}/{place}", arrays)
                agents[meta["name"]] = SavedAgent.of(meta, held, "an agent in it")
            arrays = {key: array for key, array in arrays.items() if not key.startswith(_AGENTS)}
            for key, (name, own_key) in dict(facts.pop("borrowed", {})).items():
                # Two learners may have had equal arrays, and each will change its own.
                arrays[key] = agents[name].learner[own_key].copy()
        return cls(facts, arrays, agents)
