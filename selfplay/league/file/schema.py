"""The keys of a league file. docs/leagues.md is their reference."""

import difflib
from collections.abc import Mapping
from numbers import Integral
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from selfplay.arena.seating import Seating
from selfplay.arena.selection import EngineName
from selfplay.budget import UNITS, Budget, Unit
from selfplay.errors import unknown
from selfplay.evaluation.sampling import SampledGames
from selfplay.games.turn import TOLERANCE
from selfplay.notation import Spec, SpecOption, parse_spec
from selfplay.numerals import unambiguous
from selfplay.options import Count, Number, Options, Share, Whole
from selfplay.players.registry import PLAYERS
from selfplay.specs.games import DEFAULT_ENV, GameOptions, env_spec
from selfplay.specs.imports import names_code

MOST_SEEDS = 100_000
_ENTRY_KEYS = ("weight", "learning")


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


# An amount in the unit of a budget. Only minutes can have a fraction.
Interval = Annotated[
    Number,
    Field(gt=0, le=2**62),
    BeforeValidator(unambiguous),
    AfterValidator(lambda amount: int(amount) if amount.is_integer() else amount),
]


class PoolOptions(Options):
    every: Interval | None = None
    keep: Count = 20
    sampler: SpecOption = Spec("uniform")
    epsilon: Share = 0.0


class PastOptions(PoolOptions):
    of: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()


class Entry(Options):
    """One opponent or partner of a mix."""

    spec: SpecOption
    weight: Annotated[Number, Field(ge=0)] = 1.0
    learning: bool = False
    past: PastOptions | None = None  # the spec's options, if it is `past`

    @classmethod
    def split(cls, given: Any) -> dict[str, Any]:
        spec = parse_spec(given)
        own = {name: spec.options[name] for name in _ENTRY_KEYS if name in spec.options}
        players = PLAYERS[spec.name].Options.model_fields if spec.name in PLAYERS else ()
        for name in () if names_code(spec) else spec.options.keys() - {*own, *players}:
            if difflib.get_close_matches(str(name), _ENTRY_KEYS, cutoff=0.8):
                raise ValueError(unknown("key", name, _ENTRY_KEYS))
        spec = spec.without(*own)
        is_past = spec.name == "past" and spec.target is None
        return {"spec": spec, "past": spec.options if is_past else None, **own}

    def as_spec(self) -> Spec:
        own = {"weight": self.weight} | ({"learning": True} if self.learning else {})
        return Spec(self.spec.name, self.spec.options | own, self.spec.target)


def _someone_plays(entries: list[Entry]) -> list[Entry]:
    if not any(entry.weight for entry in entries):
        raise ValueError("no opponent has a weight above zero; give at least one")
    return entries


Entries = Annotated[
    list[Annotated[Entry, BeforeValidator(Entry.split)]],
    BeforeValidator(as_list),
    AfterValidator(_someone_plays),
]


class Mix(Options):
    """Who holds the other sides, and the other seats of the agent's own."""

    opponents: Entries | None = None
    partners: Entries | None = None

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not self.entries:
            raise ValueError("opponents: is required")
        return self

    @property
    def entries(self) -> list[Entry]:
        return [*(self.opponents or ()), *(self.partners or ())]


class Until(Options):
    win: Share | None = None
    mean_return: Number | None = None
    loss: Share | None = None
    exploitability: Annotated[Number, Field(ge=0)] | None = None
    nash_conv: Annotated[Number, Field(ge=0)] | None = None
    self_play: Number | None = None
    every: Interval | None = None

    @property
    def goals(self) -> dict[str, float]:
        return self.model_dump(exclude={"every"}, exclude_none=True)

    @model_validator(mode="after")
    def _has_a_goal(self) -> Self:
        if not self.goals:
            raise ValueError(
                "name at least one of win, mean_return, loss, exploitability, nash_conv "
                "and self_play"
            )
        return self

    def is_met(self, metrics: Mapping[str, float]) -> bool:
        return all(
            metrics[name] >= goal - TOLERANCE
            if name in ("win", "mean_return", "self_play")
            else metrics[name] <= goal + TOLERANCE
            for name, goal in self.goals.items()
        )


