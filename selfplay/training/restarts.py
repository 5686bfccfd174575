"""When an agent with `restart` starts afresh, as AlphaStar's exploiters do."""

import math
from typing import Any

import numpy as np

from selfplay.arena.arena import NEVER
from selfplay.budget import Budget
from selfplay.games.turn import WIN
from selfplay.league.file.schema import Restart
from selfplay.league.matchmaking.matchmaker import Matchmaker

_GAMES_FOR_A_WIN_RATE = 200


class Restarts:
    """Its limit is in games, or else in the unit of the agent's budget."""

    def __init__(self, marks: Restart | None, matchmaker: Matchmaker) -> None:
        self._matchmaker, self._context = matchmaker, matchmaker.context
        self._win, limit = (marks.win, marks.limit) if marks else (None, None)
        self._limit, self._unit = limit or Budget(math.inf)
        if self._win is not None:
            self._context.game.require_winners("restart.win")
        self._began: float = 0  # at the last restart, in the limit's unit
        self._checked = 0  # the games at the last check
        self._record = np.zeros(3)  # the agent's wins, draws and losses at that check

    @property
    def _now(self) -> float:
        return self._context.clock.spent(self._unit)

    @property
    def progress(self) -> float:
        """The share of its schedules that the agent's learner has been through."""
        if self._limit == math.inf:
            return self._context.clock.progress
        return min(1.0, (self._now - self._began) / self._limit)

    def next_stop(self) -> float:
        """By the clock, when it will reach its limit."""
        clock, end = self._context.clock, self._began + self._limit
        return end if self._unit == clock.unit and end > clock.last_stop else math.inf

    def next_check(self) -> int:
        """In games."""
        window = NEVER if self._win is None else self._context.spaced(_GAMES_FOR_A_WIN_RATE)
        end = self._began + self._limit if self._unit == "games" else NEVER
        return int(min(NEVER, self._checked + window, end))

    def take_due(self) -> bool:
        """Whether to restart now. The win rate is that of the games since the last check."""
        games = self._context.arena.games
        # A snapshot is named by its games, so a restart waits until one more has ended.
        is_spent = self._now >= self._began + self._limit and games > self._checked
        if games < self.next_check() and not is_spent:
            return False
        record = self._matchmaker.record()
        recent, self._record, self._checked = record - self._record, record, games
        has_won = self._win is not None and recent[WIN] >= self._win * max(1, recent.sum())
        if is_due := bool(has_won) or is_spent:
            self._began = self._now
        return is_due

    def export(self) -> list[Any]:
        return [self._began, self._checked, *self._record.tolist()]

    def restore(self, facts: list[Any]) -> None:
        self._began, self._checked, *record = facts
        self._record[:] = record
