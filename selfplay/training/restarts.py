"""When an agent with `restart` starts afresh, as AlphaStar's exploiters do."""

from typing import Any

import numpy as np

from selfplay.arena.arena import NEVER
from selfplay.games.turn import WIN
from selfplay.league.file.schema import Restart
from selfplay.league.matchmaking.matchmaker import Matchmaker

_GAMES_FOR_A_WIN_RATE = 200


class Restarts:
    """Its marks are counts of games, whatever the unit of the budget."""

    def __init__(self, marks: Restart | None, matchmaker: Matchmaker) -> None:
        self._matchmaker, self._context = matchmaker, matchmaker.context
        self._win, self._games = (marks.win, marks.games) if marks else (None, None)
        if self._win is not None:
            self._context.game.require_winners("restart.win")
        self.began = self._checked = 0  # the games at the last restart, and at the last check
        self._record = np.zeros(3)  # the agent's wins, draws and losses at that check

    @property
    def progress(self) -> float:
        """The share of its schedules that the agent's learner has been through."""
        if self._games:
            return (self._context.arena.games - self.began) / self._games
        return self._context.clock.progress

    def next_check(self) -> int:
        window = NEVER if self._win is None else self._context.spaced(_GAMES_FOR_A_WIN_RATE)
        return min(NEVER, self._checked + window, self.began + (self._games or NEVER))

    def is_due(self) -> bool:
        """Whether a mark is reached now. The win rate is that of the games since the last check."""
        games = self._context.arena.games
        if games < self.next_check():
            return False
        record = self._matchmaker.record()
        recent, self._record, self._checked = record - self._record, record, games
        has_won = self._win is not None and recent[WIN] >= self._win * max(1, recent.sum())
        return bool(has_won) or games - self.began == self._games

    def export(self) -> list[Any]:
        return [self.began, self._checked, *self._record.tolist()]

    def restore(self, facts: list[Any]) -> None:
        self.began, self._checked, *record = facts
        self._record[:] = record