class _Lasting(Options):
    """At most one of its keys is given."""

    games: Count | None = None
    steps: Count | None = None
    minutes: Interval | None = None

    @property
    def units(self) -> list[Unit]:
        return [unit for unit in UNITS if getattr(self, unit)]

    @model_validator(mode="after")
    def _has_one_unit(self) -> Self:
        if len(self.units) > 1:
            raise ValueError(f"{' and '.join(self.units)} are both budgets; give only one")
        return self

    @property
    def budget(self) -> Budget:
        return Budget(getattr(self, self.units[0]), self.units[0])

    def lasting(self, budget: Budget) -> Self:
        return self.model_copy(update=dict.fromkeys(UNITS) | {budget.unit: budget.amount})


class Stage(_Lasting, Mix):
    until: Until | None = None

    @model_validator(mode="after")
    def _has_a_budget(self) -> Self:
        if not self.units:
            raise ValueError("games: is required, or else steps or minutes")
        return self


class Restart(_Lasting):
    """The win rate, and the training, at which an agent publishes a snapshot and starts afresh."""

    win: Share | None = None

    @model_validator(mode="after")
    def _has_a_mark(self) -> Self:
        if self.win is None and not self.units:
            raise ValueError("give win, games or both, as in { win = 0.7, games = 10_000 }")
        return self

    @property
    def limit(self) -> Budget | None:
        return self.budget if self.units else None


def _as_side(given: Any) -> str | int:
    if isinstance(given, bool) or not isinstance(given, str | Integral):
        raise ValueError(f"should be a side's name or its number from 0, not {given!r}")
    return given if isinstance(given, str) else int(given)


Side = Annotated[str | int, PlainValidator(_as_side)]


class Agent(Options):
    """A file's budget, `opponents`, `partners` and `until` arrive here as a single stage."""

    learner: SpecOption = Spec("afterstate")
    stages: list[Stage] = Field(min_length=1)
    seat: Seating = "random"
    side: Side | None = None
    start_from: SpecOption | None = None
    restart: Restart | None = None
    mixture: Literal["average", "nash"] | None = None
    save_every: Interval | None = None

    @model_validator(mode="after")
    def _can_count_restarts(self) -> Self:
        unit = self.restart.limit.unit if self.restart and self.restart.limit else "games"
        if unit != "games" and any(stage.budget.unit != unit for stage in self.stages):
            raise ValueError(f"restart: {unit} needs a budget of {unit} too; or else give games")
        return self

    @property
    def budget(self) -> Budget:
        """The sum of its stages. If their units differ, only those like the last are counted."""
        unit = self.stages[-1].budget.unit
        return Budget(sum(getattr(stage, unit) or 0 for stage in self.stages), unit)

    @property
    def entries(self) -> list[Entry]:
        return [entry for stage in self.stages for entry in stage.entries]


class EvaluationPlan(Options):
    every: Interval | None = None
    opponents: Annotated[list[SpecOption], BeforeValidator(as_list)] = Field(
        default=[Spec("random")]
    )
    games: SampledGames | None = None
    snapshots: Whole | None = None  # earlier agents to keep, evenly spaced


def _switch_or_count(given: Any) -> bool | int | None:
    if given is None or isinstance(given, bool):
        return given
    try:
        return TypeAdapter(SampledGames).validate_python(given)
    except ValidationError:
        raise ValueError(
            f"should be true, false or a whole number of games above 0, not {given!r}"
        ) from None


class Settings(GameOptions):
    """All of a league but its agents."""

    env: Annotated[Spec, PlainValidator(env_spec)] = Spec(DEFAULT_ENV)
    seeds: list[Whole] = Field(default=list(range(30)))
    engine: EngineName = "auto"
    workers: Count | None = None  # the processes that share one job's environments
    rounds: Count | None = None  # of agents that train together
    log_games: bool = False
    tensorboard: bool | None = None
    cross_play: Annotated[bool | int | None, PlainValidator(_switch_or_count)] = None
    evaluation: EvaluationPlan = EvaluationPlan()

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_to_list(cls, seeds: Any) -> Any:
        seeds = seeds.tolist() if hasattr(seeds, "tolist") else seeds
        if isinstance(seeds, list | tuple | range):
            return seeds
        if isinstance(seeds, bool) or unambiguous(seeds) not in range(1, MOST_SEEDS + 1):
            raise ValueError(
                f"should be a count from 1 to {MOST_SEEDS:,} or a list of seeds, not {seeds!r}"
            )
        return range(int(seeds))

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if not seeds or len(set(seeds)) < len(seeds):
            raise ValueError("list at least one seed, and none twice")
        return sorted(seeds)
