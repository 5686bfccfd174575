"""A job's logs on their way to disk."""

import itertools
import math
from typing import Any

import numpy as np

from selfplay.algorithms.learner import FIGURES
from selfplay.arrays import Arrays, checked, require
from selfplay.games.turn import LOSS
from selfplay.league.matchmaking.matchmaker import Matchmaker
from selfplay.league.snapshots import NO_SNAPSHOT

Row = dict[str, Any]

ROW_LOGS = ("training", "learning", "evaluation")
LEARNING_COLUMNS = ("agent", "games", *FIGURES, "steps", "seconds")
MOST_GAMES_HELD = 2**16
_MOST_MOVES_HELD = 2**21
_MOST_ROWS_HELD = 2**14


def position_of(row: Row) -> int:
    """How far its job had come. Unlike the games alone, this grows during a long game too."""
    steps = row.get("steps")
    return int(row["games"]) + (steps if isinstance(steps, int) else 0)


def as_table(rows: list[Row]) -> dict[str, Any]:
    """As a part of the logs stores them."""
    blank = dict.fromkeys(itertools.chain(*rows), math.nan)
    return {"columns": list(blank), "rows": [list((blank | row).values()) for row in rows]}


class JobLogs:
    """Rows, and with `log_games` every training game."""

    def __init__(self, matchmaker: Matchmaker) -> None:
        self._matchmaker, self._recorder = matchmaker, matchmaker.context.arena.recorder
        self.rows: dict[str, list[Row]] = {name: [] for name in ROW_LOGS}
        self.taken_at = 0  # the position that the parts taken so far reach
        self._parts: list[Arrays] = []
        self.held_games_count = self._moves = 0  # in the parts

    @property
    def is_full(self) -> bool:
        return (
            self.held_games_count >= MOST_GAMES_HELD
            or self._moves >= _MOST_MOVES_HELD
            or sum(map(len, self.rows.values())) > _MOST_ROWS_HELD
        )

    def collect_games(self) -> None:
        """Call before any roster changes, while a member's place still says who it is."""
        if not self._recorder.games:
            return
        part, matchmaker = self._recorder.take(), self._matchmaker
        del part["side"], part["cut_short"]
        members, rosters, labels = part.pop("member"), part["roster"].copy(), matchmaker.labels
        part["snapshot"] = np.full(members.shape, NO_SNAPSHOT.games)
        for index, opponent in enumerate(matchmaker.opponents):
            seated, played = opponent.seated(), rosters == index
            codes = [labels.index(matchmaker.label(index, each)) for each in seated]
            part["roster"][played] = np.array(codes, np.int64)[members[played]]
            part["snapshot"][played] = np.array([each.games for each in seated])[members[played]]
        self._hold(part)

    def _hold(self, part: Arrays) -> None:
        self._parts.append(part)
        self.held_games_count += len(part["seat"])
        self._moves += len(part["actions"])

    @property
    def first_held_game(self) -> int:
        uncollected = self._recorder.games
        return self._matchmaker.context.arena.games - uncollected - self.held_games_count

    def held_games(self) -> Arrays:
        names = self._parts[0] if self._parts else ()
        return {name: np.concatenate([part[name] for part in self._parts]) for name in names}

    def take(self, position: int) -> tuple[dict[str, Any], Arrays]:
        """The rows of each log, and the games, since the last call."""
        taken = {name: as_table(rows) for name, rows in self.rows.items()}, self.held_games()
        self.rows = {name: [] for name in ROW_LOGS}
        self._parts, self.held_games_count, self._moves, self.taken_at = [], 0, 0, position
        return taken

    def restore(self, rows: dict[str, list[Row]], games: Arrays) -> None:
        """Take over what a checkpoint held, because no part of the logs had it yet."""
        self.rows = {name: list(map(dict, rows[name])) for name in ROW_LOGS}
        if not games:
            return
        columns = self._recorder.take()
        del columns["side"], columns["cut_short"]
        columns["snapshot"] = columns.pop("member")
        bounds = {"result": (0, LOSS), "roster": (-1, len(self._matchmaker.labels) - 1)}
        bounds |= dict.fromkeys(("seat", "moves", "actions"), (0, 2**31))
        part = {}
        for name, empty in columns.items():
            shape = (None if name == "actions" else len(games["seat"]), *empty.shape[1:])
            part[name] = checked(games, name, empty.dtype, shape, *bounds.get(name, ()))
        require(part["moves"].sum() == len(part["actions"]), "its log of games lacks moves")
        self._hold(part)
