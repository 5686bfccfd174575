"""A league that has been read and checked, and its resolved form."""

import graphlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
from pydantic import BaseModel

from selfplay.errors import SpecError, unknown
from selfplay.games.game import MOST_SEATS
from selfplay.league.file.names import RESERVED, rival_name
from selfplay.league.file.schema import Agent, Entry, PastOptions, Settings, Stage
from selfplay.notation import Spec, import_name, parse_spec
from selfplay.specs.imports import names_code, names_folder, names_saved
from selfplay.specs.learners import own_code
from selfplay.specs.players import specs_within

_ROUNDS = 40  # as many as the evaluations, so that they seldom add a stop


def _holds_none(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_holds_none, items))


def _plain(value: Any) -> Any:
    if isinstance(value, Entry):
        return _plain(value.as_spec())
    if isinstance(value, Spec):
        # TOML has no null, but a spec's text has.
        return str(value) if _holds_none(value.plain()) else value.plain()
    if isinstance(value, BaseModel):
        return {name: _plain(item) for name, item in value if item is not None}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def stages_of(agent: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Of an agent in its resolved form, where a single stage's keys stand among its own."""
    return agent.get("stages") or [{key: agent[key] for key in Stage.model_fields if key in agent}]


class Ties(NamedTuple):
    """What an agent's training needs to know of the league's other agents."""

    group: tuple[str, ...] = ()  # those that train together, itself included; or none
    rounds: Fraction = Fraction(1)  # into which each of those divides its budget
    pools: tuple[PastOptions, ...] = ()  # that hold its snapshots once it has finished


@dataclass(frozen=True)
class League:
    settings: Settings
    agents: Mapping[str, Agent]
    folder: Path  # where its modules and saved agents are looked for
    # In a league cut down to one job, these come from the whole league.
    vouched_for: tuple[Spec, ...] | None = None
    given_ties: Ties | None = None

    def plain(self) -> dict[str, Any]:
        """With sweeps expanded and defaults written out. Reading it gives the same league."""
        document = _plain(self.settings)
        if document["seeds"] == list(range(len(document["seeds"]))):
            document["seeds"] = len(document["seeds"])
        agents = {name: _plain(agent) for name, agent in self.agents.items()}
        for agent in agents.values():
            if len(agent["stages"]) == 1:
                agent.update(agent.pop("stages")[0])
        return {"env": document["env"], **document, "agents": agents}

    def toml(self) -> str:
        return tomli_w.dumps(self.plain())

    @cached_property
    def owners(self) -> dict[str, str]:
        """Every name that an agent of this league may be saved under, and whose job saves it."""
        owners = {name: name for name in self.agents}
        for name, agent in self.agents.items():
            if any(entry.spec.name == "rival" for entry in agent.entries):
                for place in range(MOST_SEATS - 1):
                    owners.setdefault(rival_name(name, place), name)
        return owners

    def training_specs(self, name: str) -> list[Spec]:
        """The players that an agent starts from or trains with, at any depth of a spec."""
        agent = self.agents[name]
        specs = [*(entry.spec for entry in agent.entries), *map(Spec, self.pooled_folders(name))]
        return self._flattened([*specs, agent.start_from] if agent.start_from else specs)

    def evaluation_specs(self, name: str) -> list[Spec]:
        """The evaluation's opponents. An agent among them meets only the agents that are not."""
        opponents = self.settings.evaluation.opponents
        return self._other_than_agents if name in self._behind_evaluation else list(opponents)

    @cached_property
    def _other_than_agents(self) -> list[Spec]:
        opponents = self.settings.evaluation.opponents
        return [spec for spec in opponents if not self._agents_in(self._flattened([spec]))]

    @cached_property
    def _behind_evaluation(self) -> set[str]:
        """The agents among the evaluation's opponents, and their ancestors."""
        return self.ancestors(*self._agents_in(self._flattened(self.settings.evaluation.opponents)))

    def player_specs(self, name: str) -> list[Spec]:
        return self.training_specs(name) + self._flattened(self.evaluation_specs(name))

    def _flattened(self, specs: list[Spec]) -> list[Spec]:
        limits = self.settings.limits
        return [inner for spec in specs for inner in specs_within(spec, self.owners, limits)]

    def _agents_in(self, specs: list[Spec]) -> set[str]:
        return {self.owners[s.name] for s in specs if s.target is None and s.name in self.owners}

    def pooled_folders(self, name: str) -> list[str]:
        """The agents of other runs that its pools name with `of`."""
        pools = (entry.past for entry in self.agents[name].entries if entry.past)
        return [other for pool in pools for other in pool.of if names_folder(Spec(other))]

    def _pooled_by(self, name: str) -> Iterator[tuple[str, PastOptions]]:
        """Each agent of this league that its pools name with `of`, and that pool."""
        for pool in (entry.past for entry in self.agents[name].entries if entry.past):
            for other in pool.of:
                if other in self.agents:
                    yield other, pool
                elif not names_folder(Spec(other)):
                    raise SpecError(
                        f"agents.{name}: past: of: {unknown('agent', other, self.agents)}; "
                        'for an agent of another run, give its folder, as "RUN/agents/NAME"'
                    )

    @cached_property
    def _parents(self) -> dict[str, set[str]]:
        return {
            name: self._agents_in(self.training_specs(name))
            | {other for other, _ in self._pooled_by(name) if other != name}
            for name in self.agents
        }

    def needs(self, name: str) -> set[str]:
        """The agents that must finish, for the same seed, before this one starts."""
        group = self.ties(name).group
        named = self._agents_in(self._flattened(self.evaluation_specs(name)))
        return named.union(*(self._parents[each] for each in group or [name])).difference(group)

    @cached_property
    def groups(self) -> list[tuple[str, ...]]:
        """The agents that name each other in a circle, and so train together."""
        ancestors = {name: self.ancestors(name) for name in self.agents}
        circles = (
            tuple(sorted(other for other in ancestors[name] if name in ancestors[other]))
            for name in self.agents
        )
        return [circle for circle in dict.fromkeys(circles) if len(circle) > 1]

    def ties(self, name: str) -> Ties:
        return self.given_ties or self._ties[name]

    @cached_property
    def _ties(self) -> dict[str, Ties]:
        ties = dict.fromkeys(self.agents, Ties())
        for group in self.groups:
            ties |= dict.fromkeys(group, Ties(group, self._rounds(group)))
        for name in self.agents:
            for other, pool in self._pooled_by(name):
                if other != name and other not in ties[name].group:
                    ties[other] = ties[other]._replace(pools=(*ties[other].pools, pool))
        return ties

    def _rounds(self, group: tuple[str, ...]) -> Fraction:
        """Near the usual number, and such that the most frequent snapshots fall on barriers."""
        if self.settings.rounds:
            return Fraction(self.settings.rounds)
        snapshots = [
            self.snapshots_in(other, pool.keep, pool.every)
            for name in group
            for other, pool in self._pooled_by(name)
            if other in group
        ]
        most = max([Fraction(1), *snapshots])
        return most * max(1, _ROUNDS // most)

    def snapshots_in(self, name: str, keep: int, every: float | None) -> Fraction:
        """How many times a pool's interval fits into this agent's budget."""
        amount = Fraction(self.agents[name].budget.amount)
        return amount / Fraction(every) if every else Fraction(keep)

    def ancestors(self, *names: str) -> set[str]:
        """The agents, and all whose training went into them."""
        found, pending = set(names), list(names)
        while pending:
            parents = self._parents[pending.pop()] - found
            found |= parents
            pending += parents
        return found

    def inputs(self, name: str) -> set[str]:
        """The names and paths of the finished agents that a job reads."""
        specs = (spec for spec in self.player_specs(name) if spec.target is None)
        named = {s.name for s in specs if s.name in self.owners or names_saved(s)}
        return named.difference(self.ties(name).group)

    @cached_property
    def order(self) -> list[str]:
        for name in self.agents:
            self._refuse_waiting_for_group(name)
        needs = {name: sorted(self.needs(name)) for name in self.agents}
        try:
            return list(graphlib.TopologicalSorter(needs).static_order())
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            raise SpecError(
                f"agents.{cycle[0]}: a cycle of agents, each needing the next: "
                f"{' -> '.join(cycle)}; to play against itself an agent uses self, rival or past"
            ) from None

    def _refuse_waiting_for_group(self, name: str) -> None:
        """Of an agent that is still training, only snapshots can be had."""
        agent, group = self.agents[name], self.ties(name).group
        finished = [e.spec for e in agent.entries if e.learning or e.spec.name not in group]
        finished += [agent.start_from] if agent.start_from else []
        if others := self._agents_in(self._flattened(finished)).intersection(group):
            raise SpecError(
                f"agents.{name}: a cycle of agents, since it needs {min(others)} finished, and the "
                "two train together; they can name each other only as plain opponents or partners, "
                "or in past(of=...)"
            )

    def learner_specs(self, agents: Collection[str] | None = None) -> Iterator[Spec]:
        for name in agents or self.agents:
            yield self.agents[name].learner
            for spec in self.player_specs(name):
                if spec.name in RESERVED and "learner" in spec.options:
                    yield parse_spec(spec.options["learner"])

    @cached_property
    def own_learners(self) -> tuple[Spec, ...]:
        """A spec for each of the user's learners and networks. Their saved agents may be opened."""
        if self.vouched_for is not None:
            return self.vouched_for
        return tuple({s.name: s for s in self._learners_code()}.values())

    def _learners_code(self, agents: Collection[str] | None = None) -> list[Spec]:
        return [code for spec in self.learner_specs(agents) if (code := own_code(spec))]

    @cached_property
    def opponent_names(self) -> list[str]:
        return [*RESERVED, *self.agents, *(name for name in self.owners if name.endswith(".rival"))]

    def for_job(self, name: str, seed: int) -> "League":
        """All that one job needs, so that a task's size does not grow with the league."""
        opponents = self.evaluation_specs(name)
        evaluation = self.settings.evaluation.model_copy(update={"opponents": opponents})
        settings = self.settings.model_copy(update={"seeds": [seed], "evaluation": evaluation})
        agents = {name: self.agents[name]}
        return League(settings, agents, self.folder, self.own_learners, self.ties(name))

    def code_specs(self, agents: Collection[str] | None = None) -> list[Spec]:
        """Every spec that is, or names, the user's own code: for some agents, or for all."""
        agents = agents or self.agents
        players = [spec for name in agents for spec in self.player_specs(name)]
        files = (spec for spec in players if names_saved(spec) and "learner" in spec.options)
        players += [parse_spec(spec.options["learner"]) for spec in files]
        specs = self.settings.env, *self._learners_code(agents), *players
        return [spec for spec in specs if names_code(spec)]

    def unimportable(self, but: Spec | None = None) -> list[str]:
        """Python objects that only this process has."""
        specs = (spec for spec in self.code_specs() if spec.target is not None and spec is not but)
        return sorted({spec.name for spec in specs if import_name(spec.target) is None})
