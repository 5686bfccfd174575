"""Every training game of one job, kept when the league says `log_games = true`."""

import numpy as np

from selfplay.arrays import checked, require
from selfplay.engines.records import Records
from selfplay.games.turn import LOSS
from selfplay.league.opponents.opponent import Opponent
from selfplay.values.store import Arrays

NO_SNAPSHOT = -1


class GameLog:
    def __init__(self, records: Records, opponents: list[Opponent]) -> None:
        self._records = records
        self._opponents = opponents
        self._parts: list[Arrays] = []

    def collect(self) -> None:
        """Call before any roster changes, while a member's place still says who it is."""
        if not self._records.games:
            return
        part = self._records.take()
        members = part.pop("member")
        part["snapshot"] = np.full(len(members), NO_SNAPSHOT)
        for index, opponent in enumerate(self._opponents):
            joined = [NO_SNAPSHOT if at is None else at for at in opponent.snapshots()]
            played = part["roster"] == index
            part["snapshot"][played] = np.array(joined, np.int64)[members[played]]
        self._parts.append(part)

    def export(self) -> Arrays:
        self.collect()
        names = self._parts[0] if self._parts else ()
        return {name: np.concatenate([part[name] for part in self._parts]) for name in names}

    def restore(self, arrays: Arrays, games: int) -> None:
        """`games` is how many there should be."""
        if not games:
            return
        columns = self._records.take() | {"snapshot": np.zeros(0, np.int64)}
        del columns["member"]
        bounds = {"result": (0, LOSS), "roster": (0, len(self._opponents) - 1)}
        bounds |= dict.fromkeys(("seat", "moves", "actions"), (0, 2**31))
        part = {}
        for name, empty in columns.items():
            shape = (None if name == "actions" else games, *empty.shape[1:])
            part[name] = checked(arrays, name, empty.dtype, shape, *bounds.get(name, ()))
        require(part["moves"].sum() == len(part["actions"]), "its log of games lacks moves")
        self._parts = [part]
