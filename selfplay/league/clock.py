"""How much of its budget an agent has spent, and which of its intervals have passed."""

import math
from collections.abc import Sequence
from fractions import Fraction
from operator import index
from typing import Any

from selfplay.algorithms.neural.defaults import expected_games
from selfplay.arena.arena import Arena
from selfplay.arrays import require
from selfplay.budget import Budget, Unit
from selfplay.errors import SpecError
from selfplay.games.game import Game

Every = float | Fraction
_STORED = ("stage", "stage_start", "last_stop", "met_goal", "seconds", "knows_steps")


def converted(game: Game, budget: Budget, unit: Unit) -> float:
    """Roughly so much in another unit. No time is measured, so results repeat."""
    if budget.unit == unit:
        return budget.amount
    amount = expected_games(game, budget) / expected_games(game, Budget(1, unit))
    return amount if unit == "minutes" else math.ceil(amount)


def whole_budget(game: Game, stages: Sequence[Budget], unit: Unit) -> Budget:
    return Budget(sum(converted(game, stage, unit) for stage in stages), unit)


class Clock:
    """Amounts are in the unit of the stage under way: games, steps or minutes.

    Play runs from one *stop* to the next. Whatever happens `every` so often asks for a stop with
    `next`, and then learns from `is_due` whether the stop that has come is its own.
    """

    def __init__(self, arena: Arena, stages: Sequence[Budget]) -> None:
        self._arena, self._stages = arena, stages
        self._budgets = {unit: whole_budget(arena.game, stages, unit) for _, unit in stages}
        self.stage = 0
        self.stage_start: float = 0
        self.last_stop: float = 0
        self.met_goal = False  # which ends the stage early
        self.seconds = 0.0
        self.knows_steps = True  # False in a job that began before steps were counted
        self._is_timed = any(stage.unit == "minutes" for stage in stages)

    @property
    def unit(self) -> Unit:
        return self._stages[self.stage].unit

    def spent(self, unit: Unit) -> float:
        return self.seconds / 60 if unit == "minutes" else getattr(self._arena, unit)

    @property
    def now(self) -> float:
        return self.spent(self.unit)

    @property
    def total(self) -> float:
        return self.budget.amount

    @property
    def budget(self) -> Budget:
        """The agent's whole budget."""
        return self._budgets[self.unit]

    @property
    def progress(self) -> float:
        return min(1.0, self.now / self.total)

    @property
    def stage_length(self) -> float:
        return self._stages[self.stage].amount

    @property
    def stage_end(self) -> float:
        return self.now if self.met_goal else self.stage_start + self.stage_length

    @property
    def is_last_stage(self) -> bool:
        return self.stage == len(self._stages) - 1

    def next_stage(self) -> None:
        self.stage, self.met_goal = self.stage + 1, False
        self.stage_start = self.last_stop = self.now

    def converted(self, budget: Budget, unit: Unit) -> float:
        return converted(self._arena.game, budget, unit)

    def part(self, count: int, round_up: bool = False) -> float:
        """One of so many equal parts of the whole budget."""
        if self.unit == "minutes":
            return self.total / count
        return max(1, math.ceil(self.total / count) if round_up else self.total // count)

    def next(self, every: Every, origin: float = 0) -> float:
        """The first multiple of the interval, counted from `origin`, after the last stop."""
        multiple = origin + ((self.last_stop - origin) // every + 1) * every
        return float(multiple) if self.unit == "minutes" else math.ceil(multiple)

    def is_due(self, every: Every, origin: float = 0) -> bool:
        return self.next(every, origin) <= self.now

    def require_whole(self, key: str, every: float | None) -> None:
        if every and every % 1 and not self._is_timed:
            raise SpecError(f"{key}: should be a whole number of {self.unit}, not {every}")

    def stamp(self) -> dict[str, Any]:
        """The columns that say when a row was logged. Only a timed job's rows have its seconds."""
        return {
            "games": self._arena.games,
            "steps": self._arena.steps if self.knows_steps else None,
            "seconds": self.seconds if self._is_timed else math.nan,
        }

    def export(self) -> dict[str, Any]:
        counts = {"games": self._arena.games, "steps": self._arena.steps}
        return counts | {name: getattr(self, name) for name in _STORED}

    def restore(self, facts: dict[str, Any]) -> None:
        self._arena.games, self._arena.steps = index(facts["games"]), index(facts["steps"])
        for name in _STORED:
            setattr(self, name, facts[name])
        require(
            self.stage in range(len(self._stages))
            and 0 <= self.stage_start <= self.last_stop <= self.now
            and (self.stage or not self.stage_start)
            and (self.unit != "games" or self.now <= self.stage_start + self.stage_length),
            "its count of games does not fit its stages",
        )
