"""A job's training games on their way to disk, if the league says `log_games = true`."""

import numpy as np

from selfplay.arena.recorder import Recorder
from selfplay.arrays import Arrays, checked, require
from selfplay.games.turn import LOSS
from selfplay.league.matchmaking.opponents.opponent import Opponent

NO_SNAPSHOT = -1
MOST_GAMES_HELD = 2**16
_MOST_MOVES_HELD = 2**21


class GameLog:
    def __init__(self, recorder: Recorder, opponents: list[Opponent]) -> None:
        self._recorder = recorder
        self._opponents = opponents
        self._parts: list[Arrays] = []
        self._games = self._moves = 0  # in the parts

    @property
    def is_full(self) -> bool:
        return (
            self._games + self._recorder.games >= MOST_GAMES_HELD
            or self._moves + self._recorder.moves >= _MOST_MOVES_HELD
        )

    def collect(self) -> None:
        """Call before any roster changes, while a member's place still says who it is."""
        if not self._recorder.games:
            return
        part = self._recorder.take()
        del part["side"], part["cut_short"]
        members = part.pop("member")
        part["snapshot"] = np.full(members.shape, NO_SNAPSHOT)
        for index, opponent in enumerate(self._opponents):
            joined = [NO_SNAPSHOT if at is None else at for at in opponent.snapshots()]
            played = part["roster"] == index
            part["snapshot"][played] = np.array(joined, np.int64)[members[played]]
        self._parts.append(part)
        self._games += len(part["seat"])
        self._moves += len(part["actions"])

    def take(self) -> Arrays:
        """The games since the last call."""
        self.collect()
        parts, self._parts, self._games, self._moves = self._parts, [], 0, 0
        names = parts[0] if parts else ()
        return {name: np.concatenate([part[name] for part in parts]) for name in names}

    def restore(self, arrays: Arrays, games: int) -> None:
        """Take over the `games` that an earlier release kept in its checkpoint."""
        if not games:
            return
        columns = self._recorder.take()
        del columns["side"], columns["cut_short"]
        columns["snapshot"] = columns.pop("member")
        bounds = {"result": (0, LOSS), "roster": (0, len(self._opponents) - 1)}
        bounds |= dict.fromkeys(("seat", "moves", "actions"), (0, 2**31))
        part = {}
        for name, empty in columns.items():
            shape = (None if name == "actions" else games, *empty.shape[1:])
            part[name] = checked(arrays, name, empty.dtype, shape, *bounds.get(name, ()))
        require(part["moves"].sum() == len(part["actions"]), "its log of games lacks moves")
        self._parts = [part]
