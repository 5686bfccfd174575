"""The keys of a league file. docs/leagues.md is their reference."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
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


class Entry(Options):
    """One opponent of a mix."""

    spec: SpecOption
    weight: Annotated[Number, Field(ge=0)] = 1.0
    learning: bool = False

    @classmethod
    def split(cls, given: Any) -> dict[str, Any]:
        spec = parse_spec(given)
        own = {name: spec.options[name] for name in _ENTRY_KEYS if name in spec.options}
        players = PLAYERS[spec.name].Options.model_fields if spec.name in PLAYERS else ()
        for name in () if names_code(spec) else spec.options.keys() - {*own, *players}:
            if difflib.get_close_matches(str(name), _ENTRY_KEYS, cutoff=0.8):
                raise ValueError(unknown("key", name, _ENTRY_KEYS))
        return {"spec": spec.without(*own), **own}

    def as_spec(self) -> Spec:
        own = {"weight": self.weight} | ({"learning": True} if self.learning else {})
        return Spec(self.spec.name, self.spec.options | own, self.spec.target)


class Mix(Options):
    opponents: Annotated[
        list[Annotated[Entry, BeforeValidator(Entry.split)]], BeforeValidator(as_list)
    ]

    @field_validator("opponents")
    @classmethod
    def _someone_plays(cls, entries: list[Entry]) -> list[Entry]:
        if not any(entry.weight for entry in entries):
            raise ValueError("no opponent has a weight above zero; give at least one")
        return entries


class Until(Options):
    win: Share | None = None
    mean_return: Number | None = None
    loss: Share | None = None
    exploitability: Annotated[Number, Field(ge=0)] | None = None
    nash_conv: Annotated[Number, Field(ge=0)] | None = None
    self_play: Number | None = None
    every: Count | None = None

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


class Planned(Options):
    """A stage's games and its agent's, as they were before the run was extended."""

    games: Count
    total: Count


class Stage(Mix):
    games: Count
    until: Until | None = None
    planned: Planned | None = None


class Agent(Options):
    """A file's `games`, `opponents` and `until` arrive here as a single stage."""

    learner: SpecOption = Spec("afterstate")
    stages: list[Stage] = Field(min_length=1)
    seat: Seating = "random"
    start_from: SpecOption | None = None
    mixture: Literal["average", "nash"] | None = None
    save_every: Count | None = None

    @property
    def games(self) -> int:
        return sum(stage.games for stage in self.stages)

    @property
    def budgets(self) -> list[int]:
        """For each stage, the total from which its defaults are drawn. The agent's is the first."""
        return [stage.planned.total if stage.planned else self.games for stage in self.stages]

    @property
    def entries(self) -> list[Entry]:
        return [entry for stage in self.stages for entry in stage.opponents]


class EvaluationPlan(Options):
    every: Count | None = None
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
